package row

import "github.com/tieout/tieout/internal/column"

// Cleaned are some rows of a side after cleaning, in the form in which they outlive their run.
type Cleaned struct {
	Fields column.Batch
	// Amount and Currency are null if the side has none.
	Amount, Currency column.Vector
	// Order is the place in file order, and Occurrence counts from 1 among rows of the same content.
	Order, Occurrence column.Vector
	// Lines names the row's records. It is null where that is just its Order.
	Lines column.Vector
	// Optional is the rule that made the row optional, or null.
	Optional column.Vector
}
