package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/spec"
)

const testPatience = 30 * time.Second

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(testPatience):
		t.Fatal("nothing came")
	}
	return v
}

func load(t *testing.T, text, connections string) *spec.Watch {
	dir := t.TempDir()
	r := &connect.Resolver{Connections: filepath.Join(dir, "connections.yaml")}
	must(t, os.WriteFile(r.Connections, []byte(connections), 0o600))
	w, err := spec.Parse(filepath.Join(dir, "draw.yaml"), []byte(text), plan.Args{Resolver: r})
	must(t, err)
	return w
}

// try sends a test message, and returns what the command would print.
func try(t *testing.T, text, connections string) string {
	trial, err := NewTrial(load(t, text, connections), nil)
	must(t, err)
	var out bytes.Buffer
	if accepted := trial.Send(t.Context(), &out); accepted == strings.Contains(out.String(), "not accepted") {
		t.Errorf("accepted is %v after %s", accepted, &out)
	}
	return out.String()
}

type rig struct {
	*board.Board
	t      *testing.T
	part   board.Part
	rounds bus.Writer
	stop   func()
}

func newRig(t *testing.T, text string) *rig {
	w := load(t, text, "")
	r := &rig{t: t, part: Read(w), stop: func() {}}
	must(t, w.Err())
	var err error
	r.Board, err = board.Open(t.Context(), w.Args.Resolver, w, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { r.stop(); r.Close() })
	must(t, r.Bus.Prepare(t.Context(), board.Findings, 1))
	r.rounds, err = r.Bus.Claim(t.Context(), "rounds")
	must(t, err)
	r.restart()
	return r
}

func (r *rig) restart() {
	r.stop()
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.part.Duties[0].Run(ctx, r.Board); ctx.Err() == nil {
			r.t.Error("the duty ended:", err)
		}
	})
	r.stop = func() { cancel(); running.Wait() }
}

func (r *rig) report(findings ...job.Finding) {
	var batch bus.Batch
	for _, f := range findings {
		board.Report(&batch, 1, &f)
	}
	must(r.t, r.rounds.Commit(r.t.Context(), &batch))
}

func (r *rig) progress(p board.Progress) {
	var batch bus.Batch
	p.Written = time.Now().UnixMicro()
	board.Progressed.Put(&batch, "", &p)
	must(r.t, r.rounds.Commit(r.t.Context(), &batch))
}

// await waits until a channel's stored box is as wanted.
func (r *rig) await(channel string, is func(*box) bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), testPatience)
	defer cancel()
	must(r.t, r.Bus.Notes().Await(ctx, func() (bool, error) {
		b, err := boxes.Copy(r.View, channel)
		return err == nil && is(b), err
	}))
}

func (r *rig) awaitAccepted(channel string, messages int64) {
	r.t.Helper()
	r.await(channel, func(b *box) bool { return b.Sealed == messages && b.Sending == nil })
}

func breaks(from, to int) (all []job.Finding) {
	for i := from; i < to; i++ {
		all = append(all, job.Finding{Kind: job.Break, Subject: "bank", Key: fmt.Sprint("id=", i), Time: 1, Reason: "no_counterpart", Detail: "nothing in shop matches it"})
	}
	return all
}

type request struct {
	*http.Request
	body []byte
	message
}

// receiver is a server on this machine that answers as it is told.
type receiver struct {
	url    string
	got    chan request
	status atomic.Int64
	answer atomic.Value
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{got: make(chan request, 1000)}
	r.status.Store(http.StatusOK)
	r.answer.Store("ok")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, from *http.Request) {
		got := request{Request: from}
		got.body, _ = io.ReadAll(from.Body)
		_ = json.Unmarshal(got.body, &got.message) // only a webhook's is one
		w.WriteHeader(int(r.status.Load()))
		fmt.Fprint(w, r.answer.Load())
		r.got <- got
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}
