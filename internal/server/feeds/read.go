package feeds

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	capturing "github.com/tieout/tieout/internal/stream/service"
	capture "github.com/tieout/tieout/internal/stream/status"
	"github.com/tieout/tieout/internal/watch/record"
	watching "github.com/tieout/tieout/internal/watch/service"
	watch "github.com/tieout/tieout/internal/watch/status"
)

const (
	newestKept = 20
	// restRatio keeps the counting of very many findings to a twentieth of the time.
	restRatio = 20
)

type watchReader struct {
	*Feed
	watch *watching.Service
	books *record.Books

	// These are as of the last look at the books.
	due    time.Time
	counts *Open
	newest []*record.Finding
	unread string
}

func (w *watchReader) read(ctx context.Context) (*Report, error) {
	s, err := watch.Read(ctx, w.watch.Board, time.Now())
	if err != nil {
		return nil, err
	}
	if began := time.Now(); began.After(w.due) {
		if w.unread = ""; w.count(ctx) != nil {
			w.counts, w.newest = nil, nil
		}
		w.due = began.Add(min(restRatio*time.Since(began), 30*time.Second))
	}
	r := &Report{Summary: Summary{State: Running, Through: s.Checked, Open: w.counts}, Watch: s, Unread: w.unread, safe: s.Safe, newest: w.newest}
	s.Why = w.Hide(s.Why)
	for i := range s.Tables {
		s.Tables[i].Why = w.Hide(s.Tables[i].Why)
	}
	for i := range s.Troubles {
		t := &s.Troubles[i]
		t.Problem = w.Hide(t.Problem)
		r.State, r.Problem = Troubled, cmp.Or(r.Problem, t.Work+": "+t.Problem)
	}
	if !s.Running && (len(s.Troubles) == 0 || !w.all.options.Run) {
		r.State = Stopped
	}
	if len(s.Tables) > 0 {
		slowest := slices.MinFunc(s.Tables, func(a, b watch.Table) int { return a.Safe.Compare(b.Safe) })
		r.Slowest, r.HeldBy = slowest.Name, slowest.HeldBy
	}
	if c := w.watch.Watch.Capture; c != nil {
		r.Reads = c.Name
	}
	for _, p := range w.watch.Parts {
		for _, j := range p.Jobs {
			if name, is := strings.CutPrefix(j.Name(), "metric/"); is {
				r.Metrics = append(r.Metrics, name)
			}
		}
	}
	return r, nil
}

// count opens the books anew after any failure, since they may have been replaced.
func (w *watchReader) count(ctx context.Context) (err error) {
	defer func() {
		if err != nil {
			w.unread = w.Hide(err.Error())
			w.close()
		}
	}()
	if mark, err := record.Recorded.Get(w.watch.View, ""); mark == nil {
		return err
	}
	if w.books == nil {
		if w.books, err = record.Open(ctx, w.watch.Board, "server"); err != nil {
			return err
		}
	}
	return w.books.Read(ctx, func(tx *record.Tx) error {
		if tx.Behind {
			return record.ErrBehind
		}
		s, err := tx.Through(math.MaxInt64)
		if err == nil {
			w.counts = &Open{s.Breaks, s.Violations, s.Quarantined, tx.Mark.Books == w.all.books.ID()}
			w.newest, err = tx.Newest(newestKept)
		}
		return err
	})
}

func (w *watchReader) close() {
	if w.books != nil {
		w.books.Close()
		w.books = nil
	}
}

func (f *Feed) readCapture(ctx context.Context, service *capturing.Service) (*Report, error) {
	s, err := service.Status(ctx)
	if err != nil {
		return nil, err
	}
	r := &Report{Summary: Summary{State: Running}, Capture: s}
	note := func(name string, state capture.State, problem *string) {
		if *problem = f.Hide(*problem); *problem != "" && (state == capture.Stopped || state == capture.Retrying) {
			r.Problem = cmp.Or(r.Problem, name+": "+*problem)
		}
	}
	for i := range s.Sources {
		note(s.Sources[i].Name, s.Sources[i].State, &s.Sources[i].Problem)
	}
	for i := range s.Sinks {
		note(s.Sinks[i].Name, s.Sinks[i].State, &s.Sinks[i].Problem)
	}
	for i := range s.Tables {
		s.Tables[i].Why = f.Hide(s.Tables[i].Why)
	}
	if len(s.Tables) > 0 {
		slowest := slices.MinFunc(s.Tables, func(a, b capture.Table) int { return a.Safe.Compare(b.Safe) })
		r.Slowest, r.HeldBy, r.Through, r.safe = slowest.Name, slowest.HeldBy, slowest.Safe, slowest.Safe
	}
	switch {
	case !slices.ContainsFunc(s.Sources, func(s capture.Source) bool { return s.State != capture.Idle && s.State != capture.Retired }):
		r.State = Stopped
	case !s.Healthy():
		r.State = Troubled
	}
	return r, nil
}
