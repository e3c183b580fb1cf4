package clean

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// Merge is a sum or a dedupe. Only its keys and summed fields are brought
// together, and it answers with an edit for each row that is not alone in its
// key. An empty edit removes the row, and any other gives it its sums.
type Merge struct {
	Rule   *plan.Rule
	Key    []row.KeyPart
	Layout *row.Layout
	Needs  row.Prefix

	mark    int
	dropper int
}

func (p *Program) compileMerge(r *plan.Rule, mark int) *Merge {
	m := &Merge{Rule: r, Layout: row.NewLayout(p.Columns, p.Types), mark: mark}
	for _, by := range r.By {
		m.Key = append(m.Key, row.KeyPart{Expr: by})
	}
	if r.Kind == plan.Sum {
		m.Needs = m.Layout.Place(append([]int{p.Optional}, r.Summed...)...)
	} else {
		m.dropper = p.addDropper(r)
	}
	return m
}

// Entering appends to dst those of the rows that the rule applies to.
func (m *Merge) Entering(dst []int32, b *column.Batch, rows []int32) []int32 {
	return marked(dst, b, m.mark, rows)
}

// merging is a Cleaner's scratch for merges.
type merging struct {
	members  wire.Window
	decoder  row.Decoder
	merger   row.Merger
	totals   []column.Sum
	required bool // some member of the group is not optional
	edit     []byte
	sums     column.Arena // the Others of the batch's merged rows
}

// Merge goes through records that are sorted by key and then by order.
func (c *Cleaner) Merge(p *Program, m *Merge, store *exchange.Store, sorted *exchange.Sorted, edit func(order int64, edit []byte)) {
	c.merger.Store = store
	for lo, hi := 0, 0; lo < sorted.Len(); lo = hi {
		if hi = sorted.KeyEnd(lo); hi-lo > 1 && m.Rule.Kind == plan.Sum {
			c.sum(p, m, sorted, lo, hi)
			edit(sorted.At(lo).Order, c.edit)
		}
		for i := lo + 1; i < hi; i++ {
			edit(sorted.At(i).Order, nil)
		}
	}
}

// sum makes c.edit the edit for the first of the records from lo to hi.
func (c *Cleaner) sum(p *Program, m *Merge, sorted *exchange.Sorted, lo, hi int) {
	c.totals, c.required = column.Sized(c.totals, len(m.Rule.Summed)), false
	clear(c.totals)
	for i := lo; i < hi; i++ {
		record := sorted.Body(i)
		if i > lo {
			c.merger.Add(row.Order(record))
		}
		c.merger.AddOthers(row.Others(record))
		if c.members.Add(record, sorted.Paged()); c.members.Full() || i == hi-1 {
			c.addMembers(p, m)
		}
	}
	c.edit = wire.AppendBool(wire.AppendText(c.edit[:0], c.merger.Finish()), c.required)
	for i, slot := range m.Rule.Summed {
		sum, fits := c.totals[i].Value()
		if !fits {
			c.Sink.Fail(p.Side.Index, sorted.At(lo).Order, m.Rule.Origin, expr.Failure{
				Problem: fmt.Sprintf("the sum of %s has more than %d digits", p.Side.Fields[slot].Name, column.MaxDigits),
				Mend:    "check these records, or give the field fewer decimal places",
			})
		}
		c.edit = wire.AppendNumber(wire.AppendBool(c.edit, sum.Null), sum.Number)
	}
}

func (c *Cleaner) addMembers(p *Program, m *Merge) {
	b := c.decoder.Decode(m.Layout, m.Needs, c.members.Records)
	for i, slot := range m.Rule.Summed {
		v, t := &b.Cols[slot], &c.totals[i]
		for r := range b.Len {
			t.Add(v.Value(r))
		}
	}
	c.required = c.required || p.HasOptional() && slices.Contains(b.Cols[p.Optional].Nulls, true)
	c.members.Reset()
}

// Edit applies a merge's edits to some rows of a batch, and returns those that
// remain, in the same storage.
func (c *Cleaner) Edit(p *Program, m *Merge, b *column.Batch, rows []int32, edits *exchange.Sorted) []int32 {
	c.sums.Reset()
	removed := c.borrow()
	for r, at := range edits.Join(b.Cols[p.Order].Ints) {
		edit := wire.Reader(edits.Body(at))
		if edit == "" {
			removed = append(removed, int32(r))
			continue
		}
		b.Cols[p.Others].Set(r, column.Value{Text: c.sums.Clone(edit.Text())})
		if edit.Bool() {
			b.Cols[p.Optional].SetNull(r)
		}
		for _, slot := range m.Rule.Summed {
			b.Cols[slot].Set(r, column.Value{Null: edit.Bool(), Number: edit.Number()})
		}
	}
	if len(removed) > 0 {
		if m.Rule.Kind == plan.Dedupe {
			c.Sink.Drop(p, m.dropper, b, removed)
		}
		rows = column.Without(rows[:0], rows, removed)
	}
	c.giveBack(removed)
	return rows
}
