// Package rounds reads a watch's tables, cuts their changes into rounds, and commits and publishes what the jobs make of each.
//
// The process that has the first partition leads: it plans each round from what all offer, gathers their outcomes,
// and commits the round on the watch's bus, with a checkpoint. Nothing else counts. After any failure or rebalance
// all begin a new attempt from that checkpoint, and its leader fences the last one.
package rounds

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/kafka"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/group"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/lockstep"
)

// name is that of the rounds' writer, trouble and keys.
const name = "rounds"

// ResetAll, in Options.Reset, names every job.
const ResetAll = "all"

// The pauses between attempts. One that has run for steady is taken to be well.
const (
	shortestPause = 100 * time.Millisecond
	longestPause  = 5 * time.Second
	steady        = 5 * time.Second
)

// Options say what rounds run.
type Options struct {
	Jobs []job.Job
	// Inputs are the schemas of the watch's own. Those of captured tables come from the capture.
	Inputs []*change.Schema
	// Wanted are the outputs to publish.
	Wanted []string
	// Memory is the whole process's budget in bytes.
	Memory int64
	// Guest says that the process has other work, so its collector is left as it is.
	Guest bool
	// Reset names jobs whose state is dropped if their digest has changed. With ResetAll, so is all state that cannot be gone on with.
	Reset []string
	// Lead runs while this process has the first partition, and returns once its context has ended.
	Lead func(ctx context.Context)
}

// budget is a process's memory, of which each use has a part.
type budget int64

func (b budget) heap() int64      { return max(int64(b)*9/16, 128<<20) }
func (b budget) tasks() int64     { return int64(b) * 13 / 64 }
func (b budget) backlog() int64   { return int64(b) / 24 }
func (b budget) round() int64     { return int64(b) / 64 }
func (b budget) cache() int64     { return int64(b) * 3 / 32 } // outside the heap, and with the memtables
func (b budget) memtables() int64 { return int64(b) / 32 }
func (b budget) logSlack() int64  { return int64(b) / 2 } // on the broker, and so a bound on a rebuild

// process is what outlasts attempts.
type process struct {
	*board.Board
	Options
	budget budget
	folder *folder

	jobs    []*lockstep.Bound
	schemas map[string]change.SchemaID // of the captured tables, as the jobs were bound to them
	// lost is the history that this process has found it cannot go on with, or 0.
	lost     uint64
	troubled atomic.Bool
}

// stop is a fault that waiting will not mend.
type stop struct{ error }

// errRegroup ends an attempt that has no fault of its own.
var errRegroup = errors.New("the processes are starting a new attempt")

// Run works until the context ends, and then returns nil. It returns an error only for a fault that waiting will not mend.
func Run(ctx context.Context, b *board.Board, o Options) error {
	p := &process{Board: b, Options: o, budget: budget(o.Memory)}
	if !o.Guest {
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), p.budget.heap())))
	}
	if !o.Guest && os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(200)) // nearly all that a round makes dies with it, and the limit bounds the rest
	}
	if _, err := p.committed(); err != nil {
		return cause(ctx, err)
	}
	var err error
	if p.folder, err = takeFolder(b); err != nil {
		return err
	}
	defer p.folder.release()
	p.troubled.Store(true) // an earlier process may have been
	cluster, shared := b.Bus.(kafka.Cluster)
	if !shared {
		return cause(ctx, p.hold(ctx, nil))
	}
	compression := "snappy" // state is many times the bytes of the changes, and this costs the least
	if p.isPacked() {
		compression = "none"
	}
	return cause(ctx, group.Run(ctx, group.Options{
		Compression: compression, Cluster: cluster, Partitions: b.Watch.Partitions, Instance: p.folder.instance, Trouble: func(err error) { p.trouble(ctx, err) },
	}, p.hold))
}

// isPacked reports whether most of the state is compressed already, as a plan's is.
func (p *process) isPacked() bool {
	return slices.ContainsFunc(p.Jobs, func(j job.Job) bool { return j.Name() == "plan" })
}

func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	if s, ok := errors.AsType[stop](err); ok {
		return s.error
	}
	return err
}

// hold makes one attempt after another, for as long as the process has some partitions. Without Kafka, the term is nil.
func (p *process) hold(ctx context.Context, term *group.Term) error {
	var leading sync.WaitGroup
	defer leading.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	if term != nil {
		p.Log.Info("taking partitions", "partitions", term.Partitions)
	}
	if p.Lead != nil && (term == nil || term.Box() == 0) {
		leading.Go(func() { p.Lead(ctx) })
	}
	for pause := shortestPause; ; {
		began := time.Now()
		err := p.attempt(ctx, term)
		if _, final := errors.AsType[stop](err); final || ctx.Err() != nil {
			return err
		}
		if time.Since(began) > steady {
			pause = shortestPause
		}
		switch {
		case errors.Is(err, errRegroup):
			continue
		case errors.Is(err, bus.ErrFenced):
			pause = max(pause, time.Second) // time enough to hear of a rebalance
		default:
			p.trouble(ctx, err)
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// trouble tells the other parts why rounds cannot go on, or with nil that they can.
func (p *process) trouble(ctx context.Context, err error) {
	if was := p.troubled.Swap(err != nil); was || err != nil {
		p.NoteTrouble(ctx, name, err)
	}
}

func (p *process) resets(job string) bool {
	return slices.Contains(p.Reset, job) || slices.Contains(p.Reset, ResetAll)
}
