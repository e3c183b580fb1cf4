package expr

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// table is a batch with names, and the scope of an expression over it.
type table struct {
	names []string
	batch column.Batch
}

// readTable reads a header of "name type" cells, then rows. Cells are separated
// by |, an empty one is null, and text may be 'quoted' to keep its spaces.
func readTable(t testing.TB, text string) *table {
	t.Helper()
	lines := strings.Split(strings.Trim(text, "\n"), "\n")
	header := strings.Split(lines[0], "|")
	tab := &table{}
	tab.batch.Shape(len(lines)-1, len(header))
	for c, cell := range header {
		p := NewParser(cell)
		name, _, _ := p.Name()
		tab.names = append(tab.names, name)
		tab.batch.Cols[c].Reset(p.typeName(), tab.batch.Len)
		if err := p.End(); err != nil {
			t.Fatalf("header %q: %v", cell, err)
		}
	}
	for r, line := range lines[1:] {
		for c, cell := range strings.Split(line, "|") {
			cell, v := strings.TrimSpace(cell), &tab.batch.Cols[c]
			x := column.Value{Null: cell == "", Text: strings.Trim(cell, "'")}
			if !x.Null && v.Type != textType {
				var err error
				if x.Number, err = parseText(cell, v.Type); err != nil {
					t.Fatalf("cell %q: %v", cell, err)
				}
			}
			v.Set(r, x)
		}
	}
	return tab
}

func (tab *table) Field(qualifier, name string) (side, slot int, t column.Type, err *Error) {
	if name == "untyped" {
		return 0, 0, column.Type{}, nil
	}
	if slot = slices.Index(tab.names, name); slot < 0 {
		return 0, 0, t, &Error{Problem: "there is no field " + strconv.Quote(name), Mend: fault.DidYouMean(name, tab.names)}
	}
	return bit(qualifier == "bank"), slot, tab.batch.Cols[slot].Type, nil
}

func (*table) Param(name string) (column.Value, column.Type, *Error) {
	if text, ok := map[string]string{"date": "2026-01-31", "limit": "0.05", "days": "3"}[name]; ok {
		return column.Value{Text: text}, textType, nil
	}
	if name == "later" {
		return column.Value{}, column.Type{}, nil
	}
	return column.Value{}, column.Type{}, &Error{Problem: "no value was given for :" + name}
}

func (tab *table) input() Input { return Input{&tab.batch, &tab.batch} }

func (tab *table) rows() []int32 { return column.AllRows(nil, tab.batch.Len) }

func (tab *table) compile(src string) (*Expr, []*Error) {
	e, err := Parse(src)
	if err != nil {
		return nil, []*Error{err}
	}
	return Check(e, tab)
}

func (tab *table) must(t testing.TB, src string) *Expr {
	t.Helper()
	e, errs := tab.compile(src)
	if errs != nil {
		t.Fatalf("%.200s: %v", src, errs[0])
	}
	return e
}

const failedRow = "FAILS"

// outcomes spells what e gives on each of rows.
func outcomes(ev *Evaluator, e *Expr, in Input, rows []int32) []string {
	ev.Reset()
	v := ev.Eval(e, in, rows)
	cells := make([]string, len(rows))
	for i, r := range rows {
		switch cells[i] = string(v.Append(nil, int(r))); {
		case v.IsNull(int(r)) && slices.ContainsFunc(ev.Failures, func(f Failure) bool { return f.Row == r }):
			cells[i] = failedRow
		case v.IsNull(int(r)):
			cells[i] = "null"
		case v.Type == textType:
			cells[i] = "'" + cells[i] + "'"
		}
	}
	return cells
}

// crossCheck holds the ways of evaluating e to one another: a row's outcome is
// the same alone and in any company, Filter agrees with Eval, CanFail is not
// too hopeful, and the canonical text means the same.
func crossCheck(t testing.TB, ev *Evaluator, tab *table, e *Expr) {
	t.Helper()
	in, all := tab.input(), tab.rows()
	want := outcomes(ev, e, in, all)
	if len(ev.Failures) > 0 && !e.CanFail() {
		t.Errorf("%s: CanFail is false, yet %s", e, ev.Failures[0].Problem)
	}
	for _, r := range all {
		var alone column.Batch
		alone.Gather(&tab.batch, []int32{r})
		if got := outcomes(ev, e, Input{&alone, &alone}, onlyRow)[0]; got != want[r] {
			t.Errorf("%s: row %d gives %s alone, and %s in its batch", e, r, got, want[r])
		}
	}
	for step := 1; step <= 3; step++ {
		some := slices.DeleteFunc(slices.Clone(all), func(r int32) bool { return int(r)%step != step-1 })
		for i, got := range outcomes(ev, e, in, some) {
			if got != want[some[i]] {
				t.Errorf("%s: row %d gives %s among %v, and %s among all", e, some[i], got, some, want[some[i]])
			}
		}
		if e.Type != booleanType {
			continue
		}
		given := slices.Clone(some)
		kept := ev.Filter(e, in, given)
		if !slices.Equal(given, some) || !slices.IsSorted(kept) {
			t.Errorf("%s: Filter left %v as %v, and kept %v", e, some, given, kept)
		}
		// Filter may stop before a failure that could only have told false from null.
		for _, r := range all {
			if want[r] != failedRow && slices.Contains(kept, r) != (want[r] == "true" && slices.Contains(some, r)) {
				t.Errorf("%s: row %d is %s, and Filter keeps %v of %v", e, r, want[r], kept, some)
			}
		}
	}
	text := e.String()
	again, err := Parse(text)
	if err != nil && len(text) < maxNesting {
		t.Errorf("%s: its own text does not parse: %v", text, err)
	}
	if err == nil && !strings.Contains(text, "null") && !e.vague { // a null is written without its type
		checked, errs := Check(again, tab)
		if errs != nil {
			t.Fatalf("%s: its own text does not check: %v", text, errs[0])
		}
		if got := outcomes(ev, checked, in, all); !slices.Equal(got, want) || checked.String() != text {
			t.Errorf("%s gives %v, but read again as %s it gives %v", text, want, checked, got)
		}
	}
}
