package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr/keyed"
	"github.com/tieout/tieout/internal/expr/workdays"
	"github.com/tieout/tieout/internal/fault"
)

// References is a Scope that has lookup tables and calendars.
type References interface {
	// Table returns nil with no error for a table whose own errors have been reported.
	Table(name string) (*keyed.Table, *Error)
	// Calendar takes "" where none is named. It returns nil with no error for one that has not been read.
	Calendar(name string) (*workdays.Calendar, *Error)
	// Unknown hears that a value cannot be worked out, since what it rests on has not been read.
	Unknown()
}

// noReferences serves a scope that has none.
type noReferences struct{}

func (noReferences) Table(name string) (*keyed.Table, *Error) {
	return nil, &Error{Problem: "there is no lookup " + fault.Quote(name)}
}

func (noReferences) Calendar(name string) (*workdays.Calendar, *Error) {
	if name != "" {
		return nil, &Error{Problem: "there is no calendar " + fault.Quote(name)}
	}
	return workdays.Weekdays, nil
}

func (noReferences) Unknown() {}

func (c *checker) references() References {
	if r, ok := c.scope.(References); ok {
		return r
	}
	return noReferences{}
}

// leaveUnknown makes e a constant that proves nothing, as a missing parameter is.
func (c *checker) leaveUnknown(e *Expr, t column.Type) {
	c.references().Unknown()
	*e = *faulty(e)
	e.Type = t
}

// readsNoField reports whether checking would go on to work out the value of e.
func (e *Expr) readsNoField() bool {
	return !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Op != Const && !arg.stuck })
}

// tableField is what a lookup reads.
type tableField struct {
	*keyed.Table
	field int
}

// searched lists the fields that a lookup gives values for.
func searched(t *keyed.Table) []int {
	if t.Ranged() == keyed.None {
		return t.Key
	}
	return append(slices.Clone(t.Key), t.Ranged())
}

func checkLookup(c *checker, e *Expr) {
	table, err := c.references().Table(e.Args[0].Value.Text)
	if err != nil {
		c.reject(e.Args[0], err.Problem, err.Mend)
		return
	}
	if table == nil {
		c.leaveUnknown(e, column.Type{})
		return
	}
	name, fields := e.Args[1].Value.Text, searched(table)
	field := slices.Index(table.Names, name)
	if field < 0 {
		mend := fault.DidYouMean(name, table.Names)
		if mend == "" {
			mend = "its fields are " + strings.Join(table.Names, ", ")
		}
		c.reject(e.Args[1], fmt.Sprintf("the lookup %s has no field %s", fault.Quote(table.Name), fault.Quote(name)), mend)
		return
	}
	if len(e.Args)-2 != len(fields) {
		var names []string
		for _, f := range fields {
			names = append(names, table.Names[f])
		}
		c.reject(e, fmt.Sprintf("the lookup %s is searched by %s", fault.Quote(table.Name), strings.Join(names, " and ")),
			fmt.Sprintf("write %s(%s, %s, %s), with a value for each", e.Name, e.Args[0], e.Args[1], strings.Join(names, ", ")))
		return
	}
	for i, f := range fields {
		want := table.Types[f]
		arg := c.adapt(e.Args[2+i], want)
		if _, ok := Common(arg.Type, want); !ok {
			c.reject(arg, fmt.Sprintf("%s is %s in the lookup %s, but %s is %s", table.Names[f], aType(want), fault.Quote(table.Name), arg.brief(), aType(arg.Type)),
				"declare the two fields alike, or cast this one")
		}
		e.Args[2+i] = arg
	}
	if e.Type, e.prepared = table.Types[field], (tableField{table, field}); !table.IsIndexed() && e.readsNoField() {
		c.leaveUnknown(e, e.Type)
	}
}

// lookUp makes the kernel of lookup, which insists on a value, or of try_lookup.
func lookUp(insists bool) func(call) {
	return func(c call) {
		t, args := c.e.prepared.(tableField), c.args[2:]
		c.key = column.Sized(c.key, len(t.Key))
		for _, r := range c.rows {
			row, near := t.find(c.key, args, r)
			value := column.Value{Null: true}
			if row != keyed.None {
				value = t.Value(t.field, row)
			}
			if c.out.Set(int(r), value); value.Null && insists {
				c.fail(c.out, r, t.spellMiss(args, r, row, near), "add it to the table, or write try_lookup to get null, with coalesce round it for a default")
			}
		}
	}
}

func (t tableField) find(key []column.Value, args []operand, r int32) (row, near int) {
	for i, f := range t.Key {
		if t.Types[f] == textType {
			key[i] = column.Value{Text: args[i].text(r)}
		} else if p := args[i].point(r, t.Types[f]); p.Floor == p.Ceiling {
			key[i] = column.Value{Number: p.Floor}
		} else {
			return keyed.None, keyed.None
		}
	}
	var p keyed.Point
	if f := t.Ranged(); f != keyed.None {
		p = args[len(t.Key)].point(r, t.Types[f])
	}
	return t.Find(key, p)
}

// point returns a value in the units of t. Among dates, a timestamp counts as its day.
func (a operand) point(r int32, t column.Type) keyed.Point {
	x := a.number(r)
	switch {
	case a.t == t:
	case isMoment(t):
		x = column.Int(inUnitsOf(t, a.micros(r)))
	default:
		floor, fits := rescale(x, int(a.t.Scale), int(t.Scale), downwards)
		ceiling, _ := rescale(x, int(a.t.Scale), int(t.Scale), upwards)
		if fits {
			return keyed.Point{Floor: floor, Ceiling: ceiling}
		}
		if x.Hi < 0 {
			x = keyed.Beyond.Neg()
		} else {
			x = keyed.Beyond
		}
	}
	return keyed.Point{Floor: x, Ceiling: x}
}

func (t tableField) spellMiss(args []operand, r int32, row, near int) string {
	var values []string
	for i, f := range searched(t.Table) {
		values = append(values, keyed.Spell(t.Names[f], args[i].value(r), args[i].t))
	}
	text := fmt.Sprintf("the lookup %s has no %s for %s", fault.Quote(t.Name), t.Names[t.field], strings.Join(values, ", "))
	switch {
	case row != keyed.None:
		text += fmt.Sprintf(" (the cell at %s is empty)", t.Place(row))
	case near != keyed.None:
		text += fmt.Sprintf(" (the nearest row has %s)", t.SpellRange(near))
	}
	return text
}
