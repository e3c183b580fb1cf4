package engine

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/wire"
	"github.com/tieout/tieout/summary"
)

// eachWorker runs a task on every worker. A failure is left in the store.
func (r *run) eachWorker(task func(w *worker)) {
	var group sync.WaitGroup
	for _, w := range r.workers[:r.budget.workersFor(r.store.Widest())] {
		group.Go(func() {
			defer r.recoverFault()
			r.store.Guard(func() { task(w) })
		})
	}
	group.Wait()
}

// alone is a stage for one worker.
func (r *run) alone(task func(w *worker) error) (err error) {
	r.store.Guard(func() { err = task(r.workers[0]) })
	return cmp.Or(r.store.Flush(), err)
}

// recoverFault ends the run as any other failure would, so that it cleans up.
func (r *run) recoverFault() {
	if cause := recover(); cause != nil {
		r.store.Fail(&fault.Error{
			Problem: fmt.Sprintf("the run met a fault in Tieout, so nothing was published: %v", cause),
			Mend:    "please report it with these lines:\n" + string(debug.Stack()),
		})
	}
}

// eachPartition runs a stage. Partitions are started in order. The stage is the
// given share of what is left of the current phase.
func (r *run) eachPartition(partitions int, share float64, task func(w *worker, p int)) error {
	r.clock.expect(int64(partitions), share)
	var next atomic.Int64
	r.eachWorker(func(w *worker) {
		for r.store.Err() == nil {
			p := int(next.Add(1) - 1)
			if p >= partitions {
				return
			}
			task(w, p)
			r.clock.advance(1)
		}
	})
	for _, w := range r.workers {
		w.sorters[0].Reset()
		w.sorters[1].Reset()
		if r.store.Widest() > wire.WindowBytes {
			w.equip() // lets go of the buffers that wide records stretched
		}
	}
	return r.store.Flush()
}

// clock times a run's phases and reports its progress.
type clock struct {
	started time.Time
	report  func(stage string, done float64)

	mu         sync.Mutex
	phases     []summary.Stage
	phase      string
	phaseStart time.Time
	phaseEnd   float64 // the fraction of the run that is done when this phase is
	done       float64
	stageEnd   float64
	perUnit    float64
	reported   float64
}

// begin starts a phase, which is about the given fraction of the whole run.
func (c *clock) begin(phase string, weight float64) {
	c.endPhase()
	c.phase, c.phaseStart = phase, time.Now()
	c.done, c.phaseEnd = c.phaseEnd, min(1, c.phaseEnd+weight)
	c.tell()
}

func (c *clock) endPhase() {
	if c.phase != "" {
		c.phases = append(c.phases, summary.Stage{Name: c.phase, Seconds: seconds(c.phaseStart)})
	}
	c.phase = ""
}

func seconds(since time.Time) float64 { return float64(time.Since(since).Milliseconds()) / 1000 }

func (c *clock) expect(units int64, share float64) {
	span := (c.phaseEnd - c.done) * share
	c.stageEnd, c.perUnit = c.done+span, span/float64(max(units, 1))
}

func (c *clock) advance(units int) {
	if c.report == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done = min(c.stageEnd, c.done+float64(units)*c.perUnit); c.done-c.reported >= 0.001 {
		c.tell()
	}
}

func (c *clock) finish() {
	c.phase, c.done = "done", 1
	c.tell()
}

func (c *clock) tell() {
	if c.reported = c.done; c.report != nil {
		c.report(c.phase, c.done)
	}
}
