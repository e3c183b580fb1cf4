// Package capture publishes one source's changes to its logical tables.
//
// Each commit to the bus holds some changes and the checkpoint that follows from them, so every
// change is published once however a process ends. What is in memory is at all times fit to be
// committed: after a lost connection, the source goes on from there just as it would after a restart.
package capture

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// Options is what the sources of one process share.
type Options struct {
	Capture *spec.Capture
	Bus     bus.Bus
	View    *state.View
	Open    func(context.Context, *spec.Source) (source.Source, error)
	Log     *slog.Logger
	// Chunks has room for as many chunks of snapshots as may be in memory at once.
	Chunks chan struct{}
}

// runner is a claim on one source.
type runner struct {
	Options
	spec   *spec.Source
	tables []*spec.Table
	writer bus.Writer
	wake   chan struct{} // tells the committer that something should not wait

	// The goroutine that follows the log may read these without the lock, except those that the committer sets.
	mu      sync.Mutex
	moved   *sync.Cond // the committer took a batch or finished one, or routes opened
	at      *state.Checkpoint
	holding *state.Holding
	shards  map[source.Name][]*shardState
	listed  bool // the catalogue has been read since the claim
	txn     transaction
	out     outbox
	routes  *state.Routes
	paused  bool
	session *session
	said    string // the last problem in this process's log
}

// Run publishes a source's changes until the context ends or the bus fails. It outlasts the source's own faults.
func Run(ctx context.Context, o Options, s *spec.Source) error {
	writer, err := o.Bus.Claim(ctx, string(state.Checkpoints)+s.Name)
	if err != nil {
		return err
	}
	defer writer.Close()
	o.Log = o.Log.With("source", s.Name)
	r := &runner{Options: o, spec: s, writer: writer, wake: make(chan struct{}, 1)}
	r.moved, r.out.index = sync.NewCond(&r.mu), index.Recorder{Slice: o.Capture.Slice}
	if err := r.resume(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.commitAll(ctx) })
	group.Go(func() error { return r.follow(ctx) })
	return group.Wait()
}

func (r *runner) resume() (err error) {
	if r.at, err = state.Checkpoints.Copy(r.View, r.spec.Name); err != nil {
		return err
	}
	if r.holding, err = state.Holdings.Copy(r.View, r.spec.Name); err != nil {
		return err
	}
	var names []string
	for _, t := range r.Capture.Tables {
		if t.FedBy(r.spec.Name) {
			r.tables, names = append(r.tables, t), append(names, t.Name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if !slices.Contains(r.at.Tables, name) {
			r.at.Joining = rand.Text()
		}
	}
	r.at.Tables, r.at.Waiting = names, ""
	if r.at.Joining != "" {
		r.at.Loading = names
	}
	for _, id := range r.spec.Skip { // the rest of such a message will never come
		delete(r.at.Partial, id)
	}
	for _, p := range r.at.Partial { // the point of a table that the source has left may pass the transaction
		p.Tables = slices.DeleteFunc(p.Tables, func(table string) bool { return !slices.Contains(names, table) })
	}
	return r.resumeShards()
}

// join waits until the keeper of safe points counts the source, and puts its clock above what has been promised.
func (r *runner) join(ctx context.Context) error {
	if r.at.Joining != "" {
		var admission *state.Admission
		err := r.await(ctx, "it is waiting to be admitted, by a process whose file has all its tables", func() (ok bool, err error) {
			admission, err = state.Admissions.Get(r.View, r.spec.Name)
			return admission != nil && admission.Joining == r.at.Joining, err
		})
		if err != nil {
			return err
		}
		r.change(func() { r.at.Joining, r.at.Clock = "", max(r.at.Clock, admission.Floor) })
	}
	// The routes must be at least as new as the admission.
	if err := r.Bus.Sync(ctx); err != nil {
		return err
	}
	return r.flush(ctx)
}

// await waits for other parts of the capture, and says why if that takes time.
func (r *runner) await(ctx context.Context, why string, done func() (bool, error)) error {
	r.change(func() { r.at.Waiting = why })
	defer r.change(func() { r.at.Waiting = "" })
	return r.View.Notes.Await(ctx, done)
}

// A source that has stopped is tried again too, so that it goes on once it has been mended.
const longestPause = 5 * time.Second

var (
	errRetired = errors.New("the source has been retired")
	errResync  = errors.New("the source is to be resynchronised")
)

// follow connects again and again.
func (r *runner) follow(ctx context.Context) error {
	for pause := r.Capture.Heartbeat / 4; ; pause = min(2*pause, longestPause, 10*r.Capture.Heartbeat) {
		if err := r.obeyResync(); err != nil {
			return err
		}
		if !r.at.Retired {
			err := r.connect(ctx)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if errors.Is(err, errResync) || errors.Is(err, errRetired) {
				continue
			}
			if r.at.Problem == "" {
				pause = r.Capture.Heartbeat / 4
			}
			r.report(err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *runner) report(err error) {
	var stop *source.Stop
	stopped := errors.As(err, &stop)
	switch {
	case err.Error() == r.said:
	case stopped:
		r.Log.Error("stopped", "cause", stop.Fault.Problem, "mend", stop.Fault.Mend)
	default:
		r.Log.Warn("interrupted, and trying again", "cause", err)
	}
	r.said = err.Error()
	r.change(func() { r.at.Problem, r.at.Stopped = err.Error(), stopped })
}

// resyncDue returns the order to start afresh, if there is one that has not been obeyed.
func (r *runner) resyncDue() (*state.Order, error) {
	order, err := state.Resyncs.Get(r.View, r.spec.Name)
	if order == nil || order.ID == r.at.Resynced {
		return nil, err
	}
	return order, nil
}

// obeyResync forgets the position. The shards' rows are cleared and read again.
func (r *runner) obeyResync() error {
	order, err := r.resyncDue()
	if order == nil {
		return err
	}
	r.Log.Warn("starting afresh, as ordered")
	r.change(func() {
		if r.at.Retired {
			r.at.Retired, r.at.Joining = false, rand.Text()
		}
		r.at.Resynced, r.at.Position, r.at.Partial, r.at.Loading, r.listed = order.ID, "", nil, r.at.Tables, false
		for s := range r.allShards {
			r.reload(s, state.Snapshot{Hold: true, Clear: true})
			s.Retired, s.Strays = false, 0
		}
		r.out.holding = true
	})
	return nil
}
