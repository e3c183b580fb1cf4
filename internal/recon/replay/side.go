package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/inputs"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/shelf"
	"github.com/tieout/tieout/summary"
)

// Side is a side that has been read and cleaned again. Every record of its inputs
// is in exactly one row, or among those removed. Both can be gone through many times.
//
// A batch has the side's fields by slot, then its Totals, all null, and then the
// columns that Program names: Order, a row's first record; Others, the rest, for
// Worker.Records; and if it HasOptional, Optional, an index of Droppers or null.
type Side struct {
	*plan.Side
	Program *clean.Program
	Names   result.Names
	Inputs  []summary.Input // as they were read now

	result   *Result
	files    []*inputs.File
	recorded []summary.Input
	shelf    *shelf.Shelf
	slots    []int
	removed  *exchange.Set // in the shelf's ranges
	failure  firstFailure
}

// Source returns the entry of from that one of the side's own records came by.
func (s *Side) Source(order int64) *plan.Source { return s.files[s.Names.FileOf(order)].Source }

// Ranges returns how many stretches of file order the side is kept in.
func (s *Side) Ranges() int { return s.shelf.Blocks.Partitions() }

// Range returns the stretch that holds a record.
func (s *Side) Range(order int64) int { return s.shelf.Blocks.Range(order) }

// NewOrdered returns an empty set whose partitions are the side's ranges.
func (s *Side) NewOrdered(name string) *exchange.Ordered { return s.shelf.Blocks.Like(name) }

// Rows visits the cleaned rows of one range in file order, inside a task of
// Parallel. A batch and its text last until the worker's next.
func (s *Side) Rows(w *Worker, p int, visit func(b *column.Batch)) {
	type block struct {
		first  int64
		record string
	}
	var blocks []block
	w.blocks.Open(s.shelf.Blocks.Set, p)
	for records := w.blocks.Next(); records != nil; records = w.blocks.Next() {
		for _, record := range records {
			w.hand.Take(s.shelf, record)
			blocks = append(blocks, block{w.hand.Load(s.Program.Order).Cols[s.Program.Order].Ints[0], strings.Clone(record)})
		}
	}
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(a.first, b.first) })
	for _, b := range blocks {
		visit(w.hand.Pick(w.hand.Take(s.shelf, b.record), s.slots))
	}
}

// Scan visits all the cleaned rows, on all the workers at once.
func (s *Side) Scan(visit func(w *Worker, b *column.Batch)) error {
	return s.result.Parallel(s.Ranges(), func(w *Worker, p int) {
		s.Rows(w, p, func(b *column.Batch) { visit(w, b) })
	})
}

// InOrder visits all the cleaned rows in file order, and all the removed ones, on one worker. Either function may be nil.
func (s *Side) InOrder(rows func(w *Worker, b *column.Batch), removed func(w *Worker, r *Removed)) error {
	return s.result.Parallel(1, func(w *Worker, _ int) {
		for p := 0; p < s.Ranges() && s.result.Store.Err() == nil; p++ {
			if rows != nil {
				s.Rows(w, p, func(b *column.Batch) { rows(w, b) })
			}
			if removed != nil {
				s.Removed(w, p, func(r *Removed) { removed(w, r) })
			}
		}
	})
}
