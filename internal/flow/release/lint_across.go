package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// lint returns all the findings, with those that need production.
func (c *candidate) lint(tx *books.Tx, f *spec.Flow) ([]task.Lint, error) {
	l := append(lintAlone(f), c.losses()...)
	l.partitionFilters(c.after, f)
	capacity, err := workspace.CapacityOf(tx, task.Production)
	if f.Parallel > capacity.Slots {
		l.add("over_capacity", placeOf(f), "lower parallel:, or have the capacity raised", "parallel is %d, but the workspace works on %d tasks at once", f.Parallel, capacity.Slots)
	}
	return l.sorted(), err
}

// losses finds what the flow gives others now, and would no more.
func (c *candidate) losses() (l lints) {
	for _, t := range c.before.Tasks(c.flow) {
		for _, was := range t.Footprint.Writes {
			readers := slices.DeleteFunc(slices.Clone(c.after.Readers(was.Thing)), func(r *lineage.Task) bool { return r.Flow == c.flow })
			writers := c.after.Writers(was.Thing)
			if writers == nil && len(readers) > 0 {
				l.add("stranded_reader", fault.Place{}, "see that another flow takes it over", "no flow would write %s, which is read by %s", was.Thing, figures.Few(readers))
			}
			for _, writer := range writers {
				for _, now := range writer.Footprint.Writes {
					if now.Thing == was.Thing && writer.Flow == c.flow {
						c.compareWrites(&l, was, now, cmp.Or(now.At, writer.At), readers)
					}
				}
			}
		}
	}
	return l
}

func (c *candidate) compareWrites(l *lints, was, now task.Use, at fault.Place, readers []*lineage.Task) {
	if before, after := howWritten(was), howWritten(now); before != after {
		l.add("partition_change", at, "check what becomes of the rows that it has", "%s is written %s, and would be written %s", now.Thing, before, after)
	}
	had, _ := c.before.Columns(was.Thing)
	has, complete := c.after.Columns(now.Thing)
	for _, column := range had {
		if !complete || slices.Contains(has, column) || sharesName(now.Partition, []string{column}) {
			continue
		}
		if users := slices.DeleteFunc(slices.Clone(readers), func(r *lineage.Task) bool { return !r.MayRead(was.Thing, column) }); len(users) > 0 {
			l.add("dropped_column", at, "keep it, or change those first", "%s would lose its column %s, which may be read by %s", now.Thing, column, figures.Few(users))
		}
	}
}

func sharesName(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return strings.EqualFold(x, y) })
	})
}

func howWritten(u task.Use) string {
	if len(u.Partition) == 0 {
		return "whole"
	}
	return "by " + strings.Join(slices.Sorted(slices.Values(u.Partition)), ", ")
}
