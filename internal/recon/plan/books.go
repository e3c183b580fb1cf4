package plan

import (
	"errors"
	"io"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// Keeping is what a plan says about its books. A run without books ignores it.
type Keeping struct {
	// Partition has the run's values filled in. It is "" if the plan has none.
	Partition string
	// Rules are, by side, the rules for its open breaks, in the order written.
	Rules [2][]*BreakRule

	grace int
}

// Due returns the first business date on which a break of some date is no longer pending. Both are days since 1970.
func (k *Keeping) Due(day int64) int64 { return day + int64(k.grace) }

// BreakRule assigns a side's open breaks, or writes off small ones.
type BreakRule struct {
	Origin
	// When reads the side's cleaned fields from Input[side], and the Facts from Input[1-side]. It is
	// never nil. For a write-off it includes the limit on the amount, and that the break is not pending.
	When *expr.Expr
	// Assign is who gets the break. It is nil in a rule that writes off.
	Assign *expr.Expr
}

// The columns of the facts about a break.
const (
	FactAge     = iota // days since its business date
	FactReason         //
	FactPending        //
)

// FactTypes are their types.
var FactTypes = [...]column.Type{{Kind: column.Integer}, {Kind: column.Text}, {Kind: column.Boolean}}

// Freeze writes all that Thaw needs: the plan's text, its values less credentials, its templates,
// and the rows of its lookups and calendars. The same plan gives the same bytes.
func (p *Plan) Freeze(w io.Writer) error { return errors.ErrUnsupported }

// Thaw returns a frozen plan as it was, reaching no file, server or secret. Its sides cannot be read, and it writes nothing back.
func Thaw(r io.Reader) (*Plan, error) { return nil, errors.ErrUnsupported }
