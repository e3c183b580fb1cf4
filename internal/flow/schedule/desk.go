package schedule

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
)

const (
	// sweepPolls is the polls from one sweep to the next while runs are under way.
	sweepPolls = 5
	// batch bounds the slots, runs or the like that one round deals with, so that none holds up tasks for long.
	batch = 200
)

// desk is a scheduler's work for one workspace. One goroutine has it, apart from what is marked.
type desk struct {
	*scheduler
	session books.Session
	// only is the run that it attends in the foreground, or 0.
	only int64

	// news is the latest pulse, and idleAt the one at which it last had nothing to do. The scheduler shares these four.
	news, idleAt atomic.Int64
	nudged       chan struct{}
	idle         chan<- struct{}

	// Goroutines that are out hand in what they have for the desk as a function, which it calls.
	inbox chan func()
	out   int

	attempts map[attemptKey]*attempt
	// ended, delivered and arrived are for the next round to record.
	ended     []*attempt
	delivered []*alert
	arrived   []arrival

	timetable timetable
	lanes     map[task.Environment]*lane
	// seen is the pulse of the last sweep, and due the time of the next.
	seen        int64
	due, pruned Moment
	// busy says that some task could go on by itself, as the last sweep saw it.
	busy bool
}

func newDesk(s *scheduler, session books.Session, only int64, idle chan<- struct{}) *desk {
	return &desk{
		scheduler: s, session: session, only: only, idle: idle, nudged: make(chan struct{}, 1), inbox: make(chan func(), 64),
		attempts: map[attemptKey]*attempt{}, lanes: map[task.Environment]*lane{task.Production: {}, task.Development: {}},
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// hear gives the desk its workspace's pulse, and reports whether it has nothing to do at that.
func (d *desk) hear(news int64) bool {
	if d.news.Swap(news) != news {
		signal(d.nudged)
	}
	return d.idleAt.Load() == news
}

// send has a goroutine do some work, and the desk then call what that returns.
func (d *desk) send(work func() func()) {
	d.out++
	go func() { d.inbox <- work() }()
}

func (d *desk) take(handed func()) {
	d.out--
	handed()
}

// work returns when ctx has ended, or the presence has.
func (d *desk) work(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer d.close(ctx)
	defer stop()
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-d.nudged:
		case <-timer.C:
		case handed := <-d.inbox:
			d.take(handed)
		}
		for len(d.inbox) > 0 {
			d.take(<-d.inbox)
		}
		switch err := d.step(ctx); {
		case errors.Is(err, books.ErrAbsent):
			return err
		case err != nil && ctx.Err() == nil:
			if failures++; d.only != 0 && failures == 5 {
				return err
			}
			d.Logger.Warn("cannot work on the books", "workspace", d.session.Workspace, "error", err)
			d.due = 1
			timer.Reset(min(time.Duration(failures)*d.Poll, sweepPolls*sweepPolls*d.Poll))
		default:
			failures = 0
			wait := time.Minute + d.Poll // a timer does not follow the clock when that is set
			if next := sooner(d.due, d.timetable.nextLook()); next != 0 {
				wait = min(wait, time.Until(next.Time()))
			}
			timer.Reset(wait)
		}
	}
}

// step makes a round if there is cause for one.
func (d *desk) step(ctx context.Context) error {
	now, news := momentOf(time.Now()), d.news.Load()
	sweep := news != d.seen || d.due != 0 && d.due <= now || len(d.delivered)+len(d.arrived) > 0
	if sweep || len(d.ended) > 0 {
		d.idleAt.Store(0)
		if err := d.round(ctx, sweep); err != nil {
			return err
		}
		d.seen = news
	}
	d.look(ctx, now)
	if d.UntilIdle && !d.busy && d.out == 0 && d.due != 1 && d.timetable.settled() && d.idleAt.Swap(news) != news {
		signal(d.idle)
	}
	return nil
}

// close waits for the attempts to stop, and records them if it still may. Else others will find them lost.
func (d *desk) close(ctx context.Context) {
	for d.out > 0 {
		d.take(<-d.inbox)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), d.Lease)
	defer cancel()
	if len(d.ended)+len(d.delivered) == 0 && d.only == 0 {
		return
	}
	r, err := d.transact(ctx, (*round).leave)
	if err == nil {
		r.announce()
	} else if !errors.Is(err, books.ErrAbsent) {
		d.Logger.Warn("cannot record the last attempts, which will be made again", "workspace", d.session.Workspace, "error", err)
	}
}
