package diff

import (
	"context"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/row"
)

// pairCarried gives each carried row of the new result the number that its break has in the old.
// Their names will not do, since one more open row moves all those after it.
func (c *comparison) pairCarried(ctx context.Context, side int) {
	was, now, name := c.versions[older], c.versions[newer], c.versions[older].name(side)
	if file := replay.CarriedFile(name); was.Run.Digests[file] == now.Run.Digests[file] {
		return
	}
	c.renumbered = true
	c.warn("the rows carried into %s differ between the results, so they are compared by their breaks, and %s:1 may be another row in each", name, replay.CarriedName)
	byBreak := c.newSorter()
	defer byBreak.Reset()
	for _, v := range c.versions {
		c.fail(replay.EachCarried(ctx, v.dir, v.Summary, name, func(r *replay.Carried) error {
			byBreak.Add(row.HashKey(r.Break), column.Int(int64(v.index)), r.Order, r.Break, "")
			return nil
		}))
	}
	if !c.goesOn() {
		return
	}
	now.carriedAs[side] = make([]uint64, now.sides[side].Carried)
	sorted := byBreak.Sort()
	for from, end := 0, 0; from < sorted.Len(); from = end {
		end = sorted.KeyEnd(from)
		first := *sorted.At(from)
		for i := from; i < end; i++ {
			switch e := sorted.At(i); {
			case e.Value.Lo == older:
			case first.Value.Lo == older && i == from+1:
				now.carriedAs[side][e.Order-1] = uint64(first.Order)
			default:
				now.carriedAs[side][e.Order-1] = uint64(was.sides[side].Carried + e.Order)
			}
		}
	}
}

// carriedRecord returns the record that is carried:number in this result.
func (v *version) carriedRecord(side int, number uint64) (_ record, ok bool) {
	if number < 1 || number > uint64(v.sides[side].Carried) {
		return record{}, false
	}
	if v.carriedAs[side] != nil {
		number = v.carriedAs[side][number-1]
	}
	return record{uint64(side)<<sideShift | number, 1}, true
}

// mayDiffer reports whether cells that are the same in both results may name other records in each.
func (c *comparison) mayDiffer(cells []string) bool {
	return c.renumbered && slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, replay.CarriedName+":") })
}
