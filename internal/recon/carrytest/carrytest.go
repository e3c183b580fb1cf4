// Package carrytest makes, for tests, the result of a run with books, without any books.
package carrytest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/summary"
)

// Date is that of every carried row.
const Date = "2026-11-01"

// Side is what the books give one side.
type Side struct {
	// Carried rows are each a break and then the cleaned fields, with | between them. An interval is in microseconds.
	Carried []string
	// Held are the places in file order of own rows that stay out of the passes. In a side's first file they are lines.
	Held []int64
}

// Run runs a plan, and fails the test if it cannot.
func Run(t *testing.T, p *plan.Plan, o engine.Options, left, right Side) *summary.Summary {
	t.Helper()
	o.Carry = &engine.Carry{Holds: len(left.Held)+len(right.Held) > 0, Watch: func() engine.Watcher { return holder{left.Held, right.Held} }}
	for i, side := range []Side{left, right} {
		earlier := parse(t, p.Sides[i], side.Carried)
		o.Carry.Sides[i] = engine.CarrySide{
			Carried: int64(len(side.Carried)),
			Name:    func(i int64) string { return earlier.About[i][0] },
			Earlier: once(earlier),
		}
	}
	s, err := engine.Run(t.Context(), p, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func once(next *engine.Earlier) func() (*engine.Earlier, error) {
	return func() (given *engine.Earlier, _ error) {
		given, next = next, nil
		return given, nil
	}
}

func parse(t *testing.T, s *plan.Side, rows []string) *engine.Earlier {
	e := new(engine.Earlier)
	e.Fields.Shape(len(rows), len(s.Fields))
	for slot, f := range s.Fields {
		e.Fields.Cols[slot].ResetNull(f.Type, len(rows))
	}
	for i, text := range rows {
		cells := strings.Split(text, "|")
		e.About = append(e.About, [3]string{cells[0], Date, fmt.Sprint(i + 2)})
		for slot, cell := range cells[1:] {
			if cell != "" {
				e.Fields.Cols[slot].Set(i, valueOf(t, cell, s.Fields[slot].Type))
			}
		}
	}
	return e
}

func valueOf(t *testing.T, cell string, typ column.Type) column.Value {
	switch typ.Kind {
	case column.Text:
		return column.Value{Text: cell}
	case column.Interval:
		typ = column.Type{Kind: column.Integer}
	}
	parsed, err := expr.Parse(fmt.Sprintf("cast('%s' as %s)", cell, typ))
	if err != nil {
		t.Fatal(err)
	}
	constant, errs := expr.Check(parsed, nil)
	if len(errs) > 0 {
		t.Fatal(errs[0])
	}
	return constant.Value
}

type holder [2][]int64

func (h holder) Hold(side int, rows *row.Cleaned, live []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(live), func(r int32) bool { return !slices.Contains(h[side], rows.Order.Ints[r]) })
}

func (holder) Keep(int, *row.Cleaned, []int32, [][]byte) error { return nil }
func (holder) Matched(int, [2][]int64) error                   { return nil }
func (holder) Unmatched(int, *engine.Unmatched) error          { return nil }
