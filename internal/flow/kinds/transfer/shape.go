package transfer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

const mostColumns = 10_000

// shape is a filter and a mapping of columns, as a flow states them.
type shape struct {
	where []formula
	// mapping has a formula with no expression where the columns go that no other entry takes or replaces.
	mapping []formula
}

type formula struct {
	name string // of the column that it gives
	e    *expr.Expr
	at   fault.Place
}

// keys are the settings of a task or of a part of one.
type keys interface{ Get(string) *plan.Node }

var plainName = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

func readShape(s *task.Source, m keys) (sh shape) {
	for _, n := range s.List(m.Get("where"), "where", 1000) {
		if f, ok := readFormula(s, n, "where"); ok {
			sh.where = append(sh.where, f)
		}
	}
	add := func(n *plan.Node, f formula) {
		if slices.ContainsFunc(sh.mapping, func(other formula) bool { return strings.EqualFold(other.name, f.name) }) {
			s.Fail(n, "columns has "+fault.Quote(f.name)+" twice", "remove one")
		}
		sh.mapping = append(sh.mapping, f)
	}
	for _, n := range s.List(m.Get("columns"), "columns", mostColumns) {
		if n.IsMapping() {
			s.Pairs(n, "columns", "total: amount + fee", func(key, value *plan.Node) {
				if f, ok := readFormula(s, value, "a column's value"); ok {
					f.name = s.Label(key, "a column's name")
					add(key, f)
				}
			})
		} else if text := s.Label(n, "an entry of columns"); text == task.AllColumns {
			add(n, formula{name: text})
		} else if text != "" {
			add(n, formula{text, &expr.Expr{Op: expr.Field, Name: text}, s.Place(n)})
		}
	}
	if sh.mapping == nil {
		sh.mapping = []formula{{name: task.AllColumns}}
	}
	return sh
}

func readFormula(s *task.Source, n *plan.Node, what string) (f formula, ok bool) {
	text := s.Origin(n, what).Text
	switch f.at = s.Place(n); {
	case text == "":
		return f, false
	case plainName.MatchString(text) && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)):
		f.e = &expr.Expr{Op: expr.Field, Name: text} // even if it is a word of the language
	default:
		if f.e = s.Expr(n); f.e == nil {
			return f, false
		}
	}
	ok = true
	f.e.Walk(func(e *expr.Expr) { ok = (e.Op != expr.Param || s.CheckValue(f.at, e.Name)) && ok })
	return f, ok
}

// named returns the names of some formulas' fields or parameters.
func named(op expr.Op, formulas ...formula) (names []string) {
	for _, f := range formulas {
		if f.e != nil {
			f.e.Walk(func(e *expr.Expr) {
				if e.Op == op && !slices.Contains(names, e.Name) {
					names = append(names, e.Name)
				}
			})
		}
	}
	return names
}

// passes reports whether a column goes on by the mapping's star.
func (sh *shape) passes(column string) bool {
	return !slices.ContainsFunc(sh.mapping, func(f formula) bool {
		return f.e != nil && (strings.EqualFold(f.name, column) || f.e.Op == expr.Field && strings.EqualFold(f.e.Name, column))
	})
}

// needed returns the names of the source's columns that a move uses, or nil if that is all.
func (m *move) needed() []string {
	if slices.ContainsFunc(m.mapping, func(f formula) bool { return f.e == nil }) {
		return nil
	}
	names := named(expr.Field, slices.Concat(m.where, m.mapping)...)
	if m.increment != nil {
		names = append(names, m.increment.by.text)
	}
	return names
}

// valuesOf returns all that :name can stand for.
func valuesOf(r *task.Run) map[string]string {
	values := map[string]string{task.DateValue: r.Date, task.PartitionValue: r.Partition}
	maps.Copy(values, r.Params)
	return values
}

// scope resolves names in formulas. With no values, it serves only to check them.
type scope struct {
	columns []change.Column
	values  map[string]string
}

func (s scope) Field(qualifier, text string) (side, slot int, t column.Type, err *expr.Error) {
	at, e := find(s.columns, name{text: strings.TrimPrefix(qualifier+"."+text, ".")}, "the source")
	if e != nil {
		return 0, 0, t, &expr.Error{Problem: e.Problem, Mend: e.Mend}
	}
	return 0, at, cells.TypeOf(s.columns[at]), nil
}

func (s scope) Param(name string) (column.Value, column.Type, *expr.Error) {
	text, given := s.values[name]
	switch {
	case name == task.DateValue:
		day, _ := column.ParseDate(text) // any day serves for checking
		return column.Value{Number: column.Int(day)}, column.Type{Kind: column.Date}, nil
	case !given:
		return column.Value{Null: true}, column.Type{}, nil
	}
	return column.Value{Text: text, Null: text == ""}, column.Type{Kind: column.Text}, nil
}

// find returns the place of a column, or -1.
func find(columns []change.Column, n name, among string) (int, *fault.Error) {
	at := cells.Find(columns, n.text)
	if at >= 0 {
		return at, nil
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	mend := cmp.Or(fault.DidYouMean(n.text, names), "its columns are "+fault.Shorten(strings.Join(names, ", "), 400))
	return at, &fault.Error{Place: n.at, Problem: among + " has no column " + fault.Quote(n.text), Mend: mend}
}
