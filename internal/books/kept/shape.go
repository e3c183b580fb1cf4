// Package kept is the form in which the books keep bulk data: a date's cleaned
// rows and its matches. It also gives rows their identity.
//
// Users' books hold these formats and identities, so neither may ever change.
// A new format takes a new number, and the old ones stay readable.
package kept

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/row"
)

// Shape describes a side's rows after cleaning.
type Shape struct {
	Side   string  `json:"side"`
	Fields []Field `json:"fields"`
	// Amount has kind None if the side has no amount.
	Amount   column.Type `json:"amount"`
	TimeZone string      `json:"timezone,omitempty"`
}

// Field is one of a shape's fields.
type Field struct {
	Name string      `json:"name"`
	Type column.Type `json:"type"`
	// Identifies says that it is part of a row's content. One that a rule creates is not, so that a
	// new rule keeps identities, and nor is one that says where in its file a record is.
	Identifies bool `json:"identifies,omitempty"`
}

// Slot returns the position of a field, or -1.
func (s *Shape) Slot(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

// Rows are some rows of one side and one business date.
type Rows struct {
	Shape       *Shape
	row.Cleaned // its Fields are in the shape's order
}
