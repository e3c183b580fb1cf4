// Package intaketest runs a watch's inputs alone, and shows what they publish.
package intaketest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/intake"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/spec"
)

const patience = 40 * time.Second

// Rig has a file with one input. It fails the test if a change comes at or below a safe point, or its time falls for a key.
type Rig struct {
	*board.Board
	T    *testing.T
	Dir  string
	Name string
	// What has been read from the bus so far. Open has the findings that have not ended, by key.
	Changes []change.Change
	Open    map[string]job.Finding
	Reports int
	Last    job.Finding
	Safe    int64

	part   board.Part
	reader bus.Reader
	last   map[string]int64
	stop   func()
}

// New reads a watch's file, and starts nothing.
func New(t *testing.T, text string) *Rig {
	t.Helper()
	r := &Rig{T: t, Dir: t.TempDir(), Open: map[string]job.Finding{}, last: map[string]int64{}, stop: func() {}}
	w, err := spec.Parse(filepath.Join(r.Dir, "w.yaml"), []byte(text), plan.Args{})
	r.Must(err)
	r.part, r.Name = intake.Read(w), w.Inputs[0].Name
	r.Must(w.Err())
	r.Board, err = board.Open(t.Context(), new(connect.Resolver), w, slog.New(slog.DiscardHandler))
	r.Must(err)
	t.Cleanup(func() { r.Stop(); r.Close() })
	streams := []string{board.InputStream(r.Name), board.Findings}
	for _, stream := range streams {
		r.Must(r.Bus.Prepare(t.Context(), stream, 1))
	}
	r.reader, err = r.Bus.Read(t.Context(), bus.Start{Streams: streams})
	r.Must(err)
	return r
}

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	if r.T.Helper(); err != nil {
		r.T.Fatal(err)
	}
}

// Schema is the input's.
func (r *Rig) Schema() *change.Schema { return r.part.Inputs[0] }

// Start runs the duty afresh, and stops the last run wherever that has got to.
func (r *Rig) Start() *Rig {
	r.Stop()
	ctx, cancel := context.WithCancel(r.T.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.part.Duties[0].Run(ctx, r.Board); ctx.Err() == nil {
			r.T.Error("the duty ended:", err)
		}
	})
	r.stop = func() { cancel(); running.Wait() }
	return r
}

// Stop ends the duty, which saves nothing on its way out.
func (r *Rig) Stop() { r.stop() }

// Listen serves the routes as one more process would, and returns the URL for posts.
func (r *Rig) Listen() string {
	mux := http.NewServeMux()
	wait, err := r.part.Serve(r.T.Context(), r.Board, mux)
	r.Must(err)
	server := httptest.NewServer(mux)
	r.T.Cleanup(func() { server.Close(); wait() })
	return server.URL + "/events/" + r.Name
}

// Append adds to a file in the rig's folder.
func (r *Rig) Append(name, text string) {
	f, err := os.OpenFile(filepath.Join(r.Dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	r.Must(err)
	_, err = f.WriteString(text)
	r.Must(errors.Join(err, f.Close()))
}

// Until reads what is published until something holds.
func (r *Rig) Until(what string, holds func() bool) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), patience)
	defer cancel()
	for !holds() {
		d, err := r.reader.Next(ctx)
		if err != nil {
			r.T.Fatalf("waiting for %s: %v\nchanges: %.2000s\nfindings: %.2000s\nsafe: %d", what, err, r.Rows(), fmt.Sprint(r.Open), r.Safe)
		}
		for _, record := range d.Records {
			r.take(record)
		}
		r.Safe = max(r.Safe, d.Safe[board.InputStream(r.Name)])
	}
}

func (r *Rig) take(record bus.Record) {
	if record.Stream == board.Findings {
		f, err := board.ReadReport(record)
		r.Must(err)
		if r.Open[f.Key], r.Last, r.Reports = f, f, r.Reports+1; f.Ended {
			delete(r.Open, f.Key)
		}
		return
	}
	var c change.Change
	r.Must(c.Load(record.Value, r.Schema()))
	if c.Time <= r.Safe || c.Time < r.last[string(c.Key)] {
		r.T.Errorf("%s is timed %d, with the safe point at %d and its key at %d", c.Position, c.Time, r.Safe, r.last[string(c.Key)])
	}
	r.Changes, r.last[string(c.Key)] = append(r.Changes, c), c.Time
}

// Rows spells the changes, one to a line.
func (r *Rig) Rows() string {
	var b strings.Builder
	for _, c := range r.Changes {
		b.WriteString(c.Op.String())
		for _, cell := range slices.Concat(c.Before, c.After).Cells(nil) {
			if cell == nil {
				cell = change.Cell("-")
			}
			b.WriteString(" " + string(cell))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// Expect waits for as many changes as there are lines, and compares them all.
func (r *Rig) Expect(lines ...string) {
	r.T.Helper()
	r.Until(fmt.Sprint(len(lines), " changes"), func() bool { return len(r.Changes) >= len(lines) })
	if got, want := strings.TrimSpace(r.Rows()), strings.Join(lines, "\n"); got != want {
		r.T.Fatalf("got\n%.3000s\nwant\n%.3000s", got, want)
	}
}

// ExpectOpen waits until these findings are open, and no others.
func (r *Rig) ExpectOpen(keys ...string) {
	r.T.Helper()
	slices.Sort(keys)
	r.Until(fmt.Sprint("the findings ", keys), func() bool { return slices.Equal(slices.Sorted(maps.Keys(r.Open)), keys) })
}

// Settle passes a marker, and reads until the safe point covers it.
func (r *Rig) Settle() {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), patience)
	defer cancel()
	now, err := intake.Now(ctx, r.Board)
	r.Must(err)
	r.Until("the marker's time", func() bool { return r.Safe >= now })
}

// ExpectWhy waits until the input gives some words as the reason for its wait.
func (r *Rig) ExpectWhy(words string) {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), patience)
	defer cancel()
	var table *board.Table
	if err := r.Bus.Notes().Await(ctx, func() (_ bool, err error) {
		table, err = board.Tables.Copy(r.View, r.Name)
		return err == nil && strings.Contains(table.Why, words), err
	}); err != nil {
		r.T.Fatalf("waiting for the reason %q: %v; the note is %+v", words, err, table)
	}
}

// Stored returns the safe point that has been committed.
func (r *Rig) Stored() int64 {
	r.Must(r.Bus.Sync(r.T.Context()))
	at, err := storedPoint.Copy(r.View, r.Name)
	r.Must(err)
	return at.Safe
}

const storedPoint state.Note[struct{ Safe int64 }] = "input/"

// AwaitNote waits until the input's checkpoint has some text.
func (r *Rig) AwaitNote(text string) {
	ctx, cancel := context.WithTimeout(r.T.Context(), patience)
	defer cancel()
	r.Must(r.Bus.Notes().Await(ctx, func() (bool, error) {
		return strings.Contains(string(r.Bus.Notes().Get(string(storedPoint)+r.Name)), text), nil
	}))
}
