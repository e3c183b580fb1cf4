package capture_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/sourcetest"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/status"
)

// copying returns a capture that is in the move out, of two rows from a to b, with nothing left to hear.
func copying(t *testing.T, where string) *world {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade", "1 1.00", "2 2.00")
	w.start()
	w.settle()
	w.must(w.begin("out", "a", "b", where))
	w.create("b/pay.trade", "1 1.00", "2 2.00")
	w.drain()
	return w
}

// wholeAndPart tries a move of a shard, and one of some of its rows.
func wholeAndPart(t *testing.T, try func(*world)) {
	t.Parallel()
	for name, where := range map[string]string{"whole": "", "part": "id < 10"} {
		t.Run(name, func(t *testing.T) { try(copying(t, where)) })
	}
}

// startOnly runs one source of the file, and leaves the others without a process.
func (w *world) startOnly(name string) {
	file := w.control.Capture
	share := *file
	share.Sources, w.control.Capture = []*spec.Source{file.Source(name)}, &share
	w.start()
	w.control.Capture = file
}

// ping returns once a source has read all that is in its log, and has no snapshot to take.
func (w *world) ping(name string) {
	w.Helper()
	for range 2 {
		_, err := w.control.Now(w.ctx, &spec.Table{Sources: []string{name}})
		w.must(err)
		w.until("loaded", func(s *status.Status) bool {
			return !slices.ContainsFunc(s.Tables[0].Shards, func(s status.Shard) bool {
				return s.State == status.Loading && state.ParsePlace(s.Origin).Source == name
			})
		})
	}
}

func (w *world) resync(name string) {
	w.Helper()
	w.stopped(name, "purged")
	w.must(w.control.Resync(w.ctx, name))
	w.until("resynchronised", func(s *status.Status) bool {
		return slices.ContainsFunc(s.Sources, func(s status.Source) bool { return s.Name == name && s.State == status.Running })
	})
}

func TestMovedRowsGainTheColumnsOfTheirDestination(t *testing.T) {
	wholeAndPart(t, func(w *world) {
		w.at("b/pay.trade", addMemo)
		w.settle()
		w.step(w.control.Switch, "out")
		w.settle()
		w.holds("1 1.00 x", "2 2.00 x")
	})
}

func TestADestinationWithAnotherKeyStopsItsSource(t *testing.T) {
	w := copying(t, "")
	w.at("b/pay.trade", func(tx *sourcetest.Tx, n source.Name) { tx.Create(n, amount, id) })
	w.step(w.control.Switch, "out")
	w.stopped("b", "key of b/pay.trade has changed from (id integer)")
}

func TestAMoveThatIsReadLatePublishesNoCopy(t *testing.T) {
	w := copying(t, "")
	w.stop()
	w.step(w.control.Switch, "out")
	w.at("a/pay.trade", (*sourcetest.Tx).Drop)
	w.step(w.control.Finish, "out")
	w.start()
	w.heard()
}

func TestADestinationLosesTheRowsOfTheTableThatItReplaced(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade", "9 9.00")
	w.start()
	w.settle()
	w.at("b/pay.trade", (*sourcetest.Tx).Drop)
	w.must(w.begin("out", "a", "b", ""))
	w.create("b/pay.trade", "1 1.00")
	w.step(w.control.Switch, "out")
	w.holds("1 1.00")
}

func TestDeletesThatALostOriginNeverPublishedReachTheCopy(t *testing.T) {
	w := copying(t, "")
	w.stop()
	w.write("a/pay.trade", "2")
	w.write("b/pay.trade", "2")
	w.must(w.control.Abandon(w.ctx, "a"))
	w.step(w.control.Switch, "out")
	w.start()
	w.holds("1 1.00")
}

func TestAnOriginThatWasRetiredBeforeTheSwitchIsReadAtTheDestination(t *testing.T) {
	wholeAndPart(t, func(w *world) {
		w.must(w.control.Retire(w.ctx, state.ParsePlace("a/pay.trade"), true))
		w.step(w.control.Switch, "out")
		w.holds("1 1.00", "2 2.00")
	})
}

func TestASwitchThatWasLostWithALogCanBeRunAgain(t *testing.T) {
	for _, lost := range []string{"a", "b"} {
		for _, finished := range []bool{false, true} {
			t.Run(lost+"/finished="+strconv.FormatBool(finished), func(t *testing.T) {
				wholeAndPart(t, func(w *world) {
					w.stop()
					last := w.control.Switch
					w.step(last, "out")
					w.write("b/pay.trade", "2", "3 3.00")
					if w.write("a/pay.trade", "1", "2"); finished {
						last = w.control.Finish
						w.step(last, "out")
					}
					w.servers[lost].Purge()
					w.start()
					w.resync(lost)
					w.ping(lost)
					w.step(last, "out")
					w.settle()
					w.holds("1 1.00", "3 3.00")
				})
			})
		}
	}
}

func TestASnapshotThatIsOrderedBetweenTheEndsOfASwitchHasTheMovedRows(t *testing.T) {
	w := copying(t, "")
	w.stop()
	w.step(w.control.Switch, "out")
	w.startOnly("a")
	w.ping("a")
	w.must(w.control.Snapshot(w.ctx, []string{"trades"}))
	w.restart()
	w.heard("read 1", "read 2")
}

func TestRowsThatGoToAndFroKeepFewNamespaces(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.configure([]string{"a", "b"}, func(t *spec.Table) { t.Namespace = "{source}" })
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade", "20 2.00")
	w.start()
	w.settle()
	for i, from, to := 0, "a", "b"; i < 6; i, from, to = i+1, to, from {
		name := strconv.Itoa(i)
		w.must(w.begin(name, from, to, "id < 10"))
		w.write(to+"/pay.trade", "1 1.00")
		w.step(w.control.Switch, name)
		w.write(from+"/pay.trade", "1")
		w.step(w.control.Finish, name)
	}
	w.write("a/pay.trade", "1 1.10")
	w.holds("a:1 1.10", "b:20 2.00")
	held, err := state.Holdings.Get(w.control.View, "a")
	w.must(err)
	if homes := held.Shards[0].Homes; len(homes) != 1 {
		t.Fatalf("one condition has become %v", homes)
	}
}

func TestAnOrderedSnapshotDoesNotUndoTheWaitAfterATruncation(t *testing.T) {
	w := copying(t, "id < 10")
	w.step(w.control.Switch, "out")
	w.settle()
	w.stop()
	w.at("b/pay.trade", (*sourcetest.Tx).Truncate)
	w.startOnly("b")
	w.ping("b")
	w.must(w.control.Snapshot(w.ctx, []string{"trades"}))
	order, err := state.Reloads.Get(w.control.View, "trades")
	w.must(err)
	w.restart()
	changes := w.drain()
	if len(changes) == 0 || changes[0].Op != change.Truncate || order.After != changes[0].Time {
		t.Fatalf("the order is %+v after %+v", order, changes)
	}
}

func TestAWholeMoveThatWasLostWithTheDestinationsLogKeepsIdentity(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.configure([]string{"a", "b"}, func(t *spec.Table) { t.Namespace = "{source}" })
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade")
	w.start()
	w.settle()
	w.stop()
	w.must(w.begin("out", "a", "b", ""))
	w.write("b/pay.trade", "1 1.00")
	w.step(w.control.Switch, "out")
	w.write("b/pay.trade", "1 1.10")
	w.servers["b"].Purge()
	w.start()
	w.resync("b")
	w.ping("b")
	if got := w.status().Tables[0].Shards[1].Warnings; len(got) != 1 || !strings.Contains(got[0], "last step again") {
		t.Fatalf("the destination has the warnings %q", got)
	}
	w.step(w.control.Switch, "out")
	w.settle()
	w.holds("a:1 1.10")
}
