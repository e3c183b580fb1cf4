package sinktest

import (
	"errors"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

func resuming(r *trial) {
	s := table(trades, id, amount)
	for n := range 6 {
		r.insert(s, trade(n, "1.00"))
	}
	r.deliver()
	if r.restart(); r.sent != len(r.history) {
		r.Fatalf("the sink had stored %d changes, and goes on from %d", len(r.history), r.sent)
	}
	stored := r.sent
	r.update(s, trade(1, "1.00"), trade(1, "2.00"))
	r.delete(s, trade(2, "1.00"))
	r.truncate(s, west)
	r.insert(s, trade(2, "3.00"))
	r.delete(s, trade(3, "1.00"))
	r.send(stored+2, nil)
	r.send(stored+4, nil)
	if r.restart(); r.sent < stored {
		r.Fatalf("the position went back from %d to %d", stored, r.sent)
	}
	if r.Atomic {
		r.check(r.history[:r.sent])
	}
	r.deliver()

	if r.Log == nil || !r.Atomic {
		// What is sent again need not be cut into the same batches.
		r.sent = 3
		r.send(stored+1, nil)
		r.deliver()
	}
}

func fencing(r *trial) {
	s := table(trades, id, amount)
	r.insert(s, trade(1, "1.00"))
	r.deliver()
	r.open().Close() // to open a sink is not to claim it
	r.insert(s, trade(2, "1.00"))
	r.deliver()

	// The old owner pauses with a batch in hand, and wakes when the new one is past it.
	old, at := r.bare(), r.sent
	r.update(s, trade(1, "1.00"), trade(1, "2.00"))
	r.insert(s, trade(3, "1.00"))
	r.delete(s, trade(2, "1.00"))
	stale := &feed.Batch{Changes: slices.Clone(r.history[at:]), Position: position(len(r.history))}
	r.claim()
	r.update(s, trade(1, "2.00"), trade(1, "3.00"))
	r.delete(s, trade(3, "1.00"))
	r.insert(s, trade(2, "4.00"))
	r.deliver()
	err := old.Apply(r.Context(), stale)
	if err == nil && r.Settle != nil {
		err = r.Settle(old)
	}
	if !errors.Is(err, bus.ErrFenced) {
		r.Fatalf("the old owner was not fenced: %v", err)
	}
	r.check(r.history)
	if r.restart(); r.sent != len(r.history) {
		r.Fatalf("the old owner moved the position from %d to %d", len(r.history), r.sent)
	}
}

func safePoints(r *trial) {
	safe := r.Safe
	if _, isCopy := r.bare().(sink.Copy); isCopy && safe == nil {
		reader := r.open().Sink.(sink.Copy)
		safe = func(table string) (int64, error) { return reader.Safe(r.Context(), table) }
	}
	expect := func(table string, want int64) {
		r.Helper()
		if r.settle(); safe != nil {
			if got, err := safe(table); got != want || err != nil {
				r.Fatalf("the safe point of %s is %d, and not %d: %v", table, got, want, err)
			}
		}
	}
	expect(trades, 0)
	s := table(trades, id, amount)
	for n := range 3 {
		r.insert(s, trade(n, "1.00"))
	}
	r.send(3, map[string]int64{trades: dawn})
	expect(trades, dawn)
	expect(refunds, 0)
	r.send(3, map[string]int64{refunds: dawn + 1}) // of a table with no rows, in a batch with no changes
	expect(refunds, dawn+1)
	r.restart()
	r.send(3, map[string]int64{refunds: dawn + 2})
	expect(trades, dawn)
	expect(refunds, dawn+2)
	r.insert(s, trade(3, "1.00"))
	r.deliver()
}

func repair(r *trial) {
	s := change.NewSchema(change.Schema{Table: trades, Columns: []change.Column{id, amount}, Key: []int{0}, Namespaced: true, Merged: true})
	r.namespace = "pay"
	for n := range 3 {
		r.insert(s, trade(n, "1.00"))
	}
	r.deliver()
	first, isCopy := r.bare().(sink.Copy)
	if !isCopy {
		return
	}
	halt := errors.New("enough")
	if err := first.Scan(r.Context(), s, func(*change.Change) error { return halt }); !errors.Is(err, halt) {
		r.Fatalf("the scan did not return its visitor's error: %v", err)
	}
	r.must(first.Scan(r.Context(), table(refunds, id), func(*change.Change) error { return errors.New("a row of a table that was never written") }))

	mends := []change.Change{r.next(change.Read, s, nil, trade(0, "2.00")), r.next(change.Read, s, nil, trade(7, "7.00")), r.next(change.Delete, s, trade(1, ""), nil)}
	mends[2].Before = nil
	for i := range mends {
		mends[i].Time, mends[i].Seq, mends[i].Committed, mends[i].Txn, mends[i].Position = 0, 0, 0, "", ""
	}
	r.claim()
	if err := first.Repair(r.Context(), mends); !errors.Is(err, bus.ErrFenced) {
		r.Fatalf("an old owner's repair was not fenced: %v", err)
	}
	r.check(r.history)
	r.must(r.bare().(sink.Copy).Repair(r.Context(), slices.Clone(mends)))
	r.check(slices.Concat(r.history, mends))
	if r.restart(); r.sent != len(r.history) {
		r.Fatalf("a repair moved the position to %d", r.sent)
	}

	at := len(r.history)
	r.update(s, trade(0, "2.00"), trade(0, "3.00"))
	r.insert(s, trade(1, "4.00"))
	r.send(len(r.history), nil)
	r.settle()
	r.check(slices.Concat(r.history[:at], mends, r.history[at:]))
	r.truncate(s, east) // a mended row has its origin like any other
	r.deliver()
}
