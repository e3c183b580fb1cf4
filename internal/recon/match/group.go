package match

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// Group is the rows of one side that a step takes together, in file order. There may be millions.
type Group struct {
	layout *row.Layout
	sorted *exchange.Sorted
	// Its rows are a stretch of the sorted ones, unless they are picked.
	from, rows int
	picked     []int

	totals []plan.Total
	values []column.Value

	window  wire.Window
	buffers [2][]byte
	first   []byte
}

func (g *Group) reset(layout *row.Layout, sorted *exchange.Sorted, from, rows int) {
	g.layout, g.sorted, g.from, g.rows = layout, sorted, from, rows
	g.picked, g.totals, g.values = g.picked[:0], nil, g.values[:0]
}

// Len returns the number of rows.
func (g *Group) Len() int { return g.rows }

// First returns the earliest row, valid while the group is.
func (g *Group) First() string {
	g.first = append(g.first[:0], g.record(0)...)
	return column.String(g.first)
}

// Each visits the rows, some at a time. They carry the group's totals.
func (g *Group) Each(visit func(records []string)) {
	for i := range g.rows {
		if g.window.Add(g.record(i), len(g.totals) > 0 || g.sorted.Paged()); g.window.Full() || i == g.rows-1 {
			visit(g.window.Records)
			g.window.Reset()
		}
	}
}

func (g *Group) record(i int) string {
	at := g.from + i
	if len(g.picked) > 0 {
		at = g.picked[i]
	}
	record := g.sorted.Body(at)
	for t, total := range g.totals {
		buffer := &g.buffers[t%2]
		*buffer = g.layout.Amend((*buffer)[:0], record, total.Slot, g.values[t])
		record = column.String(*buffer)
	}
	return record
}

// summing returns the condition that asked for a total.
func summing(pass *plan.Pass, side int, t plan.Total) *plan.Condition {
	for i := range len(pass.Where) + len(pass.Agree) {
		for _, slot := range row.Fields(side, conditionAt(pass, i).Expr) {
			if slot == t.Slot {
				return conditionAt(pass, i)
			}
		}
	}
	return pass.Where[0]
}

// dividers are the values that the rows of a group share, besides its key. A row that lacks one stays alone.
func dividers(p *plan.Plan, pass *plan.Pass, side int) (parts []row.KeyPart) {
	for _, e := range pass.GroupBy[side] {
		parts = append(parts, row.KeyPart{Expr: e})
	}
	if c := p.Sides[side].Currency; c != nil {
		parts = append(parts, row.KeyPart{Expr: c})
	}
	return parts
}

// divider tells apart the rows that may not be in one group.
type divider struct {
	keyer row.Keyer
	keyed []int32
	keys  []string
	key   []byte
}

// divide prepares for calls of keyOf on some rows, in order.
func (m *Matcher) divide(d *divider, pass *plan.Pass, parts []row.KeyPart, side int, b *column.Batch, rows []int32) {
	d.keyed = d.keyer.Eval(&m.eval, parts, expr.OneSide(side, b), rows)
	if d.keys = d.keyer.Keys(); len(m.eval.Failures) > 0 {
		m.reportFailures(&plan.Condition{Origin: plan.Origin{Text: "group_by", Place: pass.Place}}, side, b)
	}
}

// keyOf extends a row's key, so that only the rows that it may be grouped with have the same.
func (d *divider) keyOf(key string, r int32, order int64) string {
	d.key = append(d.key[:0], key...)
	if len(d.keyed) > 0 && d.keyed[0] == r {
		d.key = append(append(d.key, 0), d.keys[0]...)
		d.keyed, d.keys = d.keyed[1:], d.keys[1:]
	} else {
		d.key = wire.AppendInt(append(d.key, 1), order)
	}
	return column.String(d.key)
}
