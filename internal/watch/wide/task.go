package wide

import (
	"context"
	"time"

	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/wide/cache"
	"github.com/tieout/tieout/internal/wire"
)

const steps = 4

// batchRows are evaluated together, unless they reach batchBytes first.
const (
	batchRows  = 512
	batchBytes = 1 << 20
)

// A round's work beyond its own changes is limited to mostRows, so that other jobs are not kept waiting.
const (
	mostRows    = 16_384
	bytesPerRow = 4 << 10
)

// The first byte of a message.
const (
	changed     byte = iota // first step: a row
	truncated               // first step, to all
	invalidated             // first step, to all: a key of a query
	moved                   // second step: what a row gave and gives to a group
	sweeping                // second step, to all: a truncation is not finished
	holding                 // second step, to the first partition: an order's row is here
	summarized              // third step, to all: a group's summary
)

type task struct {
	*design
	partition job.Partition
	state     *state
	// lot and lotBytes bound a round's share of a long task.
	lot, lotBytes int

	notes       notes
	storedNotes []byte
	// dirty has roots to compose, and walks has lists of them.
	dirty, walks queue
	// unsettled says that some partition has yet to finish a truncation.
	unsettled bool
	// unclaimed has the orders of this round whose rows no partition is known to have.
	unclaimed map[string]job.Order
	replayed  map[string]bool

	cache    *cache.Cache
	versions []*versionTable    // by join
	finders  []*database.Finder // by join
	cutters  []*cutter          // by join
	frame    *frame
	buf      []byte

	hasQueries   bool
	refreshAfter time.Time // once a refresh has failed
}

func open(d *design, p job.Partition) (job.Task, error) {
	t := &task{
		design: d, partition: p, state: &state{State: p.State}, frame: newFrame(d.slots),
		lot: int(min(max(p.Memory/bytesPerRow, 2), mostRows)), lotBytes: int(max(p.Memory/8, 1)),
		dirty: queue{kind: dirtyRoots}, walks: queue{kind: walks},
		versions: make([]*versionTable, len(d.joins)), finders: make([]*database.Finder, len(d.joins)),
	}
	if err := t.loadNotes(); err != nil {
		return nil, err
	}
	for _, j := range d.joins {
		if t.cutters = append(t.cutters, newCutter(j)); j.role != root && !j.direct {
			t.versions[j.number] = loadVersions(t.state, j)
		}
		if j.query != nil {
			t.finders[j.number], t.hasQueries = database.NewFinder(p.Resolver, *j.query), true
		}
	}
	var err error
	t.cache, err = cache.Open(cache.Options{
		Prefix: "tieout.cache." + d.watch.Name + "." + d.name + ".", Meaning: d.digest, TTL: d.ttl, Bytes: p.Memory / 4,
		Redis: d.redis, Resolver: p.Resolver, Log: p.Log,
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *task) Close() {
	t.cache.Close()
	for _, f := range t.finders {
		if f != nil {
			f.Close()
		}
	}
}

func (t *task) Step(ctx context.Context, turn *job.Turn) error {
	switch turn.Step {
	case 0:
		t.route(turn)
	case 1:
		t.unsettled = false
		t.apply(turn)
		t.sweep(turn)
		t.obey(turn)
	case 2:
		t.regroup(turn)
	default:
		return t.finish(ctx, turn)
	}
	return nil
}

// finish is the last step.
func (t *task) finish(ctx context.Context, turn *job.Turn) error {
	t.copySummaries(turn)
	t.endUnclaimed(turn)
	if t.notes.Rules != t.rulesDigest {
		t.notes.Rules = t.rulesDigest
		t.walks.add(allRoots, turn.Through)
	}
	if turn.Whole && !t.unsettled {
		t.refresh(ctx, turn)
		if err := t.catchUp(ctx, turn); err != nil {
			return err
		}
	}
	t.dirty.spill(t.state, t.fallBehind)
	t.walks.spill(t.state, t.fallBehind)
	if t.dirty.empty && t.walks.empty && len(t.notes.Sweeps) == 0 {
		t.notes.Behind, t.notes.Since = false, 0
	}
	if t.notes.Behind && turn.Whole {
		turn.Again = true
		turn.Hold(max(t.notes.Since-1, 0), t.Name()+" is working through the rows that a change touched")
	}
	t.restate(turn)
	for _, v := range t.versions {
		if v != nil {
			v.store(t.state)
		}
	}
	t.replayed = nil
	t.frame.reset(0)
	turn.Figures = map[string]int64{"rows": t.notes.Rows, "quarantined": t.notes.Quarantined}
	return t.storeNotes()
}

func (t *task) fallBehind(time int64) {
	if !t.notes.Behind || time < t.notes.Since {
		t.notes.Behind, t.notes.Since = true, time
	}
}

// message lasts until the next call.
func (t *task) message(kind byte, time int64, parts ...string) []byte {
	t.buf = wire.AppendInt(append(t.buf[:0], kind), time)
	for _, part := range parts {
		t.buf = wire.AppendText(t.buf, part)
	}
	return t.buf
}
