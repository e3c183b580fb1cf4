package sinktest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

// The shards that changes come from.
const (
	east = "east/pay.trades"
	west = "west/pay.trades"
)

// dawn is 2026-11-30T00:00:00Z.
const dawn = 1_795_996_800_000_000

// trial is one history, and a sink that is being sent it. A position is a count of the history's changes.
type trial struct {
	*testing.T
	Harness
	Target
	owner   sink.Sink
	history []change.Change
	sent    int
	// origin and namespace are given to the changes that are added.
	origin, namespace string
}

func newTrial(t *testing.T, h Harness) *trial {
	r := &trial{T: t, Harness: h, Target: h.New(t, Options(t)), origin: east}
	if r.claim(); r.sent != 0 {
		t.Fatalf("a new sink is at position %d", r.sent)
	}
	return r
}

func (r *trial) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// opened is a sink that may be closed twice.
type opened struct {
	sink.Sink
	closed bool
}

func (o *opened) Close() {
	if !o.closed {
		o.closed = true
		o.Sink.Close()
	}
}

func (r *trial) open() *opened {
	r.Helper()
	s, err := r.Open()
	r.must(err)
	o := &opened{Sink: s}
	r.Cleanup(o.Close)
	return o
}

// claim has a new owner take over, and goes back to the position that it is given.
func (r *trial) claim() {
	r.Helper()
	r.owner = r.open()
	position, err := r.owner.Claim(r.Context())
	r.must(err)
	at := 0
	if position != "" {
		if at, err = strconv.Atoi(strings.TrimPrefix(string(position), positionPrefix)); err != nil || at > r.sent {
			r.Fatalf("the sink was sent %d changes, and is at position %q", r.sent, position)
		}
	}
	r.sent = at
}

// positionPrefix has characters that a sink must keep as they are.
const positionPrefix = `{"at": 'é\`

func position(sent int) bus.Position { return bus.Position(positionPrefix + strconv.Itoa(sent)) }

// restart ends the owner without warning, and starts another.
func (r *trial) restart() {
	r.Helper()
	r.owner.Close()
	r.claim()
}

func (r *trial) bare() sink.Sink { return r.owner.(*opened).Sink }

func timeOf(nth int) int64 { return dawn + int64(nth/3)*1001 }

func (r *trial) next(op change.Op, s *change.Schema, before, after Values) change.Change {
	n := len(r.history)
	c := change.Change{
		Op: op, Schema: s, Origin: r.origin, Before: rowOf(s, before), After: rowOf(s, after),
		Time: timeOf(n), Seq: int64(n % 3), Committed: timeOf(n) - 5, Txn: fmt.Sprint("txn-", n/3), Position: fmt.Sprint("log:", n/3),
	}
	switch {
	case after != nil:
		c.Key = change.Pick(nil, c.After, s.Key)
	case before != nil:
		c.Key = change.Pick(nil, c.Before, s.Key)
	}
	if s.Namespaced && op != change.Truncate {
		c.Namespace = r.namespace
	}
	return c
}

func rowOf(s *change.Schema, values Values) (row change.Row) {
	if values == nil {
		return nil
	}
	for _, c := range s.Columns {
		if value, ok := values[c.Name]; ok {
			row = change.Append(row, value)
		} else {
			row = change.AppendNull(row)
		}
	}
	return row
}

func (r *trial) add(op change.Op, s *change.Schema, before, after Values) {
	r.history = append(r.history, r.next(op, s, before, after))
}

func (r *trial) read(s *change.Schema, row Values)   { r.add(change.Read, s, nil, row) }
func (r *trial) insert(s *change.Schema, row Values) { r.add(change.Insert, s, nil, row) }
func (r *trial) update(s *change.Schema, before, after Values) {
	r.add(change.Update, s, before, after)
}
func (r *trial) delete(s *change.Schema, row Values) { r.add(change.Delete, s, row, nil) }

func (r *trial) truncate(s *change.Schema, origins ...string) {
	r.add(change.Truncate, s, nil, nil)
	r.history[len(r.history)-1].Key = change.RowOf(origins...)
}

// send applies the history up to a position, as one batch.
func (r *trial) send(upTo int, safe map[string]int64) {
	r.Helper()
	r.must(r.owner.Apply(r.Context(), &feed.Batch{Changes: slices.Clone(r.history[r.sent:upTo]), Safe: safe, Position: position(upTo)}))
	r.sent = upTo
}

func (r *trial) settle() {
	r.Helper()
	if r.Settle != nil {
		r.must(r.Settle(r.bare()))
	}
}

// deliver sends the rest of the history as one batch, and checks what the sink then holds.
func (r *trial) deliver() {
	r.Helper()
	r.send(len(r.history), nil)
	r.settle()
	r.check(r.history)
}
