package capture_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/control"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/sourcetest"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/status"
)

func TestASnapshotThenTheLog(t *testing.T) {
	w := newWorld(t, "a")
	w.create("a/pay.trade", "1 1.00", "2 2.00")
	w.create("a/pay.other", "1 9.00")
	w.start()
	w.heard("read 1", "read 2")
	w.write("a/pay.trade", "3 3.00", "1 1.50", "2", "3>4 3.00")
	w.write("a/pay.other", "2 9.00")
	w.heard("insert 3", "update 1", "delete 2", "delete 3", "insert 4")
	w.restart()
	w.heard()
	w.holds("1 1.50", "4 3.00")
}

func TestTimesRiseThoughTheClockStepsBack(t *testing.T) {
	w := newWorld(t, "a")
	var behind time.Duration
	w.servers["a"].Clock = func() int64 { return time.Now().Add(-behind).UnixMicro() }
	w.create("a/pay.trade")
	w.start()
	w.settle()
	w.servers["a"].Do(func(*sourcetest.Tx) { behind = time.Hour })
	w.write("a/pay.trade", "1 1.00", "2 2.00")
	w.write("a/pay.trade", "3 3.00")
	c := w.drain()
	if c[0].Time != c[1].Time || c[2].Time <= c[1].Time || c[0].Time-c[0].Committed < (59*time.Minute).Microseconds() {
		t.Fatalf("timed %d, %d and %d, committed %d", c[0].Time, c[1].Time, c[2].Time, c[0].Committed)
	}
}

func TestAJoiningSourceStartsAboveThePublishedPoint(t *testing.T) {
	w := newWorld(t, "a")
	w.servers["b"].Clock = func() int64 { return time.Now().Add(-time.Hour).UnixMicro() }
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade", "2 2.00")
	w.start()
	w.settle()
	w.configure([]string{"a", "b"}, func(*spec.Table) {})
	w.restart()
	w.until("joined", func(s *status.Status) bool { return s.Sources[1].Changes == 1 })
	// Its clock moves a microsecond for each heartbeat, so it would hold the point for the hour.
	w.servers["b"].Do(func(*sourcetest.Tx) { w.servers["b"].Clock = nil })
	w.holds("1 1.00", "2 2.00")
}

func TestAStoppedSourceHoldsThePointAndIsNamed(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade", "2 2.00", "3 3.00")
	w.start()
	w.drain()
	w.stop()
	w.write("b/pay.trade", "2", "4 4.00")
	w.servers["b"].Purge()
	w.start()
	w.stopped("b", "purged", "resync")
	w.until("named", func(s *status.Status) bool {
		return s.Tables[0].HeldBy == "b" && strings.Contains(s.Tables[0].Why, "purged") && s.Sources[0].Safe.After(s.Tables[0].Safe)
	})
	w.must(w.control.Resync(w.ctx, "b"))
	w.until("resynchronised", func(s *status.Status) bool { return s.Sources[1].State == status.Running })
	w.heard("truncate b/pay.trade", "read 3", "read 4")
	w.holds("1 1.00", "3 3.00", "4 4.00")
}

func TestASourceThatLeavesTheFileMustBeRetired(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade", "2 2.00")
	w.start()
	w.settle()
	w.configure([]string{"a"}, func(*spec.Table) {})
	w.restart()
	w.until("held", func(s *status.Status) bool { return strings.Contains(s.Tables[0].Why, "retire FILE b --force") })
	w.refuses(w.control.Retire(w.ctx, state.Place{Source: "b"}, false), "--force")
	w.must(w.control.Abandon(w.ctx, "b"))
	w.holds("1 1.00", "2 2.00")
}

func TestRetiringDrainsFirst(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade_0", "1 1.00")
	w.create("a/pay.trade_1", "5 5.00")
	w.create("b/pay.trade", "2 2.00")
	w.start()
	w.settle()
	w.write("b/pay.trade", "3 3.00")
	w.must(w.control.Retire(w.ctx, state.Place{Source: "b"}, false))
	w.must(w.control.Retire(w.ctx, state.ParsePlace("a/pay.trade_1"), true))
	w.write("b/pay.trade", "4 4.00")
	w.write("a/pay.trade_1", "6 6.00")
	w.holds("1 1.00", "2 2.00", "3 3.00")
	if got := w.status().Tables[0].Shards[1]; got.State != status.Retired || len(got.Warnings) != 1 {
		t.Fatalf("a write to a retired shard left it as %+v", got)
	}
}

func addMemo(tx *sourcetest.Tx, n source.Name) {
	tx.Alter(n, append(slices.Clone(tx.Columns(n)), memo), func(r change.Row) change.Row { return change.Append(r, "x") })
}

func TestShardsAreAlteredInTurn(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade", "2 2.00")
	w.start()
	w.settle()
	w.at("a/pay.trade", addMemo)
	w.holds("1 1.00 x", "2 2.00")
	if got := w.status().Tables[0].Shards[1].Warnings; len(got) != 1 || !strings.Contains(got[0], "no column memo") {
		t.Fatalf("the shard that is behind has the warnings %q", got)
	}
	w.at("b/pay.trade", addMemo)
	w.holds("1 1.00 x", "2 2.00 x")
	w.drain()
	w.at("a/pay.trade", func(tx *sourcetest.Tx, n source.Name) {
		tx.Alter(n, []change.Column{id, amount}, func(r change.Row) change.Row { return change.Pick(nil, r, []int{0, 1}) })
	})
	w.heard() // a dropped column needs no snapshot
}

func TestARewrittenColumnIsReadAgainIfItIsCaptured(t *testing.T) {
	w := newWorld(t, "a")
	w.configure([]string{"a"}, func(t *spec.Table) { t.Omit = []string{"memo"} })
	w.create("a/pay.trade", "1 1.00")
	w.at("a/pay.trade", addMemo)
	w.start()
	w.heard("read 1")
	rewrite := func(column string, cells ...string) {
		w.at("a/pay.trade", func(tx *sourcetest.Tx, n source.Name) {
			tx.Rewrite(n, column, func(change.Row) change.Row { return change.RowOf(cells...) })
		})
	}
	rewrite("memo", "1", "1.00", "y")
	w.heard()
	rewrite("AMOUNT", "1", "0.00", "y")
	w.holds("1 0.00")
}

func TestShardsThatDisagreeStopUntilTheyAgree(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade_0", "2 2.00")
	w.start()
	w.settle()
	w.at("b/pay.trade_1", func(tx *sourcetest.Tx, n source.Name) { tx.Create(n, id, amount, memo) })
	w.stopped("b", "b/pay.trade_1 disagrees", "column memo", "omit:")
	w.at("b/pay.trade_1", func(tx *sourcetest.Tx, n source.Name) { tx.Drop(n) })
	w.settle()

	asText := func(tx *sourcetest.Tx, n source.Name) {
		tx.Alter(n, []change.Column{id, {Name: "amount", Kind: change.Text}}, func(r change.Row) change.Row { return r })
	}
	w.at("b/pay.trade_0", asText)
	w.write("b/pay.trade_0", "3 three")
	w.stopped("b", "amount is text, and the other's is decimal to 2 places")
	w.at("a/pay.trade", asText)
	w.holds("1 1.00", "2 2.00", "3 three")
}

func TestTheFileChoosesColumnsAndPartitions(t *testing.T) {
	w := newWorld(t, "a")
	w.configure([]string{"a"}, func(t *spec.Table) { t.Omit, t.PartitionBy, t.Partitions = []string{"MEMO"}, []string{"Amount"}, 64 })
	w.create("a/pay.trade", "1 1.00")
	w.at("a/pay.trade", addMemo)
	w.start()
	w.heard("read 1")
	w.write("a/pay.trade", "1 1.00 y", "1 2.00 y")
	w.heard("update 1", "delete 1", "insert 1")
	w.holds("1 2.00")

	w.configure([]string{"a"}, func(t *spec.Table) { t.Key = []string{"amount"} })
	w.restart()
	w.stopped("a", "key of a/pay.trade has changed")
}

func TestTruncationAndReplacementTakeOneShard(t *testing.T) {
	w := newWorld(t, "a")
	w.create("a/pay.trade_0", "1 1.00")
	w.create("a/pay.trade_1", "2 2.00")
	w.start()
	w.settle()
	w.at("a/pay.trade_0", (*sourcetest.Tx).Truncate)
	w.holds("2 2.00")
	w.at("a/pay.trade_1", (*sourcetest.Tx).Drop)
	w.holds("2 2.00")
	if got := w.status().Tables[0].Shards[1]; got.State != status.Gone {
		t.Fatalf("a dropped shard is %+v", got)
	}
	w.create("a/pay.trade_1", "3 3.00")
	w.holds("3 3.00")
}

func TestAMovePublishesNoCopyAndKeepsIdentity(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.configure([]string{"a", "b"}, func(t *spec.Table) { t.Namespace = "{source}" })
	w.servers["a"].Clock = func() int64 { return time.Now().Add(100 * time.Millisecond).UnixMicro() }
	w.create("a/pay.trade", "1 1.00", "2 2.00")
	w.create("b/pay.trade", "2 20.00")
	w.start()
	w.drain()
	w.refuses(w.begin("all", "a", "b", ""), "b/pay.trade holds rows")
	w.refuses(w.begin("odd", "a", "b", "di % 2 = 1"), `no column "di"`)
	w.must(w.begin("odd", "a", "b", "id % 2 = 1"))
	w.write("b/pay.trade", "1 1.00")
	w.write("a/pay.trade", "1 1.10")
	w.write("b/pay.trade", "1 1.10")
	w.heard("update 1")

	w.stop() // the steps take effect at their places in the logs, whenever those are read
	w.write("a/pay.trade", "1 1.20")
	w.write("b/pay.trade", "1 1.20")
	w.step(w.control.Switch, "odd")
	w.step(w.control.Switch, "odd")
	w.write("b/pay.trade", "1 1.30")
	_, err := w.control.Finish(w.ctx, "odd")
	w.refuses(err, "delete them first")
	w.write("a/pay.trade", "1")
	w.step(w.control.Finish, "odd")
	w.start()
	w.heard("update 1", "update 1")
	w.holds("a:1 1.30", "a:2 2.00", "b:2 20.00")

	live := &control.Live{Control: &w.control, Table: w.control.Capture.Tables[0]}
	_, err = live.Schema(w.ctx)
	w.must(err)
	found, err := live.Lookup(w.ctx, []change.Row{change.RowOf("a", "1"), change.RowOf("b", "1"), change.RowOf("b", "2")})
	if err != nil || len(found) != 2 || spell(found[0].After) != "1 1.30" || spell(found[1].After) != "2 20.00" {
		t.Fatalf("looked up %+v, %v", found, err)
	}

	w.at("a/pay.trade", (*sourcetest.Tx).Truncate)
	w.holds("a:1 1.30", "b:2 20.00")
}

func TestAMoveToASourceThatIsAddedWithItsCopy(t *testing.T) {
	w := newWorld(t, "a")
	w.create("a/pay.trade", "1 1.00")
	w.start()
	w.drain()
	w.create("b/pay.trade", "1 1.00")
	w.configure([]string{"a", "b"}, func(*spec.Table) {})
	w.must(w.begin("out", "a", "b", ""))
	w.restart()
	w.settle()
	w.drain() // the table now has several shards
	w.step(w.control.Switch, "out")
	w.at("a/pay.trade", (*sourcetest.Tx).Drop)
	w.step(w.control.Finish, "out")
	w.write("b/pay.trade", "2 2.00")
	w.heard("insert 2")
	w.at("b/pay.trade", (*sourcetest.Tx).Truncate)
	w.holds()
}

func TestACancelledMoveLeavesNoTrace(t *testing.T) {
	w := newWorld(t, "a")
	w.create("a/pay.trade_0", "1 1.00")
	w.start()
	w.drain()
	w.must(w.begin("out", "a/pay.trade_0", "a/pay.trade_1", ""))
	w.refuses(w.begin("too", "a/pay.trade_0", "a/pay.trade_2", ""), "is in move out")
	w.refuses(w.begin("far", "a/pay.trade_0", "a/pay.other", ""), "would not hold")
	w.create("a/pay.trade_1", "1 1.00")
	w.write("a/pay.trade_1", "1")
	w.step(w.control.Cancel, "out")
	w.heard()
	w.write("a/pay.trade_1", "2 2.00")
	w.holds("1 1.00", "2 2.00")
}

func TestASnapshotCanBeOrdered(t *testing.T) {
	w := newWorld(t, "a")
	w.create("a/pay.trade", "1 1.00")
	w.start()
	w.drain()
	w.must(w.control.Snapshot(w.ctx, []string{"trades"}))
	w.heard("read 1")
}

func TestTheOddShardAtAFirstStartStopsItsSource(t *testing.T) {
	w := newWorld(t, "a")
	w.create("a/pay.trade_0", "1 1.00")
	w.at("a/pay.trade_0", addMemo)
	w.create("a/pay.trade_1", "2 2.00")
	w.create("a/pay.trade_2", "3 3.00")
	w.start()
	w.stopped("a", "a/pay.trade_0 disagrees with a/pay.trade_1: it has a column memo")
	w.at("a/pay.trade_1", addMemo)
	w.at("a/pay.trade_2", addMemo)
	w.holds("1 1.00 x", "2 2.00 x", "3 3.00 x")
}

func TestAMoveOutlivesItsOrigin(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.configure([]string{"a", "b"}, func(t *spec.Table) { t.Namespace = "{source}" })
	w.create("a/pay.trade", "1 1.00")
	w.start()
	w.settle()
	w.must(w.begin("out", "a", "b", ""))
	w.stop()
	w.write("a/pay.trade", "1 1.10")
	w.create("b/pay.trade", "1 1.10")
	w.must(w.control.Abandon(w.ctx, "a"))
	w.step(w.control.Switch, "out")
	w.step(w.control.Finish, "out")
	w.start()
	w.holds("a:1 1.10")
}

func TestAChangeTooLargeForTheBusStopsItsSource(t *testing.T) {
	w := newWorld(t, "a")
	w.create("a/pay.trade")
	w.start()
	w.settle()
	w.at("a/pay.trade", func(tx *sourcetest.Tx, n source.Name) {
		tx.Write(n, "1", change.RowOf("1", strings.Repeat("9", 64<<20)))
	})
	w.stopped("a", "the most is 64 MiB", "omit:")
}
