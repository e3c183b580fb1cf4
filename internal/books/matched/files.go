package matched

import (
	"fmt"
	"io"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Orders is a set of places in file order.
type Orders struct{ bits []uint64 }

// Add puts one in.
func (o *Orders) Add(order int64) {
	if missing := int(order>>6) + 1 - len(o.bits); missing > 0 {
		o.bits = append(o.bits, make([]uint64, missing)...)
	}
	o.bits[order>>6] |= 1 << (order & 63)
}

// Has reports whether one was put in.
func (o *Orders) Has(order int64) bool {
	return int(order>>6) < len(o.bits) && o.bits[order>>6]>>(order&63)&1 != 0
}

// IsEmpty reports whether none was put in.
func (o *Orders) IsEmpty() bool { return len(o.bits) == 0 }

// CheckKept returns an error if a run's files are no longer there.
func CheckKept(r *books.Run) error {
	if !r.Pruned {
		return nil
	}
	return &fault.Error{
		Problem: fmt.Sprintf("the rows and matches of %s are past the books' retention, and have been removed", r.Date),
		Mend:    "look in a backup of that time", Cause: ErrPruned,
	}
}

// ReadRows visits the cleaned rows of one side of a run, whatever became of them.
func ReadRows(tx *books.Tx, r *books.Run, side int, visit func(rows *kept.Rows, all []int32, namer *kept.Namer) error) error {
	if err := CheckKept(r); err != nil {
		return err
	}
	file, err := tx.Files().Open(tx.Ctx, r.RowFiles[side])
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	reader, err := kept.ReadRows(file)
	if err != nil {
		return err
	}
	namer := kept.NewNamer(r.Series, r.Date, reader.Shape)
	return reader.Each(func(rows *kept.Rows, all []int32) error {
		if err := tx.Ctx.Err(); err != nil {
			return err
		}
		return visit(rows, all, namer)
	})
}

// ReadShape returns the shape of one side's rows in a run whose files are kept.
func ReadShape(tx *books.Tx, r *books.Run, side int) (*kept.Shape, error) {
	file, err := tx.Files().Open(tx.Ctx, r.RowFiles[side])
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	reader, err := kept.ReadRows(file)
	if err != nil {
		return nil, err
	}
	return reader.Shape, nil
}

// ReadPlan returns the plan of a run whose files are kept, as it was then.
func ReadPlan(tx *books.Tx, r *books.Run) (p *plan.Plan, err error) {
	err = tx.Files().Get(tx.Ctx, r.PlanFile, func(frozen io.Reader) (err error) {
		p, err = plan.Thaw(frozen)
		return err
	})
	return p, err
}

// ReadMatches visits the matches that a run made, whether or not they still stand.
func ReadMatches(tx *books.Tx, r *books.Run, visit func(pass string, m *kept.Match) error) error {
	if err := CheckKept(r); err != nil {
		return err
	}
	file, err := tx.Files().Open(tx.Ctx, r.MatchFile)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	return kept.ReadMatches(file, visit)
}

// Used returns, by side, the own rows that a run matched.
func Used(tx *books.Tx, r *books.Run) (used [2]Orders, err error) {
	err = ReadMatches(tx, r, func(_ string, m *kept.Match) error {
		for side := range used {
			for _, order := range m.Own[side] {
				used[side].Add(order)
			}
		}
		return nil
	})
	return used, err
}
