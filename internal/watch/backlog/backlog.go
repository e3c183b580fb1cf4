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
	ready      []entry
	readyBytes int64
	damaged    []job.Finding
	// changes are those of the last lot, and pointers lead to them.
	changes  []change.Change
	pointers []*change.Change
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
		o.First = new(b.ready[0].mark())
	}
	if b.readyBytes >= b.options.Round {
		o.Reach = new(b.ready[len(b.ready)-1].mark())
	}
	return o, b.err
}

func (b *Backlog) fill() (err error) {
	defer b.room.Broadcast()
	for safe := b.safe(); err == nil && len(b.runs) > 0; {
		e := b.runs.first()
		// No mark can part changes that have the same place.
		if e.time > safe || b.readyBytes >= b.options.Round && e.mark() != b.ready[len(b.ready)-1].mark() {
			break
		}
		b.ready, b.readyBytes = append(b.ready, *e), b.readyBytes+e.roundSize()
		if r := b.pop(); r != nil && r.spilled {
			err = b.unspill()
		}
	}
	return err
}

// pop passes the earliest change, and returns its run if that has ended.
func (b *Backlog) pop() *run {
	r := b.runs[0]
	if r.entries = r.entries[1:]; len(r.entries) > 0 {
		heap.Fix(&b.runs, 0)
		return nil
	}
	heap.Pop(&b.runs)
	b.held -= r.bytes
	return r
}

func (b *Backlog) push(r *run) {
	if len(r.entries) > 0 {
		heap.Push(&b.runs, r)
		b.held += r.bytes
	}
}

// Lot is a process's part of a round.
type Lot struct {
	// Changes last until the next lot is taken.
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
	n := sort.Search(len(b.ready), func(i int) bool { return !cut.covers(b.ready[i].mark()) })
	lot := Lot{Changes: b.unpack(b.ready[:n]), Damaged: b.damaged, Positions: map[string]bus.Position{}}
	for i := range n {
		b.readyBytes -= b.ready[i].roundSize()
	}
	b.ready = slices.Delete(b.ready, 0, n)
	b.held, b.damaged = b.held-int64(len(b.damaged))*damageBytes, nil
	b.gaps = slices.DeleteFunc(b.gaps, func(g Gap) bool { return g.To <= cut.Newest() })
	for _, s := range b.sources {
		lot.Positions[s.name] = s.pass(cut)
	}
	b.room.Broadcast()
	return lot
}

func (b *Backlog) unpack(entries []entry) []*change.Change {
	n := len(entries)
	if n > cap(b.changes) {
		b.changes, b.pointers = make([]change.Change, n+n/8), make([]*change.Change, n+n/8)
		for i := range b.changes {
			b.pointers[i] = &b.changes[i]
		}
	}
	clear(b.changes[min(n, len(b.changes)):])
	b.changes = b.changes[:n]
	for i := range entries {
		b.changes[i].Reload(entries[i].stored, entries[i].schema)
	}
	return b.pointers[:n:n]
}
