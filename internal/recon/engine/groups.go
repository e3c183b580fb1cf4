package engine

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/recon/tally"
	"github.com/tieout/tieout/internal/wire"
)

// whole is some rows of one side, taken as one: their records, and their amount as a vector of one.
type whole struct {
	order            int64
	others           []byte
	total            column.Total
	amount, currency column.Vector
	code             []byte
}

// addToWhole takes the rows in any order, but the earliest first.
func (w *worker) addToWhole(s *side, records []string) {
	g := &w.wholes[s.Index]
	b := w.decoders[0].Decode(s.layout, s.amounts, records)
	amounts := w.amounts(s.Index, s.Amount, s.Currency, b, w.decoders[0].All())
	for i, record := range records {
		if g.order == 0 {
			g.order, g.total, g.code = row.Order(record), column.Total{}, append(g.code[:0], amounts.Currency(i)...)
		} else {
			w.merger.Add(row.Order(record))
		}
		if w.merger.AddOthers(row.Others(record)); s.Amount != nil {
			g.total.Add(amounts.Values.Number(i))
		}
	}
	w.eval.Reset()
}

// finishWhole returns what was added, valid until more is.
func (w *worker) finishWhole(s *side) (l listed, a tally.Amounts) {
	g := &w.wholes[s.Index]
	g.others = append(g.others[:0], w.merger.Finish()...)
	l, g.order = listed{order: g.order, others: column.String(g.others)}, 0
	if s.Amount != nil {
		sum, fits := g.total.Value()
		if !fits {
			w.tooLarge(s.Index, l.order, "the amount of this row's group")
		}
		a.Values = &g.amount
		a.Values.Reset(s.Amount.Type, 1)
		a.Values.SetNumber(0, sum)
	}
	if s.Currency != nil {
		a.Currencies = &g.currency
		a.Currencies.Reset(s.Currency.Type, 1)
		a.Currencies.Texts[0] = column.String(g.code)
	}
	return l, a
}

// Grouped uses up the rows of two groups, as a match or as breaks of each other.
func (w *worker) Grouped(step *match.Step, groups [2]*match.Group) {
	firsts := [2]string{groups[plan.Left].First(), groups[plan.Right].First()}
	if step.Purpose == match.Disagree {
		w.addDisagreeingGroups(step.Pass, groups, firsts)
		return
	}
	at := exchange.Position{Order: row.Order(firsts[plan.Left]), Second: row.Order(firsts[plan.Right]), Third: int64(step.Pass)}
	var lists [2]listed
	var amounts [2]tally.Amounts
	for i, s := range w.sides {
		groups[i].Each(func(records []string) { w.addMembers(s, at, records) })
		lists[i], amounts[i] = w.finishWhole(s)
	}
	w.countMatches(step.Pass, &amounts, []int32{0})
	w.noteDifference(step.Pass, &amounts, 0, at.Order)
	w.addGroups(at, lists)
}

func (w *worker) addMembers(s *side, at exchange.Position, records []string) {
	w.take(s, records)
	w.addToWhole(s, records)
	if !w.keepsFields() {
		return
	}
	for _, record := range records {
		at.Fourth = memberEntry(s.Index, row.Order(record))
		w.matches.Add(w.id, at, wire.Bytes(record))
	}
	w.members[w.matches.Range(at.Order)].Add(int64(len(records)))
}

// addGroups stores a match whose difference is in w.text.
func (w *worker) addGroups(at exchange.Position, lists [2]listed) {
	w.record, at.Fourth = appendGroups(wire.AppendText(w.record[:0], column.String(w.text)), lists), entryGroups
	w.matches.Add(w.id, at, w.record)
}

// addDisagreeingGroups makes each row a break of the other group's first.
func (w *worker) addDisagreeingGroups(pass int, groups [2]*match.Group, firsts [2]string) {
	w.sheet.Passes[pass].Disagreeing++
	var pairs [2][]string
	for side, s := range w.sides {
		var copies []string
		groups[side].Each(func(records []string) {
			for copies = copies[:0]; len(copies) < len(records); {
				copies = append(copies, firsts[1-side])
			}
			pairs[side], pairs[1-side] = records, copies
			w.take(s, records)
			for i, c := range w.comparer.Compare(pass, pairs) {
				s.open.Writer(w.id).Add(w.partition, records[i])
				w.addFinding(side, rankDisagreed, pass, pairs, i, string(c))
			}
		})
	}
}
