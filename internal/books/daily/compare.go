package daily

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/column"
)

// identity is the part of an ID that differs within a date, and the row's order.
type identity struct {
	tail  [16]byte
	order int64
}

// compareWith counts the rows by which the first run differs from the statement that it replaces.
func (r *recording) compareWith(current *books.Run) error {
	r.report.Before = &current.Figures
	return r.compareRows(current, func(int, string, int64) error { return nil }, func(int, string) error { return nil })
}

// compareRows visits the rows that only the first run has, and those that only an older one has, which may be nil.
// It goes through the files once for each share of the identities that fits in memory.
func (r *recording) compareRows(old *books.Run, added func(side int, id string, order int64) error, removed func(side int, id string) error) error {
	now := r.first.run
	if err := r.first.stored(); err != nil {
		return err
	}
	prefix, _ := kept.IDRange(now.Series, now.Date)
	prefix = prefix[:kept.IDLength-len(identity{}.tail)]
	for side, name := range now.Sides {
		oldSide := -1
		if old != nil {
			oldSide = slices.Index(old.Sides[:], name)
		}
		const bytesEach = 64
		count := now.Figures.Places[side]
		if oldSide >= 0 {
			count += old.Figures.Places[oldSide]
		}
		shares := 1 + uint64(count*bytesEach/max(r.options.Memory, 64<<20))
		for share := range shares {
			before, err := r.identities(old, oldSide, share, shares)
			if err != nil {
				return err
			}
			after, err := r.identities(now, side, share, shares)
			for err == nil && len(before)+len(after) > 0 {
				sign := cmp.Compare(len(after), len(before))
				if len(before) > 0 && len(after) > 0 {
					sign = bytes.Compare(before[0].tail[:], after[0].tail[:])
				}
				switch {
				case sign < 0:
					r.report.RowsRemoved[side]++
					err, before = removed(side, prefix+string(before[0].tail[:])), before[1:]
				case sign > 0:
					r.report.RowsAdded[side]++
					err, after = added(side, prefix+string(after[0].tail[:]), after[0].order), after[1:]
				default:
					before, after = before[1:], after[1:]
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recording) identities(run *books.Run, side int, share, shares uint64) (all []identity, err error) {
	if side < 0 {
		return nil, nil
	}
	var id []byte
	err = matched.ReadRows(r.tx, run, side, func(rows *kept.Rows, _ []int32, namer *kept.Namer) error {
		for i, order := range rows.Order.Ints {
			if id = namer.AppendID(id[:0], rows, i); hashOf(column.String(id))%shares == share {
				all = append(all, identity{[16]byte(id[kept.IDLength-16:]), order})
			}
		}
		return nil
	})
	slices.SortFunc(all, func(a, b identity) int { return bytes.Compare(a.tail[:], b.tail[:]) })
	return all, err
}
