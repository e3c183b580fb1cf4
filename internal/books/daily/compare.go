package daily

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/column"
)

// identity is the 80 bits of a row's sum, and then its order. Derived is a hash of what rules have made of it besides.
type identity struct{ high, low, derived uint64 }

const orderBits = 48

func identityOf(sum kept.Sum, order int64) identity {
	return identity{binary.BigEndian.Uint64(sum[:]), uint64(binary.BigEndian.Uint16(sum[8:]))<<orderBits | uint64(order), 0}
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
	return r.compareRows(current, func(difference, int, string, int64) error { return nil })
}

// difference is how a row of the first run compares with an older run.
type difference uint8

const (
	rowAdded   difference = iota
	rowRemoved            // its order is the older run's
	rowChanged            // it keeps its ID, but rules have made something else of it, as when a lookup is corrected
)

// compareRows visits the rows by which the first run differs from an older one, which may be nil.
// It goes through the files once for each share of the identities that fits in memory.
func (r *recording) compareRows(old *books.Run, visit func(d difference, side int, id string, order int64) error) error {
	now := r.first.run
	if err := r.first.stored(); err != nil {
		return err
	}
	for side, name := range now.Sides {
		oldSide := -1
		if old != nil {
			oldSide = slices.Index(old.Sides[:], name)
		}
		derived, err := r.derivedInBoth(side, old, oldSide)
		if err != nil {
			return err
		}
		const bytesEach = 24 * 3 // so as to take a third of the memory
		count := now.Figures.Places[side]
		if oldSide >= 0 {
			count += old.Figures.Places[oldSide]
		}
		shares := 1 + uint64(count*bytesEach/max(r.options.Memory, 64<<20))
		for share := range shares {
			var before, after []identity
			var both errgroup.Group
			both.Go(func() (err error) {
				before, err = r.identities(old, oldSide, derived, share, shares)
				return err
			})
			both.Go(func() (err error) {
				after, err = r.identities(now, side, derived, share, shares)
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
					err, before = visit(rowRemoved, side, before[0].id(now), before[0].order()), before[1:]
				case sign > 0:
					r.report.RowsAdded[side]++
					err, after = visit(rowAdded, side, after[0].id(now), after[0].order()), after[1:]
				case before[0].derived != after[0].derived:
					r.report.RowsChanged[side]++
					err, before, after = visit(rowChanged, side, after[0].id(now), after[0].order()), before[1:], after[1:]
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

// derivedInBoth names the fields that rules create in the first run, and that an older one has too.
func (r *recording) derivedInBoth(side int, old *books.Run, oldSide int) (names []string, err error) {
	if oldSide < 0 {
		return nil, nil
	}
	was, err := matched.ReadShape(r.tx, old, oldSide)
	for _, f := range r.first.plan.Sides[side].Fields {
		if err == nil && f.Read.Kind == column.None && was.Slot(f.Name) >= 0 {
			names = append(names, f.Name)
		}
	}
	return names, err
}

func (r *recording) identities(run *books.Run, side int, derived []string, share, shares uint64) (all []identity, err error) {
	if side < 0 {
		return nil, nil
	}
	all = make([]identity, 0, uint64(run.Figures.Places[side])/shares*101/100)
	var text []byte
	err = matched.ReadRows(r.tx, run, side, func(rows *kept.Rows, _ []int32, namer *kept.Namer) error {
		var fields []*column.Vector
		for _, name := range derived {
			fields = append(fields, &rows.Fields.Cols[rows.Shape.Slot(name)])
		}
		for i, order := range rows.Order.Ints {
			row := identityOf(namer.Sum(rows, i), order)
			if row.high%shares != share {
				continue
			}
			if !rows.Optional.IsNull(i) {
				row.derived = 1
			}
			for _, v := range fields {
				text = v.Append(text[:0], i)
				cell := column.String(text)
				if v.Type.IsNumber() {
					cell = column.TrimFraction(cell)
				}
				row.derived = xxh3.HashStringSeed(cell, row.derived+1)
			}
			all = append(all, row)
		}
		return nil
	})
	slices.SortFunc(all, identity.compare)
	return all, err
}
