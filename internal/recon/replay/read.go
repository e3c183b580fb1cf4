package replay

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/inputs"
	"github.com/tieout/tieout/internal/recon/shelf"
)

// Read reads and cleans plan.Left or plan.Right. A query is run again, and counts as
// changed unless it gives the same rows in the same order. A pipe is refused.
// After an error that is Changed, the other side can still be read.
// The rows that the run carried from its books come first, out of the result's own folder.
func (r *Result) Read(ctx context.Context, index int) (*Side, error) {
	s, err := r.ReadOwn(ctx, index)
	if err == nil && s.Names.Carried > 0 {
		err = s.shelveCarried(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// ReadOwn is Read without the carried rows, whose places in file order it leaves empty.
func (r *Result) ReadOwn(ctx context.Context, index int) (*Side, error) {
	s := &Side{Side: r.Plan.Sides[index], result: r}
	s.Program = clean.Compile(s.Side)
	if recorded := r.Summary.Sides[s.Name]; recorded != nil {
		s.recorded, s.Names.Carried, s.Names.Last = recorded.Inputs, recorded.Carried, recorded.Carried
	}
	if n := s.Names.Carried; n < 0 || n > mostLines {
		return nil, editedAt(r.summaryPlace(), "no run can have carried %d rows", n)
	}
	for slot, t := range s.Program.Types {
		if t.Kind != column.None {
			s.slots = append(s.slots, slot)
		}
	}
	defer context.AfterFunc(ctx, func() { r.Store.Fail(ctx.Err()) })()
	opener := inputs.NewOpener(r.Plan, func() (*disk.File, error) { return r.scratch.Scratch(r.scratch.Place) }, delimited.Tuning{})
	defer func() {
		for _, f := range s.files {
			f.Close()
		}
		opener.Close()
	}()
	if err := s.find(ctx, opener); err != nil {
		return nil, err
	}
	var keys *exchange.Set
	var changes Changed
	for i := range s.files {
		err := opener.Open(ctx, s.files[i], s.Program.MostRows())
		if err == nil {
			if s.shelf == nil {
				keys = s.makeRoom(i)
			}
			err = s.readFile(i, keys)
		}
		if s.files[i].Close(); r.Store.Err() != nil {
			return nil, r.Store.Err()
		}
		if _, known := errors.AsType[Changed](err); err != nil && !known {
			err = s.blame(ctx, i, err)
		}
		if changed, ok := errors.AsType[Changed](err); ok {
			changes = append(changes, changed...)
		} else if err != nil {
			return nil, cmp.Or(changes.err(), err)
		}
	}
	if changes != nil {
		return nil, changes
	}
	if err := cmp.Or(s.merge(keys), s.failure.err); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Side) find(ctx context.Context, opener *inputs.Opener) error {
	var faults fault.List
	s.files, faults = opener.Find(ctx, s.Side)
	s.Names.Several = len(s.files) > 1
	if slices.ContainsFunc(faults, func(e *fault.Error) bool { return !errors.Is(e, fs.ErrNotExist) }) {
		return faults.Err() // files that cannot be reached have not gone
	}
	if changes := s.listChanges(); changes != nil {
		return append(changes, faults...)
	}
	if at := slices.IndexFunc(s.files, (*inputs.File).IsPipe); at >= 0 {
		return refusePipe(s.files[at])
	}
	return faults.Err()
}

const mostLines = 1 << 40

// makeRoom sizes the side's sets, taking its other files to be like file i. Only speed depends on that.
func (s *Side) makeRoom(i int) (keys *exchange.Set) {
	var records int64
	for _, in := range s.recorded {
		records += in.Records
	}
	lines, _ := s.files[i].Table.Estimate()
	const mostLinesEach = 100
	if len(s.files) > 1 {
		lines = int64(len(s.files)) + records*min(max(1, lines/max(1, s.recorded[i].Records)), mostLinesEach)
	}
	lines, records = min(max(lines, records, 1), mostLines)+s.Names.Carried, records+s.Names.Carried
	store := s.result.Store
	blocks := store.NewOrdered(s.Name+" rows", s.result.Partitions(records), lines)
	s.shelf = &shelf.Shelf{Blocks: blocks, Columns: store.NewHeap(), Order: s.Program.Order}
	s.removed = store.NewSet(s.Name+" removed", blocks.Partitions())
	return s.newKeys()
}

// readFile shelves the rows of input i after the first stage of rules.
func (s *Side) readFile(i int, keys *exchange.Set) error {
	f, base := s.files[i], s.Names.Last
	locator, _ := f.Table.(format.Locator)
	s.Names.AddFile(f.Name, base, locator)
	entry := s.Program.Entry(f.Source)
	var records atomic.Int64
	var unreadable firstFailure
	stopped := s.result.Parallel(s.result.Workers(), func(w *Worker, _ int) {
		w.side = s
		for cursor := f.Table.Cursor(); s.result.Store.Err() == nil; {
			block, err := cursor.Next()
			if err != nil {
				unreadable.offer(0, err)
			}
			if block == nil || err != nil {
				return
			}
			for _, bad := range block.Bad {
				order := base + cmp.Or(bad.Number, bad.Err.Line)
				w.remove(&Removed{Order: order, Rejected: true, Column: bad.Heading, Value: bad.Value, Problem: bad.Err.Problem, Record: bad.Text})
			}
			if records.Add(int64(len(block.Bad) + len(block.Lines))); block.Batch.Len > 0 {
				b := &block.Batch
				w.hand.Put(s.shelf, b, w.clean(0, b, w.cleaner.Enter(entry, b, base, block.Lines), keys), s.Program.Stages[0].Writes)
			}
		}
	})
	if err := cmp.Or(stopped, unreadable.err); err != nil {
		return err
	}
	stats := f.Table.Stats()
	s.Inputs, s.Names.Last = append(s.Inputs, f.Describe(stats, records.Load())), base+stats.Lines
	if e := s.contentChange(i, stats.Bytes, stats.Digest); e != nil {
		return Changed{e}
	}
	if stats.Err != nil {
		return stats.Err
	}
	return nil
}
