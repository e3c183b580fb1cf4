// Package expr is the expression language of plans: SQL's scalar expressions
// over exact values, parsed, type-checked, and evaluated a column at a time.
package expr

import "github.com/tieout/tieout/internal/column"

// Op says what a node computes.
type Op uint8

// The operators. Parentheses leave no node. The negated forms (not like, not
// in, not between, is not null, is distinct from) are a Not above the plain one.
const (
	Const       Op = iota // Value
	Field                 // Qualifier and Name; once checked, Side and Slot
	Param                 // :Name; checking turns it into a Const
	Neg                   // -Args[0]
	Add                   // Args[0] + Args[1], and so on for the binary ones
	Sub                   //
	Mul                   //
	Div                   //
	Concat                // any number of Args
	Eq                    //
	Ne                    //
	Lt                    //
	Le                    //
	Gt                    //
	Ge                    //
	NotDistinct           //
	And                   // any number of Args
	Or                    // any number of Args
	Not                   //
	Like                  // Args[0] like Args[1]
	In                    // Args[0] in Args[1:]
	Between               // Args[0] between Args[1] and Args[2]
	IsNull                //
	Case                  // condition, result, …, then the else result
	Cast                  // Args[0] as Type
	Call                  // Name(Args…), with Name in lower case
)

// Expr is a node of an expression. A checked tree never changes, so workers
// share it.
type Expr struct {
	Op         Op
	Args       []*Expr
	Type       column.Type // set by Check
	Value      column.Value
	Qualifier  string // "shop" in shop.total
	Name       string
	Side, Slot int // a field's batch in the Input, and its column there
	Start, End int // byte offsets in the source text
}

// Error is a fault at a byte offset in an expression's source text.
type Error struct {
	Offset  int
	Problem string
	Mend    string
}

func (e *Error) Error() string {
	if e.Mend == "" {
		return e.Problem
	}
	return e.Problem + "; " + e.Mend
}

// Scope tells Check what names mean.
type Scope interface {
	// Field resolves a name; qualifier is "" if none was written. A field whose
	// type could not be worked out has kind None, and draws no further errors.
	Field(qualifier, name string) (side, slot int, t column.Type, err *Error)
	// Param resolves :name. A text value takes the type that its use asks for,
	// as a quoted literal does; kind None stands for a value not given yet.
	Param(name string) (column.Value, column.Type, *Error)
}

// Input is what an expression reads: a batch for each side that it names.
// With two, row i of one goes with row i of the other.
type Input [2]*column.Batch

// Failure is a row on which an expression has no value: a division by zero,
// an overflow, or text that cannot be cast. Its strings are its own.
type Failure struct {
	Row     int32
	Problem string
	Mend    string
}
