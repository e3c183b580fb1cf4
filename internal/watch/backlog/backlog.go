// Package backlog reads a process's share of a watch's tables, and holds the changes, in order, until rounds take them.
//
// Nothing here is durable. It gives positions from which all that has not been taken can be read again, and
// after a restart it passes over what had been. Once memory is full, only what holds the safe point back is
// read on, into a scratch store, and the rest waits on its bus.
package backlog

import (
	"container/heap"
	"context"
	"log/slog"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
)

// Options are all needed.
type Options struct {
	// Round is the bytes of changes that one may take, and Memory those that may wait.
	Round, Memory int64
	// Scratch is a folder of its own.
	Scratch string
	// Taken has, by table, how far rounds had got.
	Taken map[string]Mark
	// Wake is called when there may be a new offer.
	Wake func()
	Log  *slog.Logger
}

// Backlog is safe for concurrent use.
type Backlog struct {
	options Options
	end     context.CancelFunc
	reading sync.WaitGroup

	mu      sync.Mutex
	room    sync.Cond
	err     error
	sources []*source
	tables  map[string]*table
	gaps    []Gap
	runs    runs
	held    int64 // bytes
	spill   spill
	// ready is the earliest changes, all of them safe, and at most a round's worth.
	ready      []*change.Change
	readyBytes int64
	damaged    []job.Finding
}

// Open starts to read.
func Open(ctx context.Context, o Options, sources []Source) (*Backlog, error) {
	b := &Backlog{options: o, tables: map[string]*table{}, spill: spill{dir: o.Scratch, log: o.Log}}
	b.room.L = &b.mu
	ctx, b.end = context.WithCancel(ctx)
	err := b.spill.remove()
	for _, from := range sources {
		if err == nil {
			err = b.open(ctx, from)
		}
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	context.AfterFunc(ctx, func() { b.fail(context.Canceled) })
	for _, s := range b.sources {
		b.reading.Go(func() { b.fail(b.read(ctx, s)) })
	}
	return b, nil
}

// Close drops all that waits.
func (b *Backlog) Close() {
	b.end()
	b.reading.Wait()
	for _, s := range b.sources {
		s.feed.Close()
	}
	_ = b.spill.remove() // the next Open tries again
}

func (b *Backlog) fail(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = err
	}
	b.room.Broadcast()
	b.options.Wake()
}

// safe is the least of the tables' safe points.
func (b *Backlog) safe() int64 {
	safe := int64(math.MaxInt64)
	for _, t := range b.tables {
		safe = min(safe, t.safe)
	}
	return safe
}

// Offer says what the next round could take. It stays true until Take.
func (b *Backlog) Offer() (*Offer, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err == nil {
		b.err = b.fill()
	}
	o := &Offer{Safe: map[string]int64{}, Gaps: slices.Clone(b.gaps), Damaged: len(b.damaged) > 0}
	for name, t := range b.tables {
		o.Safe[name] = t.safe
	}
	if len(b.ready) > 0 {
		o.First = markOf(b.ready[0])
	}
	if b.readyBytes >= b.options.Round {
		o.Reach = markOf(b.ready[len(b.ready)-1])
	}
	return o, b.err
}

func (b *Backlog) fill() (err error) {
	defer b.room.Broadcast()
	for safe := b.safe(); err == nil && len(b.runs) > 0; {
		c := b.runs[0].changes[0]
		// No mark can part changes that have the same place.
		if c.Time > safe || b.readyBytes >= b.options.Round && job.Compare(c, b.ready[len(b.ready)-1]) != 0 {
			break
		}
		b.ready, b.readyBytes = append(b.ready, c), b.readyBytes+sizeOf(c)
		if r := b.pop(); r != nil && r.spilled {
			err = b.unspill()
		}
	}
	return err
}

// pop passes the earliest change, and returns its run if that has ended.
func (b *Backlog) pop() *run {
	r := b.runs[0]
	if r.changes = r.changes[1:]; len(r.changes) > 0 {
		heap.Fix(&b.runs, 0)
		return nil
	}
	heap.Pop(&b.runs)
	b.held -= r.bytes
	return r
}

func (b *Backlog) push(r *run) {
	if len(r.changes) > 0 {
		heap.Push(&b.runs, r)
		b.held += r.bytes
	}
}

// Lot is a process's part of a round.
type Lot struct {
	Changes []*change.Change
	// Damaged are records that are no changes. After a restart, some may come again.
	Damaged []job.Finding
	// Positions are by source, and hold once the round is committed.
	Positions map[string]bus.Position
}

// Take removes the changes up to a cut that was chosen with the last offer, or one before it. The zero cut takes none.
func (b *Backlog) Take(cut Cut) Lot {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := sort.Search(len(b.ready), func(i int) bool { return !cut.covers(b.ready[i]) })
	lot := Lot{Changes: b.ready[:n:n], Damaged: b.damaged, Positions: map[string]bus.Position{}}
	if n > 0 {
		b.ready, b.readyBytes = append(make([]*change.Change, 0, len(b.ready)), b.ready[n:]...), 0
		for _, c := range b.ready {
			b.readyBytes += sizeOf(c)
		}
	}
	b.held, b.damaged = b.held-int64(len(b.damaged))*damageBytes, nil
	b.gaps = slices.DeleteFunc(b.gaps, func(g Gap) bool { return g.To <= cut.Newest() })
	for _, s := range b.sources {
		lot.Positions[s.name] = s.pass(cut)
	}
	b.room.Broadcast()
	return lot
}

// run is some changes in order. They share their memory, so it counts until the last has gone.
type run struct {
	changes []*change.Change
	bytes   int64
	spilled bool // more may follow it in the scratch store
}

// changeBytes is a change and the pointers to it, with its head as a bus has it.
const changeBytes = 256

func sizeOf(c *change.Change) int64 {
	return int64(changeBytes + len(c.Origin) + len(c.Namespace) + len(c.Txn) + len(c.Position) + 2*len(c.Key) + len(c.Before) + len(c.After))
}

// runs is a heap, by first change.
type runs []*run

func (r runs) Len() int           { return len(r) }
func (r runs) Less(i, j int) bool { return compare(r[i].changes[0], r[j].changes[0]) < 0 }
func (r runs) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *runs) Push(x any)        { *r = append(*r, x.(*run)) }

func (r *runs) Pop() any {
	*r = slices.Delete(*r, len(*r)-1, len(*r))
	return nil
}
