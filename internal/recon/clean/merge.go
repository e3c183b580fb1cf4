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

// Merge is a sum or a dedupe.
type Merge struct {
	Rule   *plan.Rule
	Key    []row.KeyPart
	Layout *row.Layout // of the rows that arrive

	mark    int
	dropper int
	needed  []int      // the columns of a row that is not the first of its key
	folded  row.Prefix // that holds them
}

func (p *Program) compileMerge(r *plan.Rule, mark int) *Merge {
	m := &Merge{Rule: r, Layout: row.NewLayout(p.Columns, p.Types), mark: mark}
	for _, by := range r.By {
		m.Key = append(m.Key, row.KeyPart{Expr: by})
	}
	if r.Kind == plan.Sum {
		m.needed = append([]int{p.Optional}, r.Summed...)
	} else {
		m.dropper = p.addDropper(r)
		m.needed = row.Fields(p.Side.Index, r.Amount, r.Currency)
	}
	m.folded = m.Layout.Place(m.needed...)
	m.Layout.Finish()
	return m
}

// Adopt makes the last merge use the layout of cleaned rows, if no rule follows
// it. Its records can then go on as they are.
func (p *Program) Adopt(l *row.Layout) {
	last := len(p.Stages) - 1
	if last == 0 || slices.ContainsFunc(p.Stages[last].ops, func(o *op) bool { return o.kind != opMarked || len(o.body) > 0 }) {
		return
	}
	m := p.Stages[last-1].Merge
	m.Layout, m.folded = l, l.Holding(m.needed...)
}

// Entering appends to dst those of the rows that the rule applies to.
func (m *Merge) Entering(dst []int32, b *column.Batch, rows []int32) []int32 {
	return marked(dst, b, m.mark, rows)
}

// merging is a Cleaner's scratch for merges.
type merging struct {
	firsts, later wire.Window
	decoders      [2]row.Decoder
	merger        row.Merger
	totals        []total
	required      bool  // some member of the group is not optional
	summed        []int // the rows in firsts that stand for several
	summedRecords []string
	encoder       row.Encoder
	patches       []patch
	patchText     column.Arena
}

// patch is a value that a sum gives to one of the summed rows.
type patch struct {
	row, slot int
	value     column.Value
}

type total struct {
	column.Total
	some bool
}

// Merge applies a sum or dedupe to records that are sorted by key and then by
// order; an empty key stands for none. It hands on the records that result.
func (c *Cleaner) Merge(p *Program, m *Merge, store *exchange.Store, sorted *exchange.Sorted, emit func(records []string)) {
	c.merger.Store = store
	for lo, hi := 0, 0; lo < sorted.Len(); lo = hi {
		if hi = lo + 1; sorted.Key(lo) != "" {
			hi = sorted.KeyEnd(lo)
		}
		c.firsts.Add(sorted.Body(lo), sorted.Paged())
		switch {
		case hi-lo == 1:
		case m.Rule.Kind == plan.Sum:
			c.sum(p, m, sorted, lo, hi)
		default:
			for i := lo + 1; i < hi; i++ {
				if c.later.Add(sorted.Body(i), sorted.Paged()); c.later.Full() {
					c.dropLater(p, m)
				}
			}
		}
		if c.firsts.Full() || hi == sorted.Len() {
			c.emitFirsts(m, emit)
		}
	}
	c.dropLater(p, m)
}

func (c *Cleaner) dropLater(p *Program, m *Merge) {
	if d := &c.decoders[1]; len(c.later.Records) > 0 {
		b := d.Decode(m.Layout, m.folded, c.later.Records)
		c.Sink.Drop(p, m.dropper, b, d.All())
		c.later.Reset()
	}
}

func (c *Cleaner) emitFirsts(m *Merge, emit func(records []string)) {
	if records, d := c.firsts.Records, &c.decoders[0]; len(c.summed) > 0 {
		c.summedRecords = c.summedRecords[:0]
		for _, at := range c.summed {
			c.summedRecords = append(c.summedRecords, records[at])
		}
		b := d.Decode(m.Layout, m.Layout.Whole(), c.summedRecords)
		for _, p := range c.patches {
			b.Cols[p.slot].Set(p.row, p.value)
		}
		for i, record := range c.encoder.Encode(m.Layout, b, d.All()) {
			records[c.summed[i]] = record
		}
	}
	emit(c.firsts.Records)
	c.firsts.Reset()
	c.patchText.Reset()
	c.summed, c.patches = c.summed[:0], c.patches[:0]
}

// sum merges the records from lo to hi into the last row of firsts.
func (c *Cleaner) sum(p *Program, m *Merge, sorted *exchange.Sorted, lo, hi int) {
	c.totals, c.required = column.Sized(c.totals, len(m.Rule.Summed)), false
	clear(c.totals)
	for i := lo; i < hi; i++ {
		record := sorted.Body(i)
		if i > lo {
			c.merger.Add(row.Order(record))
		}
		c.merger.AddOthers(row.Others(record))
		if c.later.Add(record, sorted.Paged()); c.later.Full() || i == hi-1 {
			c.addLater(p, m)
		}
	}
	first, at := len(c.firsts.Records)-1, len(c.summed)
	c.summed = append(c.summed, first)
	c.patches = append(c.patches, patch{at, p.Others, column.Value{Text: c.patchText.Clone(c.merger.Finish())}})
	if c.required {
		c.patches = append(c.patches, patch{at, p.Optional, column.Value{Null: true}})
	}
	for i, slot := range m.Rule.Summed {
		sum, fits := c.totals[i].Value()
		if !fits {
			c.Sink.Fail(p.Side.Index, row.Order(c.firsts.Records[first]), m.Rule.Origin, expr.Failure{
				Problem: fmt.Sprintf("the sum of %s has more than %d digits", p.Side.Fields[slot].Name, column.MaxDigits),
				Mend:    "check these records, or give the field fewer decimal places",
			})
		}
		c.patches = append(c.patches, patch{at, slot, column.Value{Null: !fits || !c.totals[i].some, Number: sum}})
	}
}

func (c *Cleaner) addLater(p *Program, m *Merge) {
	b := c.decoders[1].Decode(m.Layout, m.folded, c.later.Records)
	for i, slot := range m.Rule.Summed {
		v, t := &b.Cols[slot], &c.totals[i]
		for r := range b.Len {
			if !v.IsNull(r) {
				t.Add(v.Number(r))
				t.some = true
			}
		}
	}
	if p.HasOptional() && len(b.Cols[p.Optional].Nulls) != 0 {
		c.required = true
	}
	c.later.Reset()
}
