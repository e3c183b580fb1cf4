package roundstest

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// Crashes writes while processes stop and start, commits fail and steps fail, and then checks all that was published.
func (w *World) Crashes(processes, laps int) {
	var steps atomic.Int32
	start := func() *Process {
		first := w.Mirror("first", Tables...)
		first.Before = func(int, *job.Turn) error {
			if w.Faults.Load() > 0 && steps.Add(1)%199 == 0 {
				return errors.New("a planted fault in a step")
			}
			return nil
		}
		return w.Start(first, w.Mirror("second", "first"))
	}
	var running []*Process
	for range processes {
		running = append(running, start())
	}
	w.Faults.Store(25)
	for lap := range laps {
		for range 3 {
			w.Churn()
		}
		if lap == laps/2 {
			w.Widen("b", 5)
			w.Write("a", 1, 2000) // many rounds' worth, and more than may wait in memory
		}
		// It is stopped in the middle of what there is to do.
		safe, round := w.Safe(Tables...), w.Await(func(*board.Progress) bool { return true }).Round+1+w.Random.Int64N(6)
		w.Await(func(p *board.Progress) bool { return p.Round >= round || p.Checked >= safe })
		i := w.Random.IntN(processes)
		running[i].Stop()
		running[i] = start()
	}
	w.Faults.Store(0)
	if w.Watch.Kafka != nil { // whose logs now have entries that were never committed
		for _, p := range running {
			p.Stop()
		}
		w.Must(os.RemoveAll(w.Watch.State))
		start()
	}
	w.Churn()
	if p := w.CatchUp(); p.Changes != int64(len(w.Written)) || p.Figures["wide/first"]["partitions"] != int64(w.Partitions) {
		w.T.Errorf("seed %d: after %d changes, the progress is %+v", w.seed, len(w.Written), p)
	}
	w.CheckFindings(w.Mirror("first", Tables...))
	w.CheckOutput("first", Tables...)
	w.CheckOutput("second", Tables...)
}

// Handover has a second process take some partitions, and then a third all of them, with no state of its own. It needs Kafka.
func (w *World) Handover() {
	var mu sync.Mutex
	ran := map[int][]int{} // by partition, the processes that have had changes for it
	start := func(process int) *Process {
		m := w.Mirror("first", Tables...)
		m.Before = func(partition int, t *job.Turn) error {
			mu.Lock()
			defer mu.Unlock()
			if len(t.Changes) > 0 && !slices.Contains(ran[partition], process) {
				ran[partition] = append(ran[partition], process)
			}
			return nil
		}
		return w.Start(m)
	}
	shared := func() (shared bool) {
		mu.Lock()
		defer mu.Unlock()
		for _, processes := range ran {
			shared = shared || len(processes) > 1
		}
		return shared
	}
	work := func() {
		for _, table := range Tables {
			w.Write(table, 20, 20)
		}
		w.CatchUp()
	}
	w.Keys = 400
	first := start(1)
	for range 8 {
		work()
	}
	second := start(2)
	for !shared() {
		work()
	}
	work()
	first.Stop()
	second.Stop()
	w.Must(os.RemoveAll(w.Watch.State))
	start(3)
	work()
	w.CheckFindings(w.Mirror("first", Tables...))
	w.CheckOutput("first", Tables...)
}
