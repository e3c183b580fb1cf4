package engine

import (
	"cmp"
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/recon/tally"
	"github.com/tieout/tieout/internal/wire"
)

// A finding is something that may explain a break. A side's findings sort by
// the row's order, their rank, the counterpart's order and the pass, and the
// first is the one that is given. The row itself comes last.
const (
	rankDisagreed = iota
	rankAmbiguous
	rankTaken
	rankSameKey
	rankRow
)

// mostCounterpartRecords keeps breaks from each repeating a huge list. A
// counterpart with more records than this is named by its first.
const mostCounterpartRecords = 2_000

func brief(others string) string {
	if row.Count(others) > mostCounterpartRecords {
		return ""
	}
	return others
}

// addFinding stores the counterpart's other records, and then the detail.
func (w *worker) addFinding(side, rank, pass int, records [2][]string, i int, detail string) {
	counterpart := records[1-side][i]
	w.record = append(wire.AppendText(w.record[:0], brief(row.Others(counterpart))), detail...)
	at := exchange.Position{Order: row.Order(records[side][i]), Second: int64(rank), Third: row.Order(counterpart), Fourth: int64(pass)}
	w.sides[side].breaks.Add(w.id, at, w.record)
}

// Left passes a row on to the next step.
func (w *worker) Left(side int, record string) {
	if to := w.leftovers[side]; to != nil {
		to.Add(w.partition, record)
	} else {
		w.sides[side].unused.Add(w.id, exchange.Position{Order: row.Order(record)}, nil) // the row is still on the shelf
	}
}

// Limited counts the rows that a limit touched.
func (w *worker) Limited(step *match.Step, cutShort, approximate int) {
	if step.IsPass() {
		w.sheet.Passes[step.Pass].CutShort += int64(cutShort)
		w.sheet.Passes[step.Pass].Approximate += int64(approximate)
	} else {
		w.sheet.ExplanationsCutShort += int64(cutShort)
	}
}

// OutOfSteps counts a target or a pair of groups that was given up.
func (w *worker) OutOfSteps(step *match.Step) { w.sheet.Passes[step.Pass].OutOfSteps++ }

// Refuse stops the run at a pass that would compare all pairs.
func (w *worker) Refuse(step *match.Step, rows [2]int64) {
	// Of several keys, the message is that of the largest.
	w.offer(plan.Left, -rows[0]*rows[1], func() *fault.Error { return w.allPairs(step, rows) })
}

// Found keeps what may explain some rows.
func (w *worker) Found(step *match.Step, side int, records [2][]string, candidates []int) {
	switch step.Purpose {
	case match.FindKey:
		for i, counterpart := range records[1-side] {
			w.addFinding(side, rankSameKey, 0, records, i, counterpart) // compared only if it is the one given
		}
	case match.FindTaken:
		for i := range candidates {
			w.addFinding(side, rankTaken, step.Pass, records, i, "")
		}
	default:
		w.sheet.Passes[step.Pass].Ambiguous += int64(len(candidates))
		for i, n := range candidates {
			w.text = wire.AppendInt(w.text[:0], n)
			w.addFinding(side, rankAmbiguous, step.Pass, records, i, column.String(w.text))
		}
	}
}

// Paired uses rows up, as matches or as breaks of each other.
func (w *worker) Paired(step *match.Step, records [2][]string) {
	for i, s := range w.sides {
		if step.Keyed {
			break // these rows stay on the shelf
		}
		w.take(s, records[i])
	}
	if step.Purpose == match.Disagree {
		records = w.addDisagreeing(step.Pass, records)
	}
	if len(records[0]) > 0 {
		w.addMatches(step.Pass, records)
	}
}

// take keeps used rows, for the breaks that would have matched them.
func (w *worker) take(s *side, records []string) {
	taken := s.taken.Writer(w.id)
	for _, record := range records {
		taken.Add(w.partition, record)
	}
}

// addDisagreeing returns the pairs that agree after all, which only a search cut short leaves.
func (w *worker) addDisagreeing(pass int, records [2][]string) (agreeing [2][]string) {
	for i, c := range w.comparer.Compare(pass, records) {
		if c.Agrees() {
			agreeing = [2][]string{append(agreeing[0], records[0][i]), append(agreeing[1], records[1][i])}
			continue
		}
		w.sheet.Passes[pass].Disagreeing++
		for side, s := range w.sides {
			s.open.Writer(w.id).Add(w.partition, records[side][i])
			w.addFinding(side, rankDisagreed, pass, records, i, string(c))
		}
	}
	return agreeing
}

func (w *worker) addMatches(pass int, records [2][]string) {
	var amounts [2]tally.Amounts
	for i, s := range w.sides {
		b := w.decoders[i].Decode(s.layout, s.amounts, records[i])
		amounts[i] = w.amounts(i, s.Amount, s.Currency, b, w.decoders[i].All())
	}
	w.countMatches(pass, &amounts, w.decoders[0].All())
	for i, left := range records[plan.Left] {
		right := records[plan.Right][i]
		w.noteDifference(pass, &amounts, i, row.Order(left))
		w.record = wire.AppendText(w.record[:0], column.String(w.text))
		if w.keepsFields() {
			w.record = wire.AppendText(wire.AppendText(w.record, left), right)
		} else {
			w.record = wire.AppendText(wire.AppendText(w.record, row.Others(left)), row.Others(right))
		}
		w.matches.Add(w.id, exchange.Position{Order: row.Order(left), Second: row.Order(right), Third: int64(pass)}, w.record)
	}
	w.eval.Reset()
}

// shareCurrency has a side without a currency take the other's.
func shareCurrency(amounts *[2]tally.Amounts) {
	amounts[0].Currencies = cmp.Or(amounts[0].Currencies, amounts[1].Currencies)
	amounts[1].Currencies = cmp.Or(amounts[1].Currencies, amounts[0].Currencies)
}

// countMatches counts some pairs, and adds up their amounts.
func (w *worker) countMatches(pass int, amounts *[2]tally.Amounts, pairs []int32) {
	figures := &w.sheet.Passes[pass]
	figures.Matches += int64(len(pairs))
	if shareCurrency(amounts); amounts[0].Currencies == amounts[1].Currencies {
		figures.Alike[0].AddRows(amounts[0], pairs)
		figures.Alike[1].AddRows(amounts[1], pairs)
		return
	}
	for _, i := range pairs {
		sums := &figures.Alike
		if amounts[0].Currency(int(i)) != amounts[1].Currency(int(i)) {
			sums = &figures.Crossed
			figures.CrossedPairs++
		}
		sums[0].Add(amounts[0], int(i))
		sums[1].Add(amounts[1], int(i))
	}
}

// noteDifference is spellDifference for a pair that was counted.
func (w *worker) noteDifference(pass int, amounts *[2]tally.Amounts, i int, order int64) {
	if w.spellDifference(pass, amounts, i, order) {
		w.sheet.Passes[pass].Unequal++
	}
}

// spellDifference puts the difference of pair i in w.text, unless the pair has two currencies.
func (w *worker) spellDifference(pass int, amounts *[2]tally.Amounts, i int, order int64) (unequal bool) {
	l, r := amounts[plan.Left].Values, amounts[plan.Right].Values
	if w.text = w.text[:0]; l == nil || r == nil || amounts[0].Currencies != nil && amounts[0].Currency(i) != amounts[1].Currency(i) {
		return false
	}
	scale := max(l.Type.Scale, r.Type.Scale)
	left, leftFits := l.Number(i).Shift(int(scale - l.Type.Scale))
	right, rightFits := r.Number(i).Shift(int(scale - r.Type.Scale))
	if w.plan.Passes[pass].Opposite {
		right = right.Neg()
	}
	difference := left.Sub(right)
	if !leftFits || !rightFits || !difference.Fits() {
		w.tooLarge(plan.Left, order, "the difference from this row's match")
		return false
	}
	w.text = column.AppendNumber(w.text, difference, int(scale))
	return difference != column.Int128{}
}

func (w *worker) tooLarge(side int, order int64, what string) {
	w.Fail(side, order, w.sides[side].AmountAt, expr.Failure{
		Problem: fmt.Sprintf("%s has more than %d digits", what, column.MaxDigits),
		Mend:    "check the amounts, or give them fewer decimal places",
	})
}
