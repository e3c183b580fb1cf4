package quarantine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/record"
	rt "github.com/tieout/tieout/internal/watch/record/recordtest"
)

var at, must = rt.At, rt.Must

func newDesk(t *testing.T, findings ...job.Finding) (*rt.Rig, *Desk) {
	t.Parallel()
	r := rt.New(t, "inputs: {bank: {http: /bank}}")
	r.Start(r.Board)
	r.Record(at(10), findings...)
	d, err := Open(t.Context(), r.Board, nil, "ann")
	must(t, err)
	t.Cleanup(d.Close)
	return r, d
}

// obey plays an input that can read only "good", at second 20.
func obey(t *testing.T, r *rt.Rig) {
	ctx, cancel := context.WithCancel(context.Background())
	w, err := r.Bus.Claim(ctx, "input")
	must(t, err)
	done := make(chan struct{})
	t.Cleanup(func() { cancel(); <-done })
	go func() {
		defer close(done)
		defer w.Close()
		_ = r.Bus.Notes().Await(ctx, func() (bool, error) {
			orders, _ := board.Orders.All(r.View)
			var batch bus.Batch
			for id, o := range orders {
				f := rt.Unreadable(o.Key, at(5))
				if f.Raw, f.Reason = o.Raw, "still_unreadable"; o.Act == job.Discard || string(o.Raw) == "good" {
					f = rt.Ended(f, at(20))
				}
				board.Done(&batch, id)
				board.Report(&batch, at(20), &f)
			}
			if len(orders) > 0 {
				if err := w.Commit(ctx, &batch); err != nil {
					return false, err
				}
			}
			return false, r.Bus.Sync(ctx)
		})
	}()
}

func (d *Desk) outcomes(t *testing.T, request record.Request, sel Selection, wait time.Duration) map[Outcome]int {
	t.Helper()
	report, err := d.Order(t.Context(), request, sel, wait)
	must(t, err)
	counts := map[Outcome]int{}
	for _, r := range report.Results {
		counts[r.Outcome]++
	}
	return counts
}

func TestAReplayHoldsTheGateUntilItsRowIsChecked(t *testing.T) {
	f := rt.Unreadable("bank/0/7", at(5))
	r, d := newDesk(t, f)
	id := Selection{IDs: []string{strings.ToUpper(f.ID("draw")[:6])}}
	if entries, err := d.Show(t.Context(), id.IDs); err != nil || !slices.Equal(entries[0].Raw, f.Raw) {
		t.Fatalf("it is shown as %+v, %v", entries, err)
	}
	if _, err := breaks.WriteOff(t.Context(), r.Books(), breaks.Selection{IDs: []string{f.ID("draw")}}, "why not"); err == nil {
		t.Error("it can be written off")
	}
	obey(t, r)
	for _, step := range []struct {
		with []byte
		want Outcome
	}{{nil, StillHeld}, {[]byte("good"), Passed}, {nil, AlreadyEnded}} {
		if got := d.outcomes(t, record.Request{Act: job.Replay, With: step.with}, id, time.Hour); got[step.want] != 1 {
			t.Fatalf("a replay with %q gives %v, want %s", step.with, got, step.want)
		}
	}
	verdict := func(want gate.Verdict) {
		t.Helper()
		if a, err := gate.Ask(t.Context(), r.Board, record.TimeOf(at(10)).Format(time.RFC3339), 0); err != nil || a.Verdict != want {
			t.Fatalf("the gate answers %+v, %v; want %s", a, err, want)
		}
	}
	verdict(gate.Unknown)
	r.Record(at(21), rt.Break("replayed", at(20)))
	verdict(gate.Broken)
	r.Record(at(22), rt.Ended(rt.Break("replayed", 0), at(22)))
	verdict(gate.Clean)
	r.Audit()
}

func TestDiscardingIsLoggedAndOutlastsTheWait(t *testing.T) {
	orphan := rt.Unreadable("orphan", at(1))
	orphan.Subject = "wide/gone"
	findings := []job.Finding{orphan}
	for i := range ordersAtOnce + 10 {
		findings = append(findings, rt.Unreadable(fmt.Sprint(i), at(5)))
	}
	r, d := newDesk(t, findings...)
	discard := record.Request{Act: job.Discard, Note: "test messages"}
	for reason, try := range map[string]struct {
		record.Request
		Selection
	}{
		"needs a reason":      {record.Request{Act: job.Discard, Note: " "}, Selection{All: true}},
		"nothing was chosen":  {discard, Selection{}},
		"no job or input":     {discard, Selection{Subject: "bnak"}},
		"could replay it":     {record.Request{Act: job.Replay}, Selection{IDs: []string{orphan.ID("draw")}}},
		"is for one entry":    {record.Request{Act: job.Replay, With: []byte("x")}, Selection{All: true}},
		"could be":            {discard, Selection{IDs: []string{"a"}}},
		"is not the ID of an": {discard, Selection{IDs: []string{"%"}}},
	} {
		if _, err := d.Order(t.Context(), try.Request, try.Selection, 0); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
	if got, want := d.outcomes(t, discard, Selection{All: true}, 0), (map[Outcome]int{Discarded: 1, Waiting: ordersAtOnce - 1, NotAsked: 11}); !maps.Equal(got, want) {
		t.Fatalf("with no watch the outcomes are %v, want %v", got, want)
	}
	obey(t, r)
	if got := d.outcomes(t, discard, Selection{Subject: "BANK"}, time.Hour); got[Discarded] < 11 || got[Waiting]+got[NotAsked]+got[StillHeld] > 0 {
		t.Fatalf("the outcomes are %v", got)
	}
	kept := 0
	must(t, d.Each(t.Context(), record.Filter{Ended: true}, func(e *record.Entry) error {
		if e.State == record.Discarded && e.AskedBy == "ann" && e.Note == discard.Note && len(e.Raw) > 0 {
			kept++
		}
		return nil
	}))
	if kept != len(findings) {
		t.Errorf("%d of %d are kept as discarded", kept, len(findings))
	}
	logged := false
	must(t, audit.List(t.Context(), r.Books(), audit.Filter{Action: "quarantine.discard"}, func(e *books.Entry) error {
		logged = e.Actor == "ann" && strings.Contains(string(e.Detail), discard.Note)
		return nil
	}))
	if !logged {
		t.Error("the log lacks the note")
	}
	r.Audit()
}

func TestADamagedRecordIsDiscardedByTheRounds(t *testing.T) {
	damaged := rt.Unreadable("orders/0/7", at(1))
	damaged.Subject = backlog.Subject
	r, d := newDesk(t, damaged)
	got := d.outcomes(t, record.Request{Act: job.Discard, Note: "lost"}, Selection{Subject: backlog.Subject}, 0)
	if got[Waiting] != 1 || len(r.Bus.Notes().Under(string(board.Orders))) != 1 {
		t.Errorf("the outcomes are %v, and no order is left", got)
	}
}

func TestDetailsAreShownAsTheyAreWritten(t *testing.T) {
	f := record.Finding{Detail: "amount is 1;2, which cannot be read; mend it 3-4"}
	var list, answer strings.Builder
	must(t, WriteList(&list, []record.Finding{f}, 1))
	must(t, (&gate.Answer{Standing: record.Standing{Findings: []*record.Finding{&f}}}).WriteText(&answer))
	if !strings.Contains(list.String(), f.Detail) || !strings.Contains(answer.String(), f.Detail) {
		t.Errorf("the tables are\n%s%s", &list, &answer)
	}
}
