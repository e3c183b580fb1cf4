package metric

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
	"github.com/tieout/tieout/internal/watch/metric/query"
)

// rowReader works out what rows contribute. A contribution is a change.Row: its first cell is the row of
// the dimensions, and each of the others is an aggregate's value, or null.
type rowReader struct {
	*query.Program
	// tested loads the columns that where reads. The rest are loaded only for rows that pass, so that
	// a bad cell in a row that does not count is no fault.
	tested, rest cells.Loader
	// lacking has the first of the fields that each schema is without, or -1.
	lacking map[*change.Schema]int

	batch column.Batch
	ev    expr.Evaluator
	all   []int32
	// By row: whether it passes where, and why it cannot be counted.
	passes   []bool
	problems []string
	// By dimension, then by aggregate. taken is false for the rows that an aggregate's filter leaves out.
	values []*column.Vector
	taken  [][]bool

	dimensions change.Row
	value      []byte
}

func (r *rowReader) open(p *query.Program) {
	loader := func(from, to int) cells.Loader {
		return cells.Loader{Fields: p.Fields[from:to], Parse: func(f int, cell change.Cell) (column.Value, error) {
			return parseCell(cell, p.Columns[from+f].Kind, p.Fields[from+f].Type)
		}}
	}
	r.Program, r.tested, r.rest = p, loader(0, p.Tested), loader(p.Tested, len(p.Fields))
	r.taken, r.lacking = make([][]bool, len(p.Aggregates)), map[*change.Schema]int{}
}

// parseCell differs from a plan's reading in that empty text is not null, and a float is a number.
func parseCell(cell change.Cell, kind change.Kind, t column.Type) (column.Value, error) {
	switch {
	case cell == nil:
	case kind == change.Bytes:
		return column.Value{Text: hex.EncodeToString(cell)}, nil
	case t.Kind == column.Text:
		return column.Value{Text: column.String(cell)}, nil
	case kind == change.Float:
		v, err := cells.Parse(cell, t)
		_, exponent, _ := strings.Cut(strings.ToLower(column.String(cell)), "e")
		if err == nil || len(exponent) > len("-308") {
			return v, err
		}
		if exact, ok := new(big.Rat).SetString(column.String(cell)); ok {
			cell = change.Cell(exact.FloatString(query.FloatPlaces))
		}
	}
	return cells.Parse(cell, t)
}

// read evaluates the after images of some changes. The results last until the next call.
func (r *rowReader) read(changes []*change.Change) {
	n := len(changes)
	r.ev.Reset()
	r.batch.Shape(n, len(r.Fields))
	r.passes, r.problems = cleared(r.passes, n), cleared(r.problems, n)
	r.all = r.all[:0]
	for i, c := range changes {
		if len(c.After) > 0 {
			r.all = append(r.all, int32(i))
		}
	}
	in, rows := expr.OneSide(query.OfRow, &r.batch), r.all
	if r.Where != nil {
		r.noteBad(r.tested.Load(r.batch.Cols[:r.Tested], n, func(i int) (*change.Schema, change.Row) { return changes[i].Schema, changes[i].After }))
		rows = r.ev.Filter(r.Where, in, rows)
	}
	mark(r.passes, rows)
	r.noteLacking(changes)
	r.noteBad(r.rest.Load(r.batch.Cols[r.Tested:], n, func(i int) (*change.Schema, change.Row) {
		if !r.passes[i] {
			return nil, nil
		}
		return changes[i].Schema, changes[i].After
	}))
	r.values = r.values[:0]
	for _, d := range r.Dimensions {
		r.values = append(r.values, r.ev.Eval(d, in, rows))
	}
	for i, a := range r.Aggregates {
		taken := rows
		if a.Filter != nil {
			taken = r.ev.Filter(a.Filter, in, rows)
		}
		r.taken[i] = cleared(r.taken[i], n)
		mark(r.taken[i], taken)
		r.values = append(r.values, r.ev.Eval(a.Arg, in, taken))
	}
	noteFailures(r.problems, r.ev.Failures)
}

// noteLacking holds the rows that are without a column which they need. Read as null, it would lower a total unseen.
func (r *rowReader) noteLacking(changes []*change.Change) {
	var last *change.Schema
	var at int
	for _, i := range r.all {
		if s := changes[i].Schema; s != last {
			last, at = s, r.firstLacking(s)
		}
		if at >= 0 && (at < r.Tested || r.passes[i]) {
			r.problems[i] = fmt.Sprintf("%s had no column %s when this was written; restore the column and take a snapshot, or change the metric", last.Table, fault.Quote(r.Fields[at].Name))
		}
	}
}

func (r *rowReader) firstLacking(s *change.Schema) int {
	at, known := r.lacking[s]
	if !known {
		at = slices.IndexFunc(r.Fields, func(f cells.Field) bool { return cells.Find(s.Columns, f.Name) < 0 })
		r.lacking[s] = at
	}
	return at
}

func (r *rowReader) noteBad(bad []cells.Bad) {
	for _, b := range bad {
		r.problems[b.Row] = cmp.Or(r.problems[b.Row], b.Problem+"; correct it in the source, or leave such rows out with where")
	}
}

// noteFailures keeps the first problem of each row.
func noteFailures(problems []string, failures []expr.Failure) {
	for _, f := range failures {
		problems[f.Row] = cmp.Or(problems[f.Row], (&expr.Error{Problem: f.Problem, Mend: f.Mend}).Error())
	}
}

func cleared[T any](s []T, n int) []T {
	s = column.Sized(s, n)
	clear(s)
	return s
}

func mark(flags []bool, rows []int32) {
	for _, row := range rows {
		flags[row] = true
	}
}

// appendContribution adds that of a row which has passed.
func (r *rowReader) appendContribution(dst change.Row, row int) change.Row {
	r.dimensions = r.dimensions[:0]
	for _, v := range r.values[:len(r.Dimensions)] {
		r.dimensions = change.AppendCell(r.dimensions, r.cell(v, row))
	}
	dst = change.Append(dst, r.dimensions)
	for i, a := range r.Aggregates {
		var cell change.Cell
		if r.taken[i][row] {
			cell = r.cell(r.values[len(r.Dimensions)+i], row)
		}
		switch {
		case a.Func == query.Max:
			invert(cell)
		case a.Func == query.Count && !a.Distinct:
			cell = cell[:0] // only whether it is null matters
		}
		dst = change.AppendCell(dst, cell)
	}
	return dst
}

func (r *rowReader) cell(v *column.Vector, row int) change.Cell {
	if v.Type.Kind == column.None || v.IsNull(row) {
		return nil
	}
	r.value = appendValue(r.value[:0], v, row)
	return r.value
}
