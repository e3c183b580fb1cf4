package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/rounds"
	"github.com/tieout/tieout/internal/watch/spec"
)

const (
	actor = "watch"
	// lookEvery is how soon an idle duty learns that the books were restored, or that the business day has changed.
	lookEvery = 2 * time.Second
	// bookmarkEvery keeps an idle position, and so a backup's, within what the bus retains.
	bookmarkEvery = time.Hour
	// A commit costs nearly as much for a few findings as for thousands. So each is followed by a rest, in which more gather.
	restRatio   = 20
	longestRest = 2 * time.Second
)

// Duty returns the one that records a watch's findings.
func Duty(w *spec.Watch) board.Duty {
	customs, jobs := CustomsOf(w), JobsOf(w)
	return board.Duty{Name: Name, Run: func(ctx context.Context, b *board.Board) error {
		for {
			r := &recorder{Board: b, jobs: jobs, calendar: customs.Calendar()}
			if err := r.run(ctx, customs); !errors.Is(err, errReplaced) {
				return err
			}
			b.Log.Warn("the books have been replaced or restored, so catching them up")
		}
	}}
}

var errReplaced = errors.New("the books are not as the duty left them")

// recorder is one claim on the duty.
type recorder struct {
	*board.Board
	jobs     Jobs
	calendar *books.Calendar
	rules    *rules
	writer   bus.Writer
	session  books.Session
	series   *books.Series

	held       books.Watch // as the books have it
	mark       Mark
	bookmarked time.Time
	reviewing  *breaks.Cursor // nil once the rules have seen every open break today
}

func (r *recorder) run(ctx context.Context, customs books.Customs) (err error) {
	if r.rules, err = rulesOf(r.Watch, &customs); err != nil {
		return err
	}
	if r.writer, err = r.Bus.Claim(ctx, string(Recorded)); err != nil {
		return err
	}
	defer r.writer.Close()
	opened, err := books.Open(ctx, r.Watch.Books, books.Options{Create: true, Resolver: r.Resolver, MostIdle: mostIdle, Frugal: true})
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }() // whatever was committed is durable already
	if r.session, err = opened.Session(cmp.Or(workspaceOf(r.Watch), books.DefaultWorkspace), actor); err != nil {
		return err
	}
	reader, err := r.resume(ctx, customs)
	if err != nil {
		return err
	}
	defer reader.Close()
	lots := make(chan *lot, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return gather(ctx, reader, lots) })
	group.Go(func() error { return r.follow(ctx, lots) })
	return group.Wait()
}

func (r *recorder) follow(ctx context.Context, lots <-chan *lot) (err error) {
	look := time.NewTicker(lookEvery)
	defer look.Stop()
	always := make(chan struct{})
	close(always)
	taking, rested := lots, (<-chan time.Time)(nil)
	for r.noteDay(); err == nil; {
		var review <-chan struct{}
		if r.reviewing != nil {
			review = always
		}
		select {
		case l := <-taking:
			began := time.Now()
			if err = r.record(ctx, l, lots); len(l.reports) > 0 && !l.isFull() {
				taking, rested = nil, time.After(min(restRatio*time.Since(began), longestRest))
			}
		case <-rested:
			taking = lots
		case <-review:
			err = r.write(ctx, &r.held, func(tx *books.Tx) (err error) {
				r.reviewing, err = breaks.Review(tx, r.series, r.rules, *r.reviewing)
				return err
			})
		case <-look.C:
			err = r.look(ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

// look is for what changes while no finding comes.
func (r *recorder) look(ctx context.Context) error {
	if r.noteDay(); time.Since(r.bookmarked) > min(bookmarkEvery, r.Watch.Retention/4) {
		next := r.held
		next.Position = string(r.mark.Position)
		return r.write(ctx, &next, func(*books.Tx) error { return nil })
	}
	history, _, err := rounds.Footing(r.View)
	if err == nil && (r.mark.Since == 0 || history != r.mark.History) {
		err = r.update(ctx)
	}
	return cmp.Or(err, r.session.Read(ctx, "watch.read", r.check))
}

// noteDay has the rules see the open breaks again on each business day, as a run would.
func (r *recorder) noteDay() {
	if today := books.DayOf(r.calendar.DateAt(time.Now().UnixMicro())); today != r.rules.today {
		if r.rules.today = today; r.rules.any() {
			r.reviewing = new(breaks.Cursor)
		}
	}
}

// record touches the books only if there are findings.
func (r *recorder) record(ctx context.Context, l *lot, more <-chan *lot) error {
	safe, position, reported := l.safe, l.position, r.mark.Reported
	if next := r.held; len(l.reports) > 0 {
		err := r.write(ctx, &next, func(tx *books.Tx) error {
			for n := 1; l != nil; n++ {
				if err := r.enter(tx, l.reports); err != nil {
					return err
				}
				if safe, position, next.Position = max(safe, l.safe), l.position, string(l.position); len(l.reports) > 0 {
					next.Taken = l.reports[len(l.reports)-1].offset + 1
				}
				reported, l = max(reported, l.reported), l.successor(more, n)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	r.mark.Taken, r.mark.Position, r.mark.Checked = r.held.Taken, position, max(r.mark.Checked, safe)
	r.mark.Reported = reported
	return r.update(ctx)
}

// update announces the mark, with what the rounds' notes now add to it.
func (r *recorder) update(ctx context.Context) error {
	if err := r.noteSince(ctx); err != nil {
		return err
	}
	return r.announce(ctx)
}

func (r *recorder) enter(tx *books.Tx, reports []report) error {
	var sightings []breaks.Sighting
	var held []*report
	known := shapes{}
	for i := range reports {
		switch f := &reports[i]; f.Kind {
		case job.Break, job.Violation:
			sightings = append(sightings, known.sighting(f, r.Watch.Title, r.calendar))
		case job.Quarantined:
			held = append(held, f)
		default:
			return fmt.Errorf("the finding at offset %d is of the kind %q, which a later release wrote; upgrade Tieout", f.offset, f.Kind)
		}
	}
	if err := breaks.Report(tx, r.series, r.rules, sightings); err != nil {
		return err
	}
	return quarantine(tx, r.series, r.Watch.Title, held)
}

// write commits some work with the position that follows from it, unless the books have had another writer.
func (r *recorder) write(ctx context.Context, next *books.Watch, do func(*books.Tx) error) error {
	err := r.inTurn(ctx, func(tx *books.Tx) error {
		if err := r.check(tx); err != nil {
			return err
		}
		if err := do(tx); err != nil {
			return err
		}
		return tx.PutWatch(r.series.ID, *next)
	})
	if err == nil {
		r.held, r.bookmarked = *next, time.Now()
	}
	return err
}

func (r *recorder) check(tx *books.Tx) error {
	held, err := tx.Watch(r.series.ID)
	if err != nil || held == r.held && !r.session.Moved() {
		return err
	}
	// Another owner claimed the bus first, so this fails. If it does not, the books themselves have changed.
	return cmp.Or(r.announce(tx.Ctx), errReplaced)
}

func (r *recorder) announce(ctx context.Context) error {
	var batch bus.Batch
	Recorded.Put(&batch, "", &r.mark)
	return r.writer.Commit(ctx, &batch)
}
