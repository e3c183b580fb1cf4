// Package recordtest is a watch whose duty records in real books, and whose rounds are played by a test.
package recordtest

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Must ends the test at an error.
var Must = bookstest.Must

// At is so many seconds after 10:00 on 2026-11-30, in UTC.
func At(seconds int64) int64 {
	return time.Date(2026, 11, 30, 10, 0, 0, 0, time.UTC).UnixMicro() + seconds*1_000_000
}

// Rig is one watch, called draw.
type Rig struct {
	t testing.TB
	*board.Board
	// Progress is what the next Publish says, apart from its times.
	Progress board.Progress

	dir    string
	rounds bus.Writer
}

// New takes the rest of the file. The duty is not started.
func New(t testing.TB, text string) *Rig {
	t.Helper()
	r := &Rig{t: t, dir: t.TempDir()}
	r.Board = r.Process(bookstest.Where(t), text)
	Must(t, r.Bus.Prepare(t.Context(), board.Findings, 1))
	var err error
	r.rounds, err = r.Bus.Claim(t.Context(), "rounds")
	Must(t, err)
	t.Cleanup(r.rounds.Close)
	return r
}

// Process opens the watch's bus as another process would, perhaps with other books or another file.
func (r *Rig) Process(where, text string) *board.Board {
	r.t.Helper()
	resolver := new(connect.Resolver)
	w, err := spec.Parse(filepath.Join(r.dir, "draw.yaml"), fmt.Appendf(nil, "books: %q\n%s", where, text), plan.Args{Resolver: resolver})
	Must(r.t, err)
	Must(r.t, w.Err())
	b, err := board.Open(r.t.Context(), resolver, w, slog.New(slog.DiscardHandler))
	Must(r.t, err)
	r.t.Cleanup(b.Close)
	return b
}

// Start runs the duty in a process. Stop ends it, and returns its error if it had ended by itself.
func (r *Rig) Start(b *board.Board) (stop func() error) {
	r.t.Helper()
	Must(r.t, r.create(b.Watch.Books)) // so that books in PostgreSQL keep no files in the user's home
	ctx, cancel := context.WithCancel(context.Background())
	duty, done := record.Duty(b.Watch), make(chan error, 1)
	go func() { done <- duty.Run(ctx, b) }()
	stop = sync.OnceValue(func() error {
		select {
		case err := <-done:
			cancel()
			return err
		default:
			cancel()
			<-done //nolint:errcheck // it tells only of the cancelling
			return nil
		}
	})
	r.t.Cleanup(func() { _ = stop() })
	return stop
}

func (r *Rig) create(where string) error {
	opened, err := books.Open(r.t.Context(), where, books.Options{})
	if err != nil {
		opened, err = books.Open(r.t.Context(), where, books.Options{Create: true, Files: r.t.TempDir()})
	}
	if err != nil {
		return err
	}
	return opened.Close()
}

// Publish commits a round that has checked through a time.
func (r *Rig) Publish(checked int64, findings ...job.Finding) {
	r.t.Helper()
	batch := bus.Batch{Safe: map[string]int64{board.Findings: checked}}
	for _, f := range findings {
		board.Report(&batch, checked, &f)
	}
	if checked > r.Progress.Checked {
		r.Progress.Reported = 0
	} else if board.CloseRound(&batch) {
		r.Progress.Reported = checked
	}
	r.Progress.Through, r.Progress.Checked, r.Progress.Written = max(r.Progress.Through, checked), checked, time.Now().UnixMicro()
	board.Progressed.Put(&batch, "", &r.Progress)
	Must(r.t, r.rounds.Commit(r.t.Context(), &batch))
	Must(r.t, r.Bus.Sync(r.t.Context()))
}

// Record is Publish, and then waits for the duty. The time must be later than the last.
func (r *Rig) Record(checked int64, findings ...job.Finding) {
	r.t.Helper()
	r.Publish(checked, findings...)
	ctx, cancel := context.WithTimeout(r.t.Context(), 10*time.Minute)
	defer cancel()
	Must(r.t, r.Bus.Notes().Await(ctx, func() (bool, error) {
		mark, err := record.Recorded.Copy(r.View, "")
		return err == nil && mark.Checked >= checked, err
	}))
}

// Books returns a session of ann's.
func (r *Rig) Books() books.Session { return bookstest.Open(r.t, r.Watch.Books, books.Options{}) }

// WriteOff has two people write off a break.
func (r *Rig) WriteOff(id string) {
	r.t.Helper()
	ann, sel := r.Books(), breaks.Selection{IDs: []string{id}}
	_, err := breaks.WriteOff(r.t.Context(), ann, sel, "known")
	Must(r.t, err)
	_, err = breaks.Approve(r.t.Context(), bookstest.As(ann, "bob"), sel, "")
	Must(r.t, err)
}

// States returns the state of each recorded finding, by its key.
func (r *Rig) States(b *board.Board) map[string]string {
	r.t.Helper()
	states := map[string]string{}
	Must(r.t, record.Each(r.t.Context(), b, func(f *record.Finding) error {
		if states[f.Key] != "" {
			r.t.Errorf("%s is recorded twice", f.Key)
		}
		states[f.Key] = f.State
		return nil
	}))
	return states
}

// Audit checks the books against their log, and returns its length.
func (r *Rig) Audit() int64 {
	r.t.Helper()
	verdict, err := audit.Verify(r.t.Context(), r.Books(), audit.Options{Memory: 32 << 20})
	if Must(r.t, err); !verdict.Verified {
		r.t.Errorf("the audit fails: %+v", verdict.Findings)
	}
	return verdict.Entries
}

// Break is a finding of the side bank.
func Break(key string, at int64) job.Finding {
	return job.Finding{Kind: job.Break, Subject: "bank", Key: key, Time: at, Reason: "no_counterpart", Amount: "20.00", Currency: "EUR"}
}

// Unreadable is a message of the input bank.
func Unreadable(key string, at int64) job.Finding {
	return job.Finding{Kind: job.Quarantined, Subject: "input/bank", Key: key, Time: at, Reason: "unreadable", Raw: []byte("{\x00\xff" + key)}
}

// Ended is the end of a finding.
func Ended(f job.Finding, at int64) job.Finding {
	return job.Finding{Kind: f.Kind, Subject: f.Subject, Key: f.Key, Ended: true, Time: at}
}
