package rounds_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/rounds"
	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
)

// runOnce has some jobs see some changes.
func runOnce(w *roundstest.World, o rounds.Options) {
	w.T.Helper()
	p := w.StartWith(o)
	for range 3 {
		w.Churn()
	}
	w.CatchUp()
	p.Stop()
}

func publishing(jobs ...job.Job) rounds.Options {
	return rounds.Options{Jobs: jobs, Wanted: roundstest.Outputs}
}

// giveSnapshot is the capture's part. Until it has ended, nothing more may count as checked.
func giveSnapshot(w *roundstest.World, table string) {
	w.T.Helper()
	checked := w.Await(func(p *board.Progress) bool { return strings.Contains(p.Why, "snapshot of "+table) }).Checked
	w.Must(w.Capture.Bus.Sync(w.Ctx))
	order, err := state.Reloads.Get(w.Capture.View, table)
	w.Must(err)
	note := func(due *state.Snapshot) {
		var batch bus.Batch
		state.Checkpoints.Put(&batch, "db", &state.Checkpoint{Clock: w.Now, Reloaded: map[string]string{table: order.ID}})
		state.Holdings.Put(&batch, "db", &state.Holding{Shards: []*state.Shard{{Table: table, Snapshot: due}}})
		w.Commit(table, &batch)
	}
	note(&state.Snapshot{})
	w.Churn()
	through := w.Safe(roundstest.Tables...)
	if p := w.Await(func(p *board.Progress) bool { return p.Through >= through }); p.Checked != checked {
		w.T.Errorf("before the snapshot, got %+v", p)
	}
	w.Snapshot(table)
	note(nil)
	w.CatchUp()
}

func TestAChangedJobIsRebuilt(t *testing.T) {
	w := journal(t)
	first, second := w.Mirror("first", "a", "b"), w.Mirror("second", "first")
	runOnce(w, publishing(first, second))
	first.Tables, first.Digest = []string{"a"}, "without b"
	w.Start(first, second)
	giveSnapshot(w, "a")
	w.CheckOutput("first", "a")
	w.CheckOutput("second", "a")
}

func TestANewJobHasAnOutputRestated(t *testing.T) {
	w := journal(t)
	first := w.Mirror("first", roundstest.Tables...)
	runOnce(w, rounds.Options{Jobs: []job.Job{first}})
	runOnce(w, rounds.Options{Jobs: []job.Job{first, w.Mirror("second", "first")}, Wanted: []string{"second"}})
	w.CheckOutput("second", roundstest.Tables...)
}

func TestAnOutputThatIsWantedAgainIsRestated(t *testing.T) {
	w := journal(t)
	first := w.Mirror("first", "a")
	runOnce(w, publishing(first))
	runOnce(w, rounds.Options{Jobs: []job.Job{first}})
	runOnce(w, publishing(first))
	w.CheckOutput("first", "a")
}

func TestARemovedJobLosesItsState(t *testing.T) {
	w := journal(t)
	first, second := w.Mirror("first", "a"), w.Mirror("second", "b")
	runOnce(w, publishing(first, second))
	runOnce(w, publishing(first))
	w.Start(first, second) // whose old rows would not fit the changes
	giveSnapshot(w, "b")
	w.CheckOutput("second", "b")
	w.CheckOutput("first", "a")
}

func TestStateThatCannotBeRebuiltNeedsAReset(t *testing.T) {
	w := journal(t)
	first, second := w.Mirror("first", "a"), w.Mirror("second", roundstest.Input)
	first.Forgetful = true
	o := publishing(first, second)
	runOnce(w, o)
	first.Digest, second.Digest = "changed", "changed"
	expectFault(t, w.StartWith(o), "wide/first has changed", "--reset wide/first", "--reset wide/second")
	o.Reset = []string{"wide/first"}
	expectFault(t, w.StartWith(o), "the table posted cannot give its rows again", "--reset wide/second")
	o.Reset = append(o.Reset, "wide/second")
	runOnce(w, o)
	w.CheckFindings(first)
}

func TestResetAllGoesOnAfterALoss(t *testing.T) {
	w := journal(t)
	o := publishing(w.Mirror("first", "a"))
	runOnce(w, o)
	w.Must(os.RemoveAll(filepath.Join(w.Watch.State, "rounds", "partition-1")))
	o.Reset = []string{rounds.ResetAll}
	p := w.StartWith(o)
	giveSnapshot(w, "a")
	p.Stop()
	runOnce(w, o) // which has no more to drop, and so needs no snapshot
	w.CheckOutput("first", "a")
	w.CheckFindings(w.Mirror("first", "a"))
}
