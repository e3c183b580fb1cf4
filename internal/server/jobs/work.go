package jobs

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

const (
	// lookEvery is how soon a job is noticed that another server took in, or left behind.
	lookEvery = 2 * time.Second
	lease     = time.Minute
	// mostAttempts keeps a job that kills its server from doing so for ever.
	mostAttempts = 2
)

// Work runs jobs until the context ends. Those that it cuts short go back in the queue.
func (r *Runner) Work(ctx context.Context) error {
	var workers sync.WaitGroup
	for range r.options.AtOnce {
		workers.Go(func() { r.repeat(ctx, lookEvery, r.wake, r.takeOne) })
	}
	r.repeat(ctx, time.Hour, nil, r.sweep)
	workers.Wait()
	return nil
}

// repeat outlasts any failure, since the books may only be out of reach for a while.
func (r *Runner) repeat(ctx context.Context, every time.Duration, wake <-chan struct{}, step func(context.Context) (more bool, err error)) {
	for ctx.Err() == nil {
		more, err := step(ctx)
		if err != nil && ctx.Err() == nil {
			r.log.Warn("jobs could not use the books", "error", err)
		}
		if err != nil || !more {
			select {
			case <-ctx.Done():
			case <-wake:
			case <-time.After(every):
			}
		}
	}
}

func (r *Runner) session(workspace string) books.Session {
	return books.Session{Books: r.books, Workspace: workspace, Actor: "server"}
}

// takeOne runs the next job, and reports whether there was one to try for.
func (r *Runner) takeOne(ctx context.Context) (bool, error) {
	next, kind, err := r.next(ctx)
	if err != nil || kind == "" {
		return false, err
	}
	presence, err := r.books.Join(ctx, lease)
	if err != nil {
		return false, err
	}
	defer presence.Leave()
	var j *Job
	err = r.session(next.workspace).Write(ctx, "jobs.claim", func(tx *books.Tx) error {
		if j, err = find(tx, kind, next.id); err != nil {
			return err
		}
		return claim(tx, j, presence.ID)
	})
	if err != nil || j.owner != presence.ID {
		return true, err
	}
	return true, r.attend(ctx, next, j, presence)
}

// next returns a job whose server has gone, or else the oldest in the workspace that has the fewest running.
func (r *Runner) next(ctx context.Context) (chosen key, kind string, err error) {
	type candidate struct {
		key
		kind, owner string
	}
	err = r.session(books.DefaultWorkspace).Read(ctx, "jobs.next", func(tx *books.Tx) error {
		var all []candidate
		err := tx.Each(`SELECT workspace, id, kind, owner FROM jobs WHERE format <= $1 AND (workspace, id) IN (
				SELECT workspace, id FROM jobs WHERE state = 'running' UNION ALL SELECT workspace, min(id) FROM jobs WHERE state = 'queued' GROUP BY workspace
			) ORDER BY state DESC, queued_at`, []any{format}, func(scan books.Scan) error {
			var c candidate
			err := scan(&c.workspace, &c.id, &c.kind, &c.owner)
			all = append(all, c)
			return err
		})
		if err != nil {
			return err
		}
		busy := map[string]int{}
		for _, c := range slices.DeleteFunc(all, func(c candidate) bool { return r.kinds[c.kind].Do == nil }) {
			if c.owner == "" {
				if kind == "" || busy[c.workspace] < busy[chosen.workspace] {
					chosen, kind = c.key, c.kind
				}
			} else if present, err := tx.Present(c.owner); err != nil || !present {
				chosen, kind = c.key, c.kind
				return err
			} else {
				busy[c.workspace]++
			}
		}
		return nil
	})
	return chosen, kind, err
}

// claim makes a job the owner's, unless it is another's or should not start again.
func claim(tx *books.Tx, j *Job, owner string) error {
	if j.State.Ended() {
		return nil
	}
	if j.State == Running {
		if present, err := tx.Present(j.owner); err != nil || present {
			return err
		}
	}
	switch j.owner = ""; {
	case j.CancelledBy != "":
		j.State = Cancelled
	case j.Attempts >= mostAttempts:
		j.State, j.Faults = Failed, fault.List{{
			Problem: "the server died while this ran, and again when it was started once more",
			Mend:    "see the server's log, and whether its machine ran out of memory; then start it again",
		}}
	default:
		j.State, j.owner, j.StartedAt, j.Attempts, j.Stage, j.Percent = Running, owner, tx.Stamp(), j.Attempts+1, "", 0
	}
	return save(tx, j)
}
