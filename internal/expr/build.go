package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

// Constant returns a checked constant.
func Constant(v column.Value, t column.Type) *Expr {
	if v.Null || isNone(t) {
		v = column.Value{Null: true}
	}
	return &Expr{Op: Const, Value: v, Type: t}
}

// FieldRef returns a checked field.
func FieldRef(qualifier, name string, side, slot int, t column.Type) *Expr {
	return &Expr{Op: Field, Qualifier: qualifier, Name: name, Side: side, Slot: slot, Type: t, vague: isNone(t)}
}

// Widen returns the checked e as type t, which must be Common to the two. A
// value that then has too many digits is a Failure, on the rows that need it.
func Widen(e *Expr, t column.Type) *Expr {
	if e.Type == t || isNone(t) {
		return e
	}
	if wide, _ := Common(e.Type, t); e.Op == Const && wide == t {
		if x, fits := e.Value.Number.Mul(factor(e.Type, t)); fits {
			return e.withValue(column.Value{Null: e.Value.Null, Number: x}, t)
		}
	}
	return &Expr{Op: Cast, Args: []*Expr{e}, Type: t, Start: e.Start, End: e.End, vague: e.vague}
}

// Build returns a checked operator over checked arguments, which it leaves as
// they are. Over constants it returns a constant.
func Build(op Op, args ...*Expr) (*Expr, *Error) {
	if !takes(op, len(args)) {
		return nil, &Error{Problem: fmt.Sprintf("operator %d cannot be built from %d arguments", op, len(args))}
	}
	return build(&Expr{Op: op}, args)
}

// BuildCall is Build for a function.
func BuildCall(name string, args ...*Expr) (*Expr, *Error) {
	return build(&Expr{Op: Call, Name: strings.ToLower(name)}, args)
}

func build(e *Expr, args []*Expr) (*Expr, *Error) {
	e.Args = slices.Clone(args)
	for _, arg := range args {
		if e.End == 0 || arg.End != 0 && arg.Start < e.Start {
			e.Start = arg.Start
		}
		e.End = max(e.End, arg.End)
	}
	var c checker
	if e = c.finish(e); len(c.errs) > 0 {
		return nil, c.errs[0]
	}
	return e, nil
}

func takes(op Op, n int) bool {
	switch op {
	case Neg, Not, IsNull:
		return n == 1
	case Add, Sub, Mul, Div, Eq, Ne, Lt, Le, Gt, Ge, NotDistinct:
		return n == 2
	case Between:
		return n == 3
	case Like:
		return n == 2 || n == 3
	case And, Or, Concat:
		return n >= 1
	case In:
		return n >= 2
	case Case:
		return n >= 3 && n%2 == 1
	case Switch:
		return n >= 4 && n%2 == 0
	}
	return false
}

// withValue returns a constant to stand where e was written.
func (e *Expr) withValue(v column.Value, t column.Type) *Expr {
	c := Constant(v, t)
	c.Start, c.End, c.vague = e.Start, e.End, e.vague
	return c
}
