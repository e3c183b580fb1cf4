package gate_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/quarantine"
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/service"
)

var must = bookstest.Must

const liveFile = `listen: 127.0.0.1:0
inputs:
  prizes: {http: true, key: id, lateness: 1ms, fields: {id: integer, amount: decimal(2)}}
invariants:
  pool: {rows: prizes, check: sum(amount) <= 100}
`

// The whole watch, with markers through a real input.
func TestNowCoversWhatWasPostedBeforeIt(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "draw.yaml")
	must(t, os.WriteFile(path, []byte(liveFile), 0o666))
	open := func() *service.Service {
		f, err := service.Load(path, plan.Args{})
		must(t, err)
		s, err := service.Open(t.Context(), f, slog.New(slog.DiscardHandler))
		must(t, err)
		t.Cleanup(s.Close)
		return s
	}
	watch, asker, urls := open(), open(), make(chan string, 1)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() {
		defer close(urls)
		if err := watch.Run(ctx, service.Options{Listening: func(url string) { urls <- url }}); err != nil {
			t.Error(err)
		}
	})
	url := <-urls
	post := func(format string, args ...any) {
		response, err := http.Post(url+"/events/prizes", "application/json", strings.NewReader(fmt.Sprintf(format, args...)))
		must(t, err)
		body, _ := io.ReadAll(response.Body)
		if must(t, response.Body.Close()); response.StatusCode != http.StatusAccepted {
			t.Fatalf("the post gives %s: %s", response.Status, body)
		}
	}
	expect := func(want gate.Verdict) *gate.Answer {
		t.Helper()
		a, err := gate.Ask(ctx, asker.Board, "now", time.Minute)
		if must(t, err); a.Verdict != want {
			t.Fatalf("the answer is %+v, want %s", a, want)
		}
		return a
	}
	post(`{"id": 1, "amount": 60}`)
	expect(gate.Clean)
	post(`{"id": 2, "amount": "sixty"}`)
	held := expect(gate.Unknown).Findings[0]

	desk, err := quarantine.Open(ctx, asker.Board, asker.Parts, "ann")
	must(t, err)
	defer desk.Close()
	for _, step := range []struct {
		with []byte
		want quarantine.Outcome
	}{{nil, quarantine.StillHeld}, {[]byte(`{"id": 2, "amount": 60}`), quarantine.Passed}} {
		report, err := desk.Order(ctx, record.Request{Act: job.Replay, With: step.with}, quarantine.Selection{IDs: []string{held.ID}}, time.Minute)
		if must(t, err); report.Count(step.want) != 1 {
			t.Fatalf("the replay gives %+v, want %s", report.Results[0], step.want)
		}
	}
	if a, err := gate.Ask(ctx, asker.Board, held.Time.Format(time.RFC3339Nano), time.Minute); err != nil || a.Violations != 1 {
		t.Fatalf("through the time of the replayed message, the answer is %+v, %v", a, err)
	}
	post(`{"id": 2, "amount": 40}`)
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			if a, err := (gate.Remote{URL: url, Resolver: asker.Resolver, File: asker.Watch}).Ask(ctx, "now", time.Minute); err != nil || a.Verdict != gate.Clean {
				t.Errorf("over HTTP the answer is %+v, %v", a, err)
			}
		})
	}
	callers.Wait()
}
