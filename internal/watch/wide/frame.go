package wide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// term is a checked formula. One that is only a column passes its cells on untouched.
type term struct {
	name, text string
	e          *expr.Expr
	column     change.Column
	reads      []int // slots
}

func (t *term) isPlain() bool { return t.e.Op == expr.Field }

// frame is a batch of rows, as cells by slot. A slot is parsed only if an expression reads it.
type frame struct {
	columns []change.Column
	cells   [][]change.Cell
	// problems has the first of each row.
	problems []*problem
	// lacked has, by slot and row, the columns that a row's table did not have. Unlike nulls, they fail what reads them.
	lacked map[int]map[int32]*problem

	batch      column.Batch
	parsed     []bool
	unreadable []map[int32]error
	evaluator  expr.Evaluator
}

func newFrame(columns []change.Column) *frame {
	n := len(columns)
	return &frame{columns: columns, cells: make([][]change.Cell, n), parsed: make([]bool, n), unreadable: make([]map[int32]error, n)}
}

// reset makes n rows of nulls, and returns their numbers.
func (f *frame) reset(n int) []int32 {
	for slot := range f.cells {
		clear(f.cells[slot])
		f.cells[slot] = column.Sized(f.cells[slot], n)
	}
	f.problems, f.lacked = make([]*problem, n), nil
	clear(f.parsed)
	clear(f.unreadable)
	f.batch.Shape(n, len(f.columns))
	f.evaluator.Reset()
	return column.AllRows(nil, n)
}

func (f *frame) fail(row int32, p *problem) {
	if f.problems[row] == nil {
		f.problems[row] = p
	}
}

func (f *frame) lack(slot int, row int32, p *problem) {
	if f.lacked == nil {
		f.lacked = map[int]map[int32]*problem{}
	}
	if f.lacked[slot] == nil {
		f.lacked[slot] = map[int32]*problem{}
	}
	f.lacked[slot][row] = p
	f.fail(row, p)
}

func (f *frame) failLacking(t *term, rows []int32) {
	for _, slot := range t.reads {
		for row, p := range f.lacked[slot] {
			if _, wanted := slices.BinarySearch(rows, row); wanted {
				f.fail(row, p)
			}
		}
	}
}

// sound returns those of some rows that have no problem.
func (f *frame) sound(rows []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return f.problems[row] != nil })
}

func (f *frame) parse(slot int) {
	t, vector := cells.TypeOf(f.columns[slot]), &f.batch.Cols[slot]
	vector.Reset(t, f.batch.Len)
	for row, cell := range f.cells[slot] {
		v, err := cells.Parse(cell, t)
		if err != nil {
			if f.unreadable[slot] == nil {
				f.unreadable[slot] = map[int32]error{}
			}
			f.unreadable[slot][int32(row)] = err
		}
		// As in SQL, empty text is not null.
		if v.Null = v.Null || err != nil; t.Kind == column.Text {
			v.Null = cell == nil
		}
		vector.Set(row, v)
	}
	f.parsed[slot] = true
}

func (f *frame) evaluate(t *term, rows []int32) *column.Vector {
	f.failLacking(t, rows)
	for _, slot := range t.reads {
		if !f.parsed[slot] {
			f.parse(slot)
		}
		for row, err := range f.unreadable[slot] {
			if _, wanted := slices.BinarySearch(rows, row); wanted {
				f.fail(row, unreadable(f.columns[slot], f.cells[slot][row], err, "mend the value"))
			}
		}
	}
	before := len(f.evaluator.Failures)
	result := f.evaluator.Eval(t.e, expr.OneSide(0, &f.batch), rows)
	for _, failure := range f.evaluator.Failures[before:] {
		detail := strings.TrimSuffix(fmt.Sprintf("%s has no value: %s; %s", t.name, failure.Problem, failure.Mend), "; ")
		f.fail(failure.Row, &problem{Reason: "expression", Detail: detail, Rules: map[string]string{t.name: t.text}})
	}
	return result
}

// values returns a term's cells by row, of which only those of some rows have meaning.
func (f *frame) values(t *term, rows []int32) []change.Cell {
	if t.isPlain() {
		f.failLacking(t, rows)
		return f.cells[t.e.Slot]
	}
	result, values := f.evaluate(t, rows), make([]change.Cell, f.batch.Len)
	spelled := make(change.Row, 0, 12*len(rows))
	for _, row := range rows {
		start := len(spelled)
		spelled = cells.Append(spelled, result.Value(int(row)), t.e.Type)
		values[row], _ = spelled[start:].Next()
	}
	return values
}

// filter returns the rows that no condition turns away. One that fails on a row does not.
func (f *frame) filter(conditions []*term, rows []int32) []int32 {
	for _, t := range conditions {
		earlier := f.problems
		f.problems = make([]*problem, len(earlier))
		result := f.evaluate(t, rows)
		rows = slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return f.problems[row] == nil && !isTrue(result, row) })
		for row, p := range earlier {
			if p != nil {
				f.problems[row] = p
			}
		}
	}
	return rows
}

func isTrue(v *column.Vector, row int32) bool { return !v.IsNull(int(row)) && v.Ints[row] != 0 }

// judge gives a problem to each row that has none yet, and of which some rules are not true.
func (f *frame) judge(rules []*term, rows []int32) {
	if len(rules) == 0 {
		return
	}
	rows = f.sound(rows)
	broken := map[int32][]*term{}
	for _, rule := range rules {
		result := f.evaluate(rule, rows)
		for _, row := range rows {
			if !isTrue(result, row) {
				broken[row] = append(broken[row], rule)
			}
		}
	}
	for row, rules := range broken {
		p := &problem{Reason: "quality", Rules: map[string]string{}}
		var names []string
		for _, rule := range rules {
			p.Rules[rule.name], names = rule.text, append(names, fmt.Sprintf("%s (%s)", rule.name, fault.Shorten(rule.text, 200)))
		}
		p.Detail = "it fails " + strings.Join(names, " and ") + "; mend the data or the rule"
		f.fail(row, p)
	}
}

// keys returns the join key of some rows, after the join's number. It is "" where a part is null, as that equals nothing.
func (f *frame) keys(j *join, terms []*term, rows []int32) (keys []string, parts [][]change.Cell) {
	for _, t := range terms {
		parts = append(parts, f.values(t, rows))
	}
	keys = make([]string, f.batch.Len)
	var key []byte
next:
	for _, row := range rows {
		key = append(key[:0], j.number)
		for i, part := range parts {
			if part[row] == nil {
				continue next
			}
			key = j.collations[i].append(key, part[row])
		}
		keys[row] = string(key)
	}
	return keys, parts
}

// respell returns a cell of another kind or scale as a column would spell it. It never rounds.
func respell(cell change.Cell, c change.Column) (change.Cell, error) {
	t := cells.TypeOf(c)
	if cell == nil || t.Kind == column.Text && c.Kind != change.Float {
		return cell, nil
	}
	if c.Kind == change.Float || c.Kind == change.Decimal && c.Size == 0 && c.Scale == 0 {
		if appendNumber(nil, string(cell))[0] == verbatim && string(cell) != "NaN" && string(cell) != "Infinity" {
			return nil, column.ErrSyntax
		}
		return cell, nil
	}
	if t.Kind == column.Date {
		cell = change.Cell(strings.TrimSuffix(strings.TrimSuffix(string(cell), " 00:00:00"), "T00:00:00Z"))
	}
	v, err := cells.Parse(cell, t)
	if err != nil {
		return nil, err
	}
	if cell, _ = cells.Append(nil, v, t).Next(); cell != nil && c.Kind == change.Instant {
		cell = change.Cell(strings.Replace(string(cell), " ", "T", 1) + "Z")
	}
	return cell, nil
}
