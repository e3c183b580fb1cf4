package capture_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/capture"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/control"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/safepoint"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/sourcetest"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/status"
)

var (
	id     = change.Column{Name: "id", Kind: change.Integer}
	amount = change.Column{Name: "amount", Kind: change.Decimal, Size: 18, Scale: 2}
	memo   = change.Column{Name: "memo", Kind: change.Text}
)

// world is databases in memory, a capture of pay.trade* from them as table trades, and a consumer that checks each promise.
type world struct {
	*testing.T
	ctx     context.Context
	servers map[string]*sourcetest.Server
	control control.Control
	stop    func()

	mu      sync.Mutex
	grew    *sync.Cond
	rows    map[string]change.Change // the consumer's copy, by identity
	changes []change.Change
	ids     map[string]bool
	times   map[string]int64 // the last of each row
	safe    int64
}

func newWorld(t *testing.T, sources ...string) *world {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	b, err := journal.Open(ctx, t.TempDir(), time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{T: t, ctx: ctx, servers: map[string]*sourcetest.Server{}, stop: func() {}, rows: map[string]change.Change{}, ids: map[string]bool{}, times: map[string]int64{}}
	w.grew = sync.NewCond(&w.mu)
	for _, name := range []string{"a", "b", "c"} {
		w.servers[name] = &sourcetest.Server{}
	}
	w.control = control.Control{Bus: b, View: &state.View{Notes: b.Notes()}, Open: func(_ context.Context, s *spec.Source) (source.Source, error) {
		return w.servers[s.Name].Open(func(n source.Name) bool { return n.Space == "pay" }), nil
	}}
	w.configure(sources, func(*spec.Table) {})
	var consuming sync.WaitGroup
	consuming.Go(func() { w.consume(b) })
	t.Cleanup(func() {
		w.stop()
		cancel()
		consuming.Wait()
		b.Close()
	})
	return w
}

// configure sets the file that the next start reads.
func (w *world) configure(sources []string, adjust func(*spec.Table)) {
	c := &spec.Capture{Name: "test", Heartbeat: 10 * time.Millisecond, Slice: time.Minute, Chunk: 7}
	for _, name := range sources {
		c.Sources = append(c.Sources, &spec.Source{Name: name})
	}
	c.Tables = []*spec.Table{{Name: "trades", From: []string{"pay.trade*"}, Sources: sources, Partitions: 4}}
	adjust(c.Tables[0])
	w.control.Capture = c
}

// start runs a process beside any that is running, and returns the means to kill it.
func (w *world) start() (kill func()) {
	ctx, cancel := context.WithCancel(w.ctx)
	c, log := w.control, slog.New(slog.DiscardHandler)
	var running sync.WaitGroup
	run := func(unit func() error) {
		running.Go(func() {
			if err := unit(); ctx.Err() == nil && !errors.Is(err, bus.ErrFenced) {
				w.Error(err)
			}
		})
	}
	options := capture.Options{Capture: c.Capture, Bus: c.Bus, View: c.View, Open: c.Open, Log: log, Chunks: make(chan struct{}, 2)}
	for _, s := range c.Capture.Sources {
		run(func() error { return capture.Run(ctx, options, s) })
	}
	run(func() error { return safepoint.Run(ctx, c.Capture, c.Bus, c.View, log) })
	kill = func() {
		cancel()
		running.Wait()
	}
	others := w.stop
	w.stop = func() {
		kill()
		others()
	}
	return kill
}

func (w *world) restart() {
	w.stop()
	w.start()
}

func (w *world) consume(from bus.Bus) {
	defer w.grew.Broadcast()
	f, err := feed.Open(w.ctx, from, bus.Start{Streams: []string{"trades"}})
	for err == nil {
		var b *feed.Batch
		if b, err = f.Next(w.ctx); err == nil {
			w.apply(b)
		} else {
			f.Close()
		}
	}
	if w.ctx.Err() == nil {
		w.Error(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.safe = -1
}

func (w *world) apply(b *feed.Batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.grew.Broadcast()
	for _, c := range b.Changes {
		identity, name := string(c.Identity(nil)), string(c.AppendID(nil))
		if c.Time <= w.safe || w.ids[name] {
			w.Errorf("%s came twice, or behind the safe point %d", c.AppendJSON(nil), w.safe)
		}
		w.ids[name], w.changes = true, append(w.changes, c)
		if c.Op == change.Truncate {
			maps.DeleteFunc(w.rows, func(_ string, row change.Change) bool {
				return c.Origins() == nil || slices.Contains(c.Origins(), row.Origin)
			})
			continue
		}
		if c.Time < w.times[identity] {
			w.Errorf("%s is timed before the row's last change", c.AppendJSON(nil))
		}
		if w.times[identity], w.rows[identity] = c.Time, c; c.Op == change.Delete {
			delete(w.rows, identity)
		}
	}
	if safe, ok := b.Safe["trades"]; ok {
		if safe < w.safe {
			w.Errorf("the safe point went back from %d to %d", w.safe, safe)
		}
		w.safe = safe
	}
}

func (w *world) must(err error) {
	if w.Helper(); err != nil {
		w.Fatal(err)
	}
}

func (w *world) status() *status.Status {
	s, err := status.Read(w.control.Capture, w.control.View, time.Now())
	w.must(err)
	return s
}

func (w *world) until(what string, holds func(*status.Status) bool) {
	w.Helper()
	if err := w.control.View.Notes.Await(w.ctx, func() (bool, error) { return holds(w.status()), nil }); err != nil {
		w.Fatalf("never %s: %+v", what, w.status())
	}
}

// settle waits until the consumer has all that is committed, and no snapshot is due.
func (w *world) settle() {
	w.Helper()
	w.until("running", func(s *status.Status) bool {
		return !slices.ContainsFunc(s.Sources, func(s status.Source) bool { return s.Position == "" })
	})
	for range 2 { // the first round may start snapshots
		w.until("loaded", func(s *status.Status) bool {
			return !slices.ContainsFunc(s.Tables[0].Shards, func(s status.Shard) bool { return s.State == status.Loading })
		})
		now, err := w.control.Now(w.ctx, w.control.Capture.Tables...)
		w.must(err)
		w.mu.Lock()
		for w.safe < now && w.safe >= 0 {
			w.grew.Wait()
		}
		failed := w.safe < 0
		w.mu.Unlock()
		if failed {
			w.Fatalf("the safe point never came: %+v", w.status())
		}
	}
}

func (w *world) stopped(name string, words ...string) {
	w.Helper()
	w.until("stopped", func(s *status.Status) bool {
		return slices.ContainsFunc(s.Sources, func(s status.Source) bool {
			return s.Name == name && s.State == status.Stopped && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(s.Problem, word) })
		})
	})
}

// at runs a transaction on a shard, named as a/pay.trade_0.
func (w *world) at(shard string, do func(*sourcetest.Tx, source.Name)) {
	place := state.ParsePlace(shard)
	w.servers[place.Source].Do(func(tx *sourcetest.Tx) { do(tx, place.Name) })
}

func (w *world) create(shard string, rows ...string) {
	w.at(shard, func(tx *sourcetest.Tx, n source.Name) { tx.Create(n, id, amount) })
	w.write(shard, rows...)
}

// write takes "1 2.50" for a row, "1" for its removal, and "1>2 2.50" for a change of key.
func (w *world) write(shard string, rows ...string) {
	w.at(shard, func(tx *sourcetest.Tx, n source.Name) {
		for _, row := range rows {
			cells := strings.Fields(row)
			key, to, moves := strings.Cut(cells[0], ">")
			if moves {
				cells[0] = to
			} else if len(cells) == 1 {
				cells = nil
			}
			tx.Write(n, key, change.RowOf(cells...))
		}
	})
}

func spell(r change.Row) string {
	var cells []string
	for _, c := range r.Cells(nil) {
		cells = append(cells, string(c))
	}
	return strings.Join(cells, " ")
}

// holds checks the consumer's copy. A row with a namespace is "namespace:1 2.50".
func (w *world) holds(want ...string) {
	w.Helper()
	w.settle()
	w.mu.Lock()
	defer w.mu.Unlock()
	var got []string
	for _, c := range w.rows {
		got = append(got, strings.TrimPrefix(c.Namespace+":"+spell(c.After), ":"))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		w.Fatalf("the copy holds\n%q, not\n%q", got, want)
	}
}

// heard checks the changes since the last call, in order.
func (w *world) heard(want ...string) {
	w.Helper()
	var got []string
	for _, c := range w.drain() {
		got = append(got, fmt.Sprintf("%s %s", c.Op, spell(c.Key)))
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the consumer heard %q, not %q", got, want)
	}
}

func (w *world) drain() (changes []change.Change) {
	w.Helper()
	w.settle()
	w.mu.Lock()
	defer w.mu.Unlock()
	changes, w.changes = w.changes, nil
	return changes
}

func (w *world) begin(name, from, to, where string) error {
	_, err := w.control.Begin(w.ctx, name, state.ParsePlace(from), state.ParsePlace(to), where)
	return err
}

func (w *world) step(step func(context.Context, string) (*state.Move, error), name string) {
	w.Helper()
	_, err := step(w.ctx, name)
	w.must(err)
}

func (w *world) refuses(err error, words string) {
	if w.Helper(); err == nil || !strings.Contains(err.Error(), words) {
		w.Fatalf("got %v, want a refusal with %q", err, words)
	}
}
