// Package expr is the expression language of plans: SQL's scalar expressions
// over exact values, parsed, type-checked, and evaluated a column at a time.
//
// An expression that Check accepts has, on every row, an exact value, a null
// or a Failure. Nothing depends on the clock, the machine's time zone, or the
// other rows in the batch.
package expr

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
)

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
	Like                  // Args[0] like Args[1], perhaps with escape Args[2]
	In                    // Args[0] in Args[1:]
	Between               // Args[0] between Args[1] and Args[2]
	IsNull                //
	Case                  // condition, result, …, then the else result
	Cast                  // Args[0] as Type
	Call                  // Name(Args…), with Name in lower case
	Switch                // case Args[0], then value, result, …, then the else result
)

// The limits, which docs/expressions.md states.
const (
	maxSource  = 1 << 20 // bytes of source text
	maxNesting = 200     // brackets, calls, cases and prefixes inside one another
	maxHeight  = 10_000  // operators on a path from the root, since every walk recurses
	maxText    = 1 << 20 // bytes of a computed text
	maxPadding = 10_000  // characters that lpad and rpad may fill
)

var (
	textType      = column.Type{Kind: column.Text}
	integerType   = column.Type{Kind: column.Integer}
	dateType      = column.Type{Kind: column.Date}
	timestampType = column.Type{Kind: column.Timestamp}
	booleanType   = column.Type{Kind: column.Boolean}
	intervalType  = column.Type{Kind: column.Interval}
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

	height int   // while parsing: operators on the longest path below
	months int64 // until checked: an interval's months, which have no fixed length
	loose  bool  // quoted text, or a choice among such, which takes the type that its use needs
	vague  bool  // it rests on an error or a missing parameter, so its value proves nothing
	stuck  bool  // it reads no field, but failed when folded, under a guard

	function *function // a Call's definition
	prepared any       // what Check worked out from constant arguments, such as a pattern
}

// Walk visits e and every node below it, parents first, in written order.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// Sides reports which sides' fields a checked expression reads.
func (e *Expr) Sides() (left, right bool) {
	e.Walk(func(n *Expr) {
		if n.Op == Field {
			left, right = left || n.Side == 0, right || n.Side == 1
		}
	})
	return left, right
}

// CanFail is false only if no row can give a checked expression a Failure.
func (e *Expr) CanFail() bool {
	return e.canFailItself() || slices.ContainsFunc(e.Args, (*Expr).CanFail)
}

func (e *Expr) canFailItself() bool {
	switch e.Op {
	case Sub:
		return !isMoment(e.Args[0].Type) || !isMoment(e.Args[1].Type)
	case Add, Mul, Div, Concat:
		return true
	case Cast:
		return castCanFail(e.Args[0].Type, e.Type)
	case Call:
		if e.function == nil || !e.function.chooses {
			return e.function == nil || e.function.canFail
		}
	}
	return slices.ContainsFunc(e.results(), func(i int) bool {
		arg := e.Args[i]
		return Widen(arg, e.Type).Op != Const && castCanFail(arg.Type, e.Type)
	})
}

// results lists the arguments of which e takes one as its own value.
func (e *Expr) results() []int {
	switch {
	case e.Op == Case:
		return append(positions(1, len(e.Args), 2), len(e.Args)-1)
	case e.Op == Switch:
		return append(positions(2, len(e.Args), 2), len(e.Args)-1)
	case e.Op == Call && e.function != nil && e.function.chooses:
		return positions(0, len(e.Args), 1)
	}
	return nil
}

func positions(from, below, step int) []int {
	var at []int
	for i := from; i < below; i += step {
		at = append(at, i)
	}
	return at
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

// OneSide returns the input of an expression that reads only one side.
func OneSide(side int, b *column.Batch) (in Input) {
	in[side] = b
	return in
}

// Failure is a row on which an expression has no value: a division by zero,
// an overflow, or text that cannot be cast. Its strings are its own.
type Failure struct {
	Row     int32
	Problem string
	Mend    string
}
