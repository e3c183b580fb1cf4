package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/spec"
)

func init() { linger = 50 * time.Millisecond }

var trades = change.NewSchema(change.Schema{Table: "trades", Key: []int{1, 0}, Namespaced: true, Columns: []change.Column{
	{Name: "tag", Kind: change.Bytes}, {Name: "id", Kind: change.Integer}, {Name: "amount", Kind: change.Decimal}, {Name: "memo", Kind: change.Text},
}})

const minute = int64(time.Minute / time.Microsecond)

// desk is a capture whose changes a test publishes, and files, by hand.
type desk struct {
	*testing.T
	*Index
	bus    bus.Bus
	writer bus.Writer
	filer  *filer
	dawn   int64 // the start of a slice, an hour ago
	clock  time.Time
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func newDesk(t *testing.T) *desk {
	c := &spec.Capture{Name: "pay", State: t.TempDir(), Slice: time.Minute, Retention: 24 * time.Hour, Tables: []*spec.Table{{Name: "trades"}}}
	d := &desk{T: t, clock: time.Date(2026, 11, 30, 1, 0, 0, 0, time.UTC), bus: must(journal.Open(t.Context(), c.State, 0))}
	t.Cleanup(d.bus.Close)
	d.must(d.bus.Prepare(t.Context(), "trades", 1))
	d.must(d.bus.Prepare(t.Context(), Stream("trades"), 1))
	d.writer, d.dawn = must(d.bus.Claim(t.Context(), "test")), d.clock.UnixMicro()-60*minute
	d.Index = must(connectTo(&connect.Resolver{}, c, true))
	t.Cleanup(d.Close)
	d.now = func() time.Time { return d.clock }
	d.filer = must(d.claim(t.Context()))
	return d
}

func (d *desk) at(offset int64) time.Time { return timeOf(d.dawn + offset) }

// history has ten changes to a minute, from two sources, over seven rows.
func (d *desk) history(n int) (all []change.Change) {
	for i := range n {
		row := change.RowOf("\xff", strconv.Itoa(i%7), fmt.Sprintf("%d.50", i), "é\"\n")
		c := change.Change{
			Op: change.Insert, Schema: trades, Origin: []string{"east/pay.t", "west/pay.t"}[i/2%2], Namespace: "eu", Key: change.Pick(nil, row, trades.Key), After: row,
			Time: d.dawn + int64(i/2)*minute/5, Seq: int64(i % 2), Committed: d.dawn, Txn: strconv.Itoa(i / 2), Position: "log",
		}
		if i >= 7 {
			c.Op, c.Before = change.Update, all[i-7].After
		}
		all = append(all, c)
	}
	return all
}

// publish indexes some changes, and puts those or others in the stream.
func (d *desk) publish(indexed, streamed []change.Change, safe int64, more ...bus.Record) {
	d.Helper()
	b := &bus.Batch{Notes: map[string][]byte{trades.ID().Note(): trades.Stored()}, Safe: map[string]int64{"trades": d.dawn + safe, Stream("trades"): d.dawn + safe}}
	r := Recorder{Slice: d.capture.Slice, now: d.now}
	for i := range indexed {
		r.Add(&indexed[i], nil)
	}
	for _, c := range streamed {
		b.Records = append(b.Records, bus.Record{Stream: "trades", Time: c.Time, Value: c.AppendStored(nil)})
	}
	b.Records = append(r.Drain(b.Records), more...)
	d.must(d.writer.Commit(d.Context(), b))
	d.must(d.file(d.filer, d.dawn+safe))
}

// file has a filer follow the bus until it has stored a safe point.
func (d *desk) file(f *filer, safe int64) error {
	if err := f.follow(d.Context(), stopping{d.bus, safe}, bus.Beginning); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

var errStopped = errors.New("stopped")

// stopping is a bus whose readers fail once they have delivered a safe point.
type stopping struct {
	bus.Bus
	safe int64
}

type stoppingReader struct {
	bus.Reader
	safe, seen int64
}

func (s stopping) Read(ctx context.Context, from bus.Start) (bus.Reader, error) {
	r, err := s.Bus.Read(ctx, from)
	return &stoppingReader{Reader: r, safe: s.safe}, err
}

func (r *stoppingReader) Next(ctx context.Context) (*bus.Delivery, error) {
	if r.seen >= r.safe {
		return nil, errStopped
	}
	d, err := r.Reader.Next(ctx)
	if err == nil {
		r.seen = max(r.seen, d.Safe[Stream("trades")])
	}
	return d, err
}

// spoil runs a statement on the journal's own file.
func (d *desk) spoil(statement string) {
	db := must(sql.Open("sqlite", filepath.Join(d.capture.State, "journal.db")))
	must(db.Exec(statement))
	d.must(db.Close())
}

var whole = Query{Table: "trades"}

// findings collects each as its kind and id.
type findings []string

func (all *findings) tell(f Finding) error {
	if *all = append(*all, f.Kind); f.Entry != nil {
		(*all)[len(*all)-1] += " " + f.ID
	}
	return nil
}

func named(kind string, changes ...change.Change) (all findings) {
	for _, c := range changes {
		all = append(all, kind+" "+string(c.AppendID(nil)))
	}
	return all
}

func (d *desk) same(r *Report, got findings, want ...findings) *Report {
	d.Helper()
	if !slices.Equal(got, slices.Concat(want...)) || r.OK() != (len(got) == 0) {
		d.Fatalf("%v\n got %q\nwant %q", r, got, want)
	}
	return r
}

func (d *desk) verify(q Query, want ...findings) *Report {
	d.Helper()
	var got findings
	r, err := d.Verify(d.Context(), d.bus, q, got.tell)
	d.must(err)
	return d.same(r, got, want...)
}

func (d *desk) received(file string, want ...findings) *Report {
	d.Helper()
	var got findings
	r, err := d.VerifyReceived(d.Context(), strings.NewReader(file), "got.jsonl", whole, got.tell)
	d.must(err)
	return d.same(r, got, want...)
}
