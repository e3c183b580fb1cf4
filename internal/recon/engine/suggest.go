package engine

import (
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/recon/tally"
	"github.com/tieout/tieout/internal/wire"
)

// suggest runs the passes that only suggest, over the breaks.
func (r *run) suggest() error {
	steps := match.Suggestions(r.plan)
	if len(steps) == 0 {
		return nil
	}
	r.clock.begin("suggesting", 0.03)
	r.suggestions = r.newOrdered(r.sides[plan.Left], "suggestions")
	for _, stage := range match.Stages(steps) {
		if _, err := r.arrangeAndRun(stage, [2]*exchange.Set{r.sides[0].open, r.sides[1].open}, false); err != nil {
			return err
		}
	}
	return nil
}

// Suggested stores the groups, their difference, and the first row of each, from which the evidence is told.
func (w *worker) Suggested(step *match.Step, groups [2]*match.Group, rank int) {
	var lists [2]listed
	var amounts [2]tally.Amounts
	for i, s := range w.sides {
		groups[i].Each(func(records []string) { w.addToWhole(s, records) })
		lists[i], amounts[i] = w.finishWhole(s)
	}
	shareCurrency(&amounts)
	w.spellDifference(step.Pass, &amounts, 0, lists[plan.Left].order)
	w.record = appendGroups(wire.AppendText(w.record[:0], column.String(w.text)), lists)
	for _, g := range groups {
		w.record = wire.AppendText(w.record, row.Lead(g.First()))
	}
	at := exchange.Position{Order: lists[plan.Left].order, Second: int64(step.Pass), Third: int64(rank), Fourth: lists[plan.Right].order}
	w.suggestions.Add(w.id, at, w.record)
}

func (r *run) suggestionsTable() table {
	header := []string{"pass", r.sides[plan.Left].Name, r.sides[plan.Right].Name, "rank", "difference", "evidence"}
	return table{"suggestions.csv", header, r.suggestions, func(w *worker, _ int, sorted *exchange.Sorted) {
		for i := range sorted.Len() {
			at, in := sorted.At(i).Position(), wire.Reader(sorted.Body(i))
			pass, difference, lists := w.plan.Passes[at.Second], in.Text(), readGroups(&in)
			w.sheet.Passes[at.Second].Suggestions++
			w.part.Bytes = result.AppendText(w.part.Bytes, pass.Name)
			for side, l := range lists {
				w.comma()
				w.linesCell(w.sides[side], l.order, l.others, uncounted)
			}
			w.part.Bytes = strconv.AppendInt(append(w.part.Bytes, ','), at.Third, 10)
			w.part.Bytes = append(append(w.part.Bytes, ','), difference...)
			w.textCell(w.comparer.Evidence(pass, [2]string{in.Text(), in.Text()}))
			w.part.EndRow()
		}
	}}
}
