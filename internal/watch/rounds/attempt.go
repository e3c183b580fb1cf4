package rounds

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/group"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/lockstep"
	"github.com/tieout/tieout/internal/watch/statelog"
	"github.com/tieout/tieout/internal/watch/store"
)

// The sources of a backlog, under whose names each partition stores its positions.
const (
	fromCapture = "capture"
	fromInputs  = "inputs"
)

// attempt is one process's part in running rounds from a checkpoint, until anything goes wrong.
type attempt struct {
	*process
	term       *group.Term // nil without Kafka
	partitions []int
	post       *post // nil if this process has every partition

	fail    context.CancelCauseFunc
	running sync.WaitGroup
	wakes   chan struct{}

	id, history uint64
	round       int64 // the last that is known to be committed
	crew        lockstep.Crew
	logs        []statelog.Log // by member
	backlog     *backlog.Backlog
	positioned  time.Time
}

// opening is what the leader gives every process to start from.
type opening struct {
	Attempt     uint64
	Checkpoint  *checkpoint
	Setup       setup
	Fingerprint string
	Peers       []peer
}

func (p *process) attempt(outer context.Context, term *group.Term) (err error) {
	a := &attempt{process: p, term: term, wakes: make(chan struct{}, 1)}
	for i := range p.Watch.Partitions {
		if term == nil || slices.Contains(term.Partitions, i) {
			a.partitions = append(a.partitions, i)
		}
	}
	ctx, fail := context.WithCancelCause(outer)
	a.fail = fail
	if len(a.partitions) < p.Watch.Partitions {
		a.post, err = a.openPost(ctx)
	}
	if err == nil && a.partitions[0] == 0 {
		err = a.lead(ctx)
	} else if err == nil {
		err = a.follow(ctx)
	}
	fail(err)
	a.close()
	return a.judgeLoss(outer, context.Cause(ctx))
}

func (a *attempt) wake() {
	select {
	case a.wakes <- struct{}{}:
	default:
	}
}

// open brings the stores to the checkpoint, and starts the tasks and the reading.
func (a *attempt) open(ctx context.Context, o *opening) error {
	a.id, a.history, a.round = o.Attempt, o.Checkpoint.History.ID, o.Checkpoint.Round
	a.crew = lockstep.Crew{Jobs: a.jobs, Partitions: a.Watch.Partitions}
	if a.post != nil {
		a.crew.Exchange = a.post.exchange
	}
	if err := a.openStores(); err != nil {
		return err
	}
	err := a.eachMember(ctx, func(ctx context.Context, i int, m *lockstep.Member) error {
		if err := a.logs[i].Recover(ctx, &o.Checkpoint.History); err != nil {
			return err
		}
		for _, job := range o.Setup.Drop {
			m.Store.Of(job).DeleteRange(nil, nil)
			m.Store.Of(lockstep.CausesOf(job)).DeleteRange(nil, nil)
		}
		return nil
	})
	if err == nil {
		err = a.openBacklog(ctx, o.Checkpoint)
	}
	for _, m := range a.crew.Members {
		if err == nil {
			err = a.openTasks(ctx, m)
		}
	}
	return err
}

func (a *attempt) eachMember(ctx context.Context, do func(ctx context.Context, i int, m *lockstep.Member) error) error {
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(16) // each may hold some MiB of a log
	for i, m := range a.crew.Members {
		all.Go(func() error { return do(ctx, i, m) })
	}
	return all.Wait()
}

func (a *attempt) openStores() error {
	cache := pebble.NewCache(a.budget.cache())
	defer cache.Unref()
	for _, index := range a.partitions {
		dir := a.folder.partition(index)
		options := store.Options(cache, a.budget.memtables()/int64(len(a.partitions)), a.Log)
		options.DisableWAL = a.term != nil // the topic is its log
		if a.isPacked() {
			store.ForPacked(options)
		}
		s, err := store.Open(filepath.Join(dir, "store"), options)
		if err == nil {
			a.crew.Members = append(a.crew.Members, &lockstep.Member{Index: index, Store: s})
			_, err = s.Stamp()
		}
		switch {
		case fault.In(err) != nil:
			return stop{err}
		case pebble.IsCorruptionError(err):
			return stop{&fault.Error{Place: fault.Place{File: dir}, Problem: "the state is damaged: " + err.Error(), Cause: err,
				Mend: "remove this folder; with Kafka it is then rebuilt, and without it the watch needs --reset all"}}
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case a.term == nil:
			a.logs = append(a.logs, &statelog.File{Path: filepath.Join(dir, "last-round"), Partition: index, Store: s})
		default:
			a.logs = append(a.logs, &statelog.Topic{Term: a.term, Attempt: a.id, Partition: index, Store: s, Slack: a.budget.logSlack(), Log: a.Log})
		}
	}
	return nil
}

func (a *attempt) openTasks(ctx context.Context, m *lockstep.Member) error {
	for i, j := range a.jobs {
		task, err := j.Open(ctx, job.Partition{
			Index: m.Index, Count: a.Watch.Partitions, State: m.Store.Of(j.Name()), Memory: a.budget.tasks() / int64(len(a.jobs)*len(a.partitions)),
			Wanted: a.published(j) || a.feeds(i), Resolver: a.Resolver, Log: a.Log.With("job", j.Name()),
		})
		if err != nil {
			return fmt.Errorf("%s: %w", j.Name(), err)
		}
		m.Tasks = append(m.Tasks, task)
	}
	return m.Store.Err()
}

func (a *attempt) openBacklog(ctx context.Context, c *checkpoint) (err error) {
	captured := backlog.Source{Name: fromCapture, Tables: map[string]string{}, Since: bus.Oldest}
	for _, table := range a.captured() {
		captured.Bus, captured.Tables[table] = a.Capture.Bus, table
		if taken := c.Taken[table].Time; taken > 0 {
			captured.Since = taken
		}
	}
	inputs := backlog.Source{Name: fromInputs, Bus: a.Bus, Tables: map[string]string{}, Since: bus.Oldest}
	for _, in := range a.Inputs {
		inputs.Tables[board.InputStream(in.Table)] = in.Table
	}
	sources := slices.DeleteFunc([]backlog.Source{captured, inputs}, func(s backlog.Source) bool { return len(s.Tables) == 0 })
	for i, s := range sources {
		sources[i].Share = &bus.Share{Slots: a.Watch.Partitions, Positions: map[int]bus.Position{}}
		for _, m := range a.crew.Members {
			sources[i].Share.Positions[m.Index] = bus.Position(m.Store.Of(name).Get(positionKey(s.Name)))
			if err := m.Store.Err(); err != nil {
				return err
			}
		}
	}
	a.backlog, err = backlog.Open(ctx, backlog.Options{
		Round: a.budget.round(), Memory: a.budget.backlog(), Scratch: filepath.Join(a.folder.dir, "waiting"), Taken: c.Taken, Wake: a.wake, Log: a.Log,
	}, sources)
	return err
}

func positionKey(source string) []byte { return []byte("position/" + source) }

func (a *attempt) close() {
	a.running.Wait()
	if a.backlog != nil {
		a.backlog.Close()
	}
	for _, m := range a.crew.Members {
		for _, task := range m.Tasks {
			task.Close()
		}
		if err := m.Store.Close(); err != nil {
			a.Log.Warn("a store did not close well", "partition", m.Index, "cause", err)
		}
	}
}
