package story

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/recon/row"
)

// unit is what a pass pairs: a row, a group or a subset.
type unit struct {
	books *books
	half  int // which of a condition's two it is
	first int64
	use   use // of its first row

	count, records int64
	names          []string // of its first few records
	heads          []string // of its first few rows
	leftOut        []LeftOut

	totals []column.Sum
	// sample is its first rows. Extremes are those that give each tolerance its least and its greatest operand.
	sample   [][]column.Value
	extremes map[*plan.Condition]*[2]extreme
	batch    column.Batch // both together, with the totals
}

type extreme struct {
	operand column.Value
	row     []column.Value
}

const (
	mostNames       = 6
	mostHeads       = 32 // a subset's rows
	mostSampleCells = 50_000
)

// name counts a row, and notes its records.
func (u *unit) name(w *replay.Worker, b *column.Batch, i int) {
	p := u.books.Program
	order, others := b.Cols[p.Order].Ints[i], b.Cols[p.Others].Texts[i]
	if u.count == 0 {
		u.first = order
	}
	if u.count, u.records = u.count+1, u.records+row.Count(others); len(u.heads) < mostHeads {
		u.heads = append(u.heads, u.books.Names.Name(order))
	}
	if u.records <= mostNames {
		w.Records(order, others, func(order int64) { u.names = append(u.names, u.books.Names.Name(order)) })
	}
}

func (u *unit) lines() string {
	if u.records > mostNames {
		return fmt.Sprintf("%s and %s more", u.heads[0], report.Grouped(fmt.Sprint(u.records-1)))
	}
	names := slices.Clone(u.names)
	slices.SortFunc(names, func(a, b string) int {
		x, _ := u.books.Names.Order(a)
		y, _ := u.books.Names.Order(b)
		return int(x - y)
	})
	return strings.Join(names, " ")
}

func (u *unit) describe() *Rows { return &Rows{u.books.Name, u.lines(), u.count, u.leftOut} }

func (v *visit) newUnit(b *books, half int) *unit {
	return &unit{books: b, half: half, totals: make([]column.Sum, len(v.Totals[half])), extremes: map[*plan.Condition]*[2]extreme{}}
}

// add takes some rows of a block into a unit.
func (v *visit) add(u *unit, b *block, rows []int32) {
	if len(rows) == 0 {
		return
	}
	if u.count == 0 {
		u.use = b.use(rows[0])
	}
	for _, i := range rows {
		if u.name(b.worker, b.Batch, int(i)); len(u.sample) < mostHeads || len(u.sample)*len(b.Cols) < mostSampleCells {
			u.sample = append(u.sample, valuesAt(b.Batch, u.books.Program.Types, int(i)))
		}
	}
	for k, t := range v.Totals[u.half] {
		values := v.eval.Eval(t.Of, replay.Both(b.Batch), rows)
		for _, i := range rows {
			u.totals[k].Add(values.Value(int(i)))
		}
	}
	for _, c := range v.conditions() {
		if c.Kind != plan.Tolerance || c.Summed || !v.Many[u.half] {
			continue
		}
		if u.extremes[c] == nil {
			u.extremes[c] = new([2]extreme)
		}
		values := v.eval.Eval(c.Operands[u.half], replay.Both(b.Batch), rows)
		for _, i := range rows {
			for end := range u.extremes[c] {
				e, value := &u.extremes[c][end], values.Value(int(i))
				if e.row == nil || !e.operand.Null && (value.Null || value.Number.Cmp(e.operand.Number) == 2*end-1) {
					*e = extreme{value, valuesAt(b.Batch, u.books.Program.Types, int(i))}
				}
			}
		}
	}
}

// finish makes the unit's batch, with the extremes first.
func (v *visit) finish(u *unit) *unit {
	var rows [][]column.Value
	for _, c := range v.conditions() {
		if e := u.extremes[c]; e != nil && u.count > 1 {
			rows = append(rows, e[0].row, e[1].row)
		}
	}
	rows = append(rows, u.sample...)
	for k, t := range v.Totals[u.half] {
		for _, values := range rows {
			values[t.Slot], _ = u.totals[k].Value()
		}
	}
	u.batch = batchOf(u.books.Program.Types, rows)
	return u
}

// fetch returns as one unit the rows that start with some records.
func (v *visit) fetch(b *books, half int, orders ...int64) *unit {
	u := v.newUnit(b, half)
	orders = slices.Sorted(slices.Values(orders))
	b.scan(func(rows *block) {
		v.add(u, rows, slices.DeleteFunc(rows.all, func(i int32) bool {
			_, found := slices.BinarySearch(orders, rows.orders[i])
			return !found
		}))
	}, orders...)
	if u.count == 0 {
		v.run.Store.Fail(errMismatch)
		u.sample, u.heads = [][]column.Value{make([]column.Value, len(b.Program.Types))}, []string{""}
	}
	return v.finish(u)
}
