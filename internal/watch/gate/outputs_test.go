package gate_test

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/quarantine"
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/service"
)

// running is a whole watch, whose inputs are posted to.
type running struct {
	*service.Service
	t    *testing.T
	url  string
	stop func()
}

func run(t *testing.T, dir, text string, reset ...string) *running {
	path := filepath.Join(dir, "draw.yaml")
	must(t, os.WriteFile(path, []byte("listen: 127.0.0.1:0\n"+text), 0o666))
	f, err := service.Load(path, plan.Args{})
	must(t, err)
	s, err := service.Open(t.Context(), f, slog.New(slog.DiscardHandler))
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	urls := make(chan string, 1)
	var work sync.WaitGroup
	work.Go(func() {
		defer close(urls)
		if err := s.Run(ctx, service.Options{Reset: reset, Listening: func(url string) { urls <- url }}); err != nil {
			t.Error(err)
		}
	})
	w := &running{s, t, <-urls, sync.OnceFunc(func() { cancel(); work.Wait(); s.Close() })}
	t.Cleanup(w.stop)
	return w
}

func (w *running) post(input, body string) {
	w.t.Helper()
	response, err := http.Post(w.url+"/events/"+input, "application/json", strings.NewReader(body))
	must(w.t, err)
	if must(w.t, response.Body.Close()); response.StatusCode != http.StatusAccepted {
		w.t.Fatalf("the post gives %s", response.Status)
	}
}

func (w *running) expect(through string, want gate.Verdict) *gate.Answer {
	w.t.Helper()
	a, err := gate.Ask(w.t.Context(), w.Board, through, time.Minute)
	if must(w.t, err); a.Verdict != want {
		w.t.Fatalf("through %s the answer is %+v, want %s", through, a, want)
	}
	return a
}

const twoSides = `window: 300ms
sides:
  shop: {live: {http: true, key: id, lateness: 1ms}, fields: {id: integer, amount: decimal(2)}, amount: amount, time: committed}
  bank: {live: {http: true, key: id, lateness: 1ms}, fields: {id: integer, amount: decimal(2)}, amount: amount, time: committed}
match:
  - {name: by id, where: shop.id = bank.id}
`

func TestAViolationOverMatchesSpoilsTheTimeOfTheirRows(t *testing.T) {
	t.Parallel()
	w := run(t, t.TempDir(), twoSides+"invariants: {small: {rows: matches, check: amount < 100}}\n")
	before := w.expect("now", gate.Clean).Through
	w.post("shop", `{"id": 1, "amount": 500}`)
	w.post("bank", `{"id": 1, "amount": 500}`)
	after := w.expect("now", gate.Broken).Through
	w.expect("now", gate.Broken)
	w.expect(after.Format(time.RFC3339Nano), gate.Broken)
	w.expect(before.Format(time.RFC3339Nano), gate.Clean)
}

func TestWhatAResetPlanLeftStaysUntilAPersonEndsIt(t *testing.T) {
	t.Parallel()
	dir, ruled := t.TempDir(), strings.Replace(twoSides, "time: committed}", "time: committed, clean: [set amount = 1 / amount]}", 1)
	w := run(t, dir, ruled)
	w.expect("now", gate.Clean)
	w.post("shop", `{"id": 1, "amount": 0}`)
	held := w.expect("now", gate.Unknown)
	if w.stop(); held.Quarantined != 1 || held.Findings[0].Subject != "plan" {
		t.Fatalf("the answer is %+v", held)
	}

	w = run(t, dir, ruled+"timezone: Asia/Shanghai\n", "plan")
	w.expect("now", gate.Unknown)
	desk, err := quarantine.Open(t.Context(), w.Board, w.Parts, "ann")
	must(t, err)
	defer desk.Close()
	report, err := desk.Order(t.Context(), record.Request{Act: job.Discard, Note: "a test"}, quarantine.Selection{All: true}, 10*time.Second)
	if must(t, err); report.Count(quarantine.Discarded) != 1 {
		t.Fatalf("the discard gives %+v", report.Results[0])
	}
	w.expect("now", gate.Clean)
	if a := w.expect(held.Through.Format(time.RFC3339Nano), gate.Unknown); a.Reasons[0].Cause != gate.CauseUnseen {
		t.Errorf("before the reset, the answer is %+v", a)
	}
}

func TestAReplayThatNobodyCanJudgeDoesNotPass(t *testing.T) {
	t.Parallel()
	const file = "inputs: {prizes: {http: true, key: id, lateness: 1ms, fields: {id: integer, amount: integer}}}\ninvariants: {pool: {rows: prizes, check: sum(1 / amount) < 9}}\n"
	dir := t.TempDir()
	w := run(t, dir, file)
	w.expect("now", gate.Clean)
	w.post("prizes", `{"id": 1, "amount": 0}`)
	w.expect("now", gate.Unknown)
	w.stop()

	w = run(t, dir, strings.Replace(file, "1 / amount", "2 / amount", 1), "invariant/pool")
	held := w.expect("now", gate.Unknown).Findings[0]
	desk, err := quarantine.Open(t.Context(), w.Board, w.Parts, "ann")
	must(t, err)
	defer desk.Close()
	order := func(act job.Act, id string, want quarantine.Outcome) {
		t.Helper()
		report, err := desk.Order(t.Context(), record.Request{Act: act, Note: "why not"}, quarantine.Selection{IDs: []string{id}}, time.Minute)
		if must(t, err); report.Count(want) != 1 {
			t.Fatalf("%s gives %+v, want %s", act, report.Results[0], want)
		}
	}
	order(job.Replay, held.ID, quarantine.Forgotten)
	w.post("prizes", `{"id": 2, "amount": 0}`)
	known := w.expect("now", gate.Unknown).Findings[1]
	order(job.Replay, known.ID, quarantine.StillHeld)
	order(job.Discard, known.ID, quarantine.Discarded)
	w.expect("now", gate.Unknown)
	order(job.Discard, held.ID, quarantine.Discarded)
	w.expect("now", gate.Clean)
}

func TestAnEditThatNeverRanDoesNotMoveSince(t *testing.T) {
	t.Parallel()
	const file = "inputs: {prizes: {http: true, key: id, lateness: 1ms, fields: {id: integer}}}\ninvariants: {pool: {rows: prizes, check: id < 9}}\n"
	dir := t.TempDir()
	w := run(t, dir, file)
	before := w.expect("now", gate.Clean).Through
	w.stop()

	// Only the books' duty gets to run, as when the rounds refuse the file.
	path := filepath.Join(dir, "draw.yaml")
	must(t, os.WriteFile(path, []byte(strings.Replace(file, "< 9", "< 8", 1)), 0o666))
	f, err := service.Load(path, plan.Args{})
	must(t, err)
	edited, err := service.Open(t.Context(), f, slog.New(slog.DiscardHandler))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var duty sync.WaitGroup
	duty.Go(func() { _ = record.Duty(edited.Watch).Run(ctx, edited.Board) })
	err = edited.Bus.Notes().Await(ctx, func() (bool, error) {
		mark, err := record.Recorded.Copy(edited.View, "")
		return err == nil && mark.Since == 0, err
	})
	cancel()
	duty.Wait()
	edited.Close()
	must(t, err)

	w = run(t, dir, file)
	w.expect("now", gate.Clean)
	w.expect(before.Format(time.RFC3339Nano), gate.Clean)
}
