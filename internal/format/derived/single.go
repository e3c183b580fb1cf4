package derived

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// Single works out the amounts of records that come one at a time.
type Single struct {
	// Plain are the columns to read: one for each field, and then the others that amounts take.
	Plain []format.Field
	t     *table
}

// NewSingle gives the fields slots in their order.
func NewSingle(fields []format.Field) Single {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Slot = i
	}
	t := newTable(format.Input{Fields: fields})
	return Single{t.plain, t}
}

// Work puts each amount in its slot, in the first row of a batch of the plain columns.
func (s Single) Work(b *column.Batch) *fault.Error {
	for i := range s.t.amounts {
		a := &s.t.amounts[i]
		w, bad := a.read(b, 0)
		if bad != nil {
			return &fault.Error{Problem: fmt.Sprintf("%s %s %s", bad.heading, fault.Quote(bad.value), bad.what), Mend: bad.mend}
		}
		b.Cols[a.Slot].Set(0, w.Value)
	}
	return nil
}
