package replay

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/recon/shelf"
)

// Worker is one goroutine's tools.
type Worker struct {
	ID int // from 0 to Workers()-1
	// Reader and Sorter are for the caller's own sets. Only Side.Removed uses them meanwhile.
	Reader exchange.Reader
	Sorter *exchange.Sorter
	// Lister lists the records of a merged row; see result.Names.Brief.
	Lister row.Lister

	side    *Side // being cleaned
	blocks  exchange.Reader
	hand    shelf.Hand
	cleaner clean.Cleaner
	eval    expr.Evaluator
	keyer   row.Keyer
	encoder row.Encoder
	rows    []int32
	nulls   []int32
	record  []byte
}

// equip divides the memory among the workers and the store.
func (r *Result) equip(o Options) {
	const mib, page = 1 << 20, 16 << 10
	const workerMemory, workerBuffers = 80 * mib, 24 * mib
	memory := cmp.Or(o.Memory, 1024*mib)
	memory -= min(r.Plan.TableBytes, memory/2) // a run refuses lookups that take more
	workers := min(int64(cmp.Or(o.Workers, runtime.GOMAXPROCS(0))), max(1, memory/workerMemory))
	sorter, partitions := min(max(memory/workers/16, mib), 128*mib), min(max(memory/workers/mib, 128), 512)
	// Each of two sorters may take twice its budget, and a worker may be filling a page of every partition in five sets.
	reserved := workers*(4*sorter+5*partitions*page+workerBuffers) + memory/5
	config := exchange.Config{Memory: max(memory-reserved, memory/8), PageSize: page, Workers: int(workers), Disk: r.scratch, Dir: r.scratch.Place}
	if o.Cramped {
		config.Memory, config.PageSize, sorter, partitions = 1, 128, 300, 3
	}
	r.Store, r.memory, r.partitions, r.cramped = exchange.NewStore(config), memory, int(partitions), o.Cramped
	for id := range config.Workers {
		w := &Worker{ID: id, Sorter: r.Store.NewSorter(int(sorter))}
		w.Lister = row.Lister{Store: r.Store, Sorter: r.Store.NewSorter(int(sorter))}
		w.hand.Worker, w.cleaner.Sink = id, sink{w}
		r.workers = append(r.workers, w)
	}
}

// Workers returns how many workers there are.
func (r *Result) Workers() int { return len(r.workers) }

// Partitions returns how many partitions suit a set of so many records.
func (r *Result) Partitions(records int64) int {
	if r.cramped {
		return r.partitions
	}
	const inCache = 4096
	return int(min(1+max(records, 0)/inCache, int64(r.partitions)))
}

// Parallel runs tasks 0 to n-1 on the workers, and starts them in order. Afterwards all that
// they added to the Store can be read. A task may end them all with Store.Fail.
func (r *Result) Parallel(n int, task func(w *Worker, i int)) error {
	var next atomic.Int64
	var group sync.WaitGroup
	const copies = 48 // of the widest record, which a worker may hold in its buffers
	for _, w := range r.workers[:max(1, min(len(r.workers), int(r.memory/int64(1+copies*r.Store.Widest()))))] {
		group.Go(func() {
			defer func() { // or it would end the process, which may be a server
				if cause := recover(); cause != nil {
					r.Store.Fail(fmt.Errorf("this is a fault in Tieout, so please report it: %v\n%s", cause, debug.Stack()))
				}
			}()
			r.Store.Guard(func() {
				for i := int(next.Add(1) - 1); i < n && r.Store.Err() == nil; i = int(next.Add(1) - 1) {
					task(w, i)
				}
			})
			w.Sorter.Reset()
			w.Lister.Sorter.Reset()
		})
	}
	group.Wait()
	return r.Store.Flush()
}

// Records visits, in file order, the records that a row stands for. One row's must end before the next row's start.
func (w *Worker) Records(order int64, others string, visit func(order int64)) {
	if visit(order); others != "" {
		w.Lister.Each(others, visit)
	}
}

// Both returns a batch as the input of an expression that reads one side, whichever that is.
func Both(b *column.Batch) expr.Input { return expr.Input{b, b} }
