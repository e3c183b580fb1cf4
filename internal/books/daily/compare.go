package daily

import (
	"cmp"
	"encoding/binary"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
)

// identity is the 80 bits of a row's sum, and then its order.
type identity struct{ high, low uint64 }

const orderBits = 48

func identityOf(sum kept.Sum, order int64) identity {
	return identity{binary.BigEndian.Uint64(sum[:]), uint64(binary.BigEndian.Uint16(sum[8:]))<<orderBits | uint64(order)}
}

func (a identity) id(run *books.Run) string {
	sum := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(nil, a.high), uint16(a.low>>orderBits))
	return kept.Sum(sum).ID(run.Series, run.Date)
}

func (a identity) order() int64 { return int64(a.low & (1<<orderBits - 1)) }

func (a identity) compare(b identity) int {
	if a.high != b.high {
		return cmp.Compare(a.high, b.high)
	}
	return cmp.Compare(a.low>>orderBits, b.low>>orderBits)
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
	for side, name := range now.Sides {
		oldSide := -1
		if old != nil {
			oldSide = slices.Index(old.Sides[:], name)
		}
		const bytesEach = 16 * 3 // so as to take a third of the memory
		count := now.Figures.Places[side]
		if oldSide >= 0 {
			count += old.Figures.Places[oldSide]
		}
		shares := 1 + uint64(count*bytesEach/max(r.options.Memory, 64<<20))
		for share := range shares {
			var before, after []identity
			var both errgroup.Group
			both.Go(func() (err error) {
				before, err = r.identities(old, oldSide, share, shares)
				return err
			})
			both.Go(func() (err error) {
				after, err = r.identities(now, side, share, shares)
				return err
			})
			err := both.Wait()
			for err == nil && len(before)+len(after) > 0 {
				sign := cmp.Compare(len(after), len(before))
				if len(before) > 0 && len(after) > 0 {
					sign = before[0].compare(after[0])
				}
				switch {
				case sign < 0:
					r.report.RowsRemoved[side]++
					err, before = removed(side, before[0].id(now)), before[1:]
				case sign > 0:
					r.report.RowsAdded[side]++
					err, after = added(side, after[0].id(now), after[0].order()), after[1:]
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
	all = make([]identity, 0, uint64(run.Figures.Places[side])/shares*101/100)
	err = matched.ReadRows(r.tx, run, side, func(rows *kept.Rows, _ []int32, namer *kept.Namer) error {
		for i, order := range rows.Order.Ints {
			if row := identityOf(namer.Sum(rows, i), order); row.high%shares == share {
				all = append(all, row)
			}
		}
		return nil
	})
	slices.SortFunc(all, identity.compare)
	return all, err
}
