package rounds_test

import (
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/rounds"
	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
)

func TestAFindingOverAnOutputSpoilsTheTimeOfItsCause(t *testing.T) {
	w := journal(t)
	first, second := w.Mirror("first", "a"), w.Mirror("second", "first")
	w.Start(first, second)
	before := w.CatchUp().Checked
	w.Write("a", 1, 30)
	cause := w.Now
	found := 0
	for _, f := range w.Findings(w.CatchUp().Checked) {
		if f.Subject != "second" {
			continue
		}
		if found++; f.Spoils() <= before || f.Spoils() > cause {
			t.Fatalf("%+v spoils %d, and its cause is at %d, after the safe point %d", f, f.Spoils(), cause, before)
		}
	}
	if found == 0 {
		t.Error("nothing was found")
	}
}

// holder returns a step that holds at some time, unless that is 0.
func holder(at *atomic.Int64) func(int, *job.Turn) error {
	return func(partition int, t *job.Turn) error {
		if held := at.Load(); held != 0 && partition == 1 {
			t.Hold(held, "it is undecided")
		}
		return nil
	}
}

func TestADoubtAboutAnOutputHoldsTheTimeOfItsCause(t *testing.T) {
	w := journal(t)
	var held atomic.Int64
	first, second := w.Mirror("first", "a"), w.Mirror("second", "first")
	second.Before = holder(&held)
	w.Start(first, second)
	before := w.CatchUp().Checked
	w.Write("a", 1, 1) // which only one partition emits
	held.Store(w.Now + 999)
	for range 2 {
		through := w.Safe(roundstest.Tables...)
		if p := w.Await(func(p *board.Progress) bool { return p.Through >= through }); p.Checked != before || p.Undecided != 0 {
			t.Fatalf("the cause came after %d, and the progress is %+v", before, p)
		}
	}
	held.Store(0)
	w.CatchUp()
}

func TestAHoldBehindWhatWasCheckedIsTold(t *testing.T) {
	w := journal(t)
	var held atomic.Int64
	first := w.Mirror("first", "a")
	first.Before = holder(&held)
	w.Start(first)
	checked := w.CatchUp().Checked
	held.Store(checked - 50)
	through := w.Safe(roundstest.Tables...)
	if p := w.Await(func(p *board.Progress) bool { return p.Through >= through }); p.Undecided != checked-49 {
		t.Errorf("with a hold at %d, the progress is %+v", checked-50, p)
	}
	if held.Store(0); w.CatchUp().Undecided != 0 {
		t.Error("the hold has outlasted its cause")
	}
}

// finder returns a step that reports what it is given, once.
func finder(subject string, keys ...string) func(int, *job.Turn) error {
	var done atomic.Bool
	return func(partition int, t *job.Turn) error {
		if partition == 1 && !done.Swap(true) {
			for _, key := range keys {
				t.Report(job.Finding{Kind: job.Quarantined, Subject: subject, Key: key, Time: 1})
			}
		}
		return nil
	}
}

func TestARebuiltJobEndsWhatItDoesNotFindAgain(t *testing.T) {
	w := journal(t)
	first, second := w.Mirror("first", "a"), w.Mirror("second", "a", roundstest.Input)
	first.FindsAgain, second.FindsAgain = true, true
	first.Before, second.Before = finder("captured", "gone", "stays"), finder("posted", "lost")
	o := publishing(first, second)
	runOnce(w, o)
	first.Digest, second.Digest, o.Reset = "changed", "changed", []string{second.Name()}
	first.Before = finder("captured", "stays")
	w.StartWith(o)
	giveSnapshot(w, "a")
	ended := map[string]int{}
	for _, f := range w.Findings(w.CatchUp().Checked) {
		if f.Kind == job.Quarantined && f.Ended {
			ended[f.Key]++
		}
	}
	if len(ended) != 1 || ended["gone"] != 1 {
		t.Errorf("these were ended: %v", ended)
	}
}

// check is a mirror that is called an invariant.
type check struct{ *roundstest.Mirror }

func (c check) Name() string { return "invariant/" + c.Output }

func TestTheFootingChangesWithWhatChecksRestOn(t *testing.T) {
	w := journal(t)
	first, aside := w.Mirror("first", roundstest.Input), w.Mirror("aside", roundstest.Input)
	o := rounds.Options{Jobs: []job.Job{first, aside, check{w.Mirror("second", "first")}}, Reset: []string{first.Name(), aside.Name()}}
	footing := func() uint64 {
		p := w.StartWith(o)
		defer p.Stop()
		w.Write("a", 1, 1)
		w.CatchUp()
		history, _, err := rounds.Footing(w.View)
		w.Must(err)
		return history
	}
	was := footing()
	if aside.Digest = "changed"; footing() != was {
		t.Error("it has changed with a job that no check reads")
	}
	if first.Digest = "changed"; footing() == was {
		t.Error("it has not changed with the table of an invariant")
	}
}
