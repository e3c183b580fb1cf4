package matching

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/explain"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// conclude deals with the rows that no pass has matched. The end is in the partition of their source, and so may report on them.
func (t *task) conclude(n *node, w *work) {
	var breaks [2][]*item
	for i := range w.items {
		switch it, rank := &w.items[i], rankOf(w.items[i].note); {
		case it.is(isOpen):
		case rank == rankFailed:
			t.withdraw(n, it)
			reason, problem := readFailure(it.note)
			t.report(t.quarantineOf(&it.entry), job.Finding{Time: it.spoils(), Reason: strings.Clone(reason), Detail: strings.Clone(problem)}, &it.entry)
			n.table.Keep(&it.Item, isOpen)
		case it.time > t.horizon:
			n.table.Keep(&it.Item, hold.Waits|t.upholdBreak(it))
		case rank == rankPromised && it.flags&isOptional != 0:
			n.table.Keep(&it.Item, t.upholdBreak(it))
		case rank == rankDropped || it.flags&isOptional != 0 && rank != rankDisagreed:
			t.withdraw(n, it)
			t.settle(n, &it.entry, dropped)
			t.remove(n, it)
		default:
			breaks[it.side] = append(breaks[it.side], it)
			n.table.Keep(&it.Item, isOpen)
		}
	}
	for side, items := range breaks {
		if len(items) > 0 {
			t.reportBreaks(side, items)
		}
	}
}

// upholdBreak keeps open the break of a row that has come back with no match, and is not due: the gate may have been
// told that its first time is checked. It returns the item's bit for that.
func (t *task) upholdBreak(it *item) uint8 {
	if !it.is(stands) && !t.isDoubted(&it.entry) {
		return 0
	}
	t.uphold(t.breakOf(&it.entry), job.Finding{}, &it.entry)
	return stands
}

func (t *task) reportBreaks(side int, items []*item) {
	d, layout, records := &t.describer, t.layouts[side], make([]string, len(items))
	for i, it := range items {
		records[i] = it.record
	}
	b := d.decoder.Decode(layout, layout.Whole(), records)
	d.begin(t.plan, side, b, d.decoder.All())
	for i, it := range items {
		f := job.Finding{Time: it.spoils(), Reason: reasons[rankOf(it.note)].String()}
		t.Figures.Unmatched++
		if d.fill(&f, i); rankOf(it.note) == rankPromised {
			f.Detail = "a later pass gives it a newer row, whose own counterpart may yet come"
			t.uphold(t.breakOf(&it.entry), f, &it.entry)
			continue
		}
		if it.note != "" {
			counterpart, detail := readNote(it.note)
			if f.Detail = strings.Clone(detail); counterpart != "" {
				f.Evidence = evidence(map[string]string{"counterpart": t.spellKey(&entry{side: 1 - side, key: counterpart})})
			}
		}
		t.report(t.breakOf(&it.entry), f, &it.entry)
	}
}

// describer spells cleaned rows for findings.
type describer struct {
	decoder          row.Decoder
	eval             expr.Evaluator
	side             *plan.Side
	batch            *column.Batch
	amount, currency *column.Vector
	keys             []string
}

func (d *describer) begin(p *plan.Plan, side int, b *column.Batch, rows []int32) {
	d.keys = explain.Keys(d.keys, &d.eval, p, side, b, rows)
	d.money(p.Sides[side], b, rows)
}

func (d *describer) money(s *plan.Side, b *column.Batch, rows []int32) {
	d.side, d.batch, d.amount, d.currency = s, b, nil, nil
	if d.eval.Reset(); s.Amount != nil {
		d.amount = d.eval.Eval(s.Amount, expr.OneSide(s.Index, b), rows)
	}
	if s.Currency != nil {
		d.currency = d.eval.Eval(s.Currency, expr.OneSide(s.Index, b), rows)
	}
}

func (d *describer) fill(f *job.Finding, i int) {
	var room [64]byte
	spell := func(v *column.Vector) string {
		if v == nil || v.IsNull(i) {
			return ""
		}
		return string(v.Append(room[:0], i))
	}
	f.Amount, f.Currency, f.MatchKey = spell(d.amount), spell(d.currency), d.keys[i]
	f.Fields = make([]job.Field, len(d.side.Fields))
	values := make([]string, len(f.Fields))
	for slot, field := range d.side.Fields {
		f.Fields[slot] = job.Field{Name: field.Name, Type: field.Type}
		if values[slot] = spell(&d.batch.Cols[slot]); values[slot] != "" {
			f.Fields[slot].Value = &values[slot]
		}
	}
}
