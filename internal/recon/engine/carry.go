package engine

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/summary"
)

// Carry joins a run to the days before and after it. Here a side's own rows have the orders
// that they would have alone, and the carried ones those that lead up to 0.
type Carry struct {
	Sides [2]CarrySide
	// Watch returns the Watcher of a worker, before any of them starts.
	Watch func() Watcher
	// Holds says that the watchers are to be asked which rows to hold.
	Holds bool
	// Commit, if set, is called when the result is proven and staged. Unless it fails, the result is published.
	// It may call keep once, from any goroutine that it waits for. That shows the watchers every own row, and then
	// lets go of the run's memory. It comes so late because it can then share the cores with a database's one thread.
	Commit func(s *summary.Summary, keep func() error) error
}

// CarrySide is the rows that come to a side already cleaned.
type CarrySide struct {
	// Earlier gives the Carried rows that go ahead of the side's own, and nil at their end.
	Earlier func() (*Earlier, error)
	Carried int64
	// Name names carried row i, from 0, in a message.
	Name func(i int64) string

	// Own, if set for both sides, stands in for their files, and the run writes no folder.
	// It gives blocks in any order, and nil at their end. Places is about their last order.
	Own    func() (rows *row.Cleaned, live []int32, err error)
	Places int64
}

// Earlier are open rows of earlier dates, each with its break, its date and its records.
type Earlier struct {
	Fields column.Batch
	About  [][3]string
}

// Watcher hears what one worker does. It keeps nothing that it is given.
type Watcher interface {
	// Hold returns those of a side's own rows that must stay out of the passes.
	Hold(side int, rows *row.Cleaned, live []int32) (held []int32)
	// Keep may be given the fields as the shelf has packed them, and then not in the rows.
	Keep(side int, rows *row.Cleaned, live []int32, packed [][]byte) error
	// Matched is given the rows of a match, in file order.
	Matched(pass int, orders [2][]int64) error
	Unmatched(side int, breaks *Unmatched) error
}

// Unmatched are some breaks, and why.
type Unmatched struct {
	row.Cleaned
	Reasons, Details, Keys []string
	Held                   bool
}

// Identifying returns the slots of the fields that make up a row's content: those that are read, unless they only say where a record is.
func Identifying(s *plan.Side) (slots []int) {
	for _, source := range s.Sources {
		for _, f := range source.Fields {
			if !tellsPlace(&source, f.Column) {
				slots = append(slots, f.Slot)
			}
		}
	}
	slices.Sort(slots)
	return slices.Compact(slots)
}

func tellsPlace(source *plan.Source, heading string) bool {
	return (heading == "line" || heading == "statement") && builtin.Named(source.Options.Format) != nil
}

// isReplay reports whether the run has no files to read, and none to write.
func (r *run) isReplay() bool { return r.options.Carry != nil && r.options.Carry.Sides[0].Own != nil }
