package warehouse

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

// heldBytes is how much may wait in memory, and is also the most that is loaded at a time.
const heldBytes = 24 << 20

// pending is what has been read and not yet committed. What memory cannot hold waits in a scratch file, and not in an
// open transaction: that would stay open for as long as a source stalls, and in MySQL could not take a new column.
type pending struct {
	folder string
	limit  int
	// done has, by table, the time through which changes are in the warehouse.
	done map[string]int64
	// position is where to read from again, for all that is still here.
	position bus.Position

	lots    []*lot
	held    int
	file    *disk.File
	end     int64
	schemas map[change.SchemaID]*change.Schema
}

// lot is one delivery.
type lot struct {
	changes []change.Change // nil once it is in the file
	at, end int64
	size    int
	runs    []run
	after   bus.Position
}

// run is changes of one schema and time. A wipe is a run by itself.
type run struct {
	schema *change.Schema
	time   int64
	first  int
	wipe   bool
}

func isWipe(c *change.Change) bool { return c.Op == change.Truncate && len(c.Key) == 0 }

func sizeOf(c *change.Change) int {
	return int(unsafe.Sizeof(*c)) + len(c.Key) + len(c.Before) + len(c.After) + len(c.Origin) + len(c.Namespace) + len(c.Txn) + len(c.Position)
}

func (p *pending) add(b *feed.Batch) {
	l := &lot{changes: b.Changes, after: b.Position}
	for i := range b.Changes {
		c := &b.Changes[i]
		r := run{c.Schema, c.Time, i, isWipe(c)}
		if n := len(l.runs) - 1; n < 0 || r.wipe || l.runs[n].wipe || l.runs[n].schema != r.schema || l.runs[n].time != r.time {
			l.runs, p.schemas[r.schema.ID()] = append(l.runs, r), r.schema
		}
		l.size += sizeOf(c)
	}
	switch {
	case slices.ContainsFunc(l.runs, p.due(math.MaxInt64)):
		p.lots, p.held = append(p.lots, l), p.held+l.size
	case len(p.lots) > 0:
		p.lots[len(p.lots)-1].after = l.after
	default:
		p.position = l.after
	}
}

// due tells the runs that a load through a point takes.
func (p *pending) due(point int64) func(run) bool {
	return func(r run) bool { return p.done[r.schema.Table] < r.time && r.time <= point }
}

func (p *pending) full() bool { return p.held >= p.limit }

// spill moves all that is in memory to the file.
func (p *pending) spill() (err error) {
	if p.file == nil {
		scratch := disk.Disk{Place: "the watch's state folder", Setting: "state:"}
		if err = scratch.MakeFolder(p.folder); err == nil {
			p.file, err = scratch.Scratch(p.folder)
		}
		if err != nil {
			return err
		}
	}
	var packed []byte
	for _, l := range p.lots {
		if l.changes == nil {
			continue
		}
		packed = packed[:0]
		for i := range l.changes {
			start := len(packed)
			packed = l.changes[i].AppendStored(append(packed, 0, 0, 0, 0))
			binary.LittleEndian.PutUint32(packed[start:], uint32(len(packed)-start))
		}
		if err := p.file.Put(packed, p.end); err != nil {
			return err
		}
		l.changes, l.at, l.end = nil, p.end, p.end+int64(len(packed))
		p.end, p.held = l.end, p.held-l.size
	}
	return nil
}

func (p *pending) changesOf(l *lot) (changes []change.Change, err error) {
	if l.changes != nil {
		return l.changes, nil
	}
	packed := make([]byte, l.end-l.at)
	for err = p.file.Get(packed, l.at); err == nil && len(packed) > 0; {
		stored := packed[4:binary.LittleEndian.Uint32(packed)]
		packed = packed[4+len(stored):]
		var id change.SchemaID
		if id, err = change.SchemaOf(stored); err == nil {
			changes = append(changes, change.Change{})
			err = changes[len(changes)-1].Load(stored, p.schemas[id])
		}
	}
	return changes, err
}

// through returns the load that takes every table to a point. What a wipe would remove again is left out of it.
func (p *pending) through(point int64) *sqlcopy.Load {
	load, due := &sqlcopy.Load{Safe: point, Parts: map[string]*sqlcopy.Part{}}, p.due(point)
	load.Position = p.position
	wiped := map[string][]int{} // the lot and the change
	passed := true
	for n, l := range p.lots {
		for _, r := range l.runs {
			if passed = passed && r.time <= point; !due(r) {
				continue
			}
			table := r.schema.Table
			if r.wipe {
				wiped[table] = []int{n, r.first}
			}
			if r.wipe || load.Parts[table] == nil {
				load.Parts[table] = &sqlcopy.Part{Anew: r.wipe}
			}
			load.Parts[table].Add(r.schema)
		}
		if passed {
			load.Position = l.after
		}
	}
	load.Lots = func(yield func([]change.Change, error) bool) {
		var taken []change.Change
		size := 0
		for n, l := range p.lots {
			if !slices.ContainsFunc(l.runs, due) {
				continue
			}
			changes, err := p.changesOf(l)
			if err != nil {
				yield(nil, err)
				return
			}
			for i, r := range l.runs {
				end := len(changes)
				if i+1 < len(l.runs) {
					end = l.runs[i+1].first
				}
				if due(r) && slices.Compare([]int{n, r.first}, wiped[r.schema.Table]) > 0 {
					taken = append(taken, changes[r.first:end]...)
				}
			}
			if size += l.size; size >= p.limit {
				if !yield(taken, nil) {
					return
				}
				taken, size = taken[:0], 0
			}
		}
		yield(taken, nil)
	}
	return load
}

// committed forgets what a load has taken.
func (p *pending) committed(load *sqlcopy.Load) {
	for table := range p.done {
		p.done[table] = load.Safe
	}
	var left []*lot
	spilled := false
	for _, l := range p.lots {
		if slices.ContainsFunc(l.runs, p.due(math.MaxInt64)) {
			left, spilled = append(left, l), spilled || l.changes == nil
			continue
		}
		if len(left) > 0 {
			left[len(left)-1].after = l.after
		}
		if l.changes != nil {
			p.held -= l.size
		}
	}
	if p.lots, p.position = left, load.Position; !spilled {
		p.discardFile()
	}
}

func (p *pending) discardFile() {
	if p.file != nil {
		p.file.Discard()
		p.file, p.end = nil, 0
	}
}
