package engine

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/explain"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/tally"
	"github.com/tieout/tieout/internal/wire"
	"github.com/tieout/tieout/summary"
)

// breakWriter writes one partition of a side's breaks.
type breakWriter struct {
	*worker
	side        *side
	differences *exchange.Ordered
	// For each row in the worker's window, its first finding. A row that has none stands for itself.
	places   []exchange.Position
	findings wire.Window
	pairs    [2][]string
	keyEval  expr.Evaluator
	witness  witness
	held     bool // the window's rows took part in no pass
}

func (s *side) breaksTable(differences *exchange.Ordered) table {
	header := s.header("lines", "reason", "counterpart", "detail")
	return table{"breaks-" + s.Name + ".csv", header, s.breaks, func(w *worker, _ int, sorted *exchange.Sorted) {
		b := breakWriter{worker: w, side: s, differences: differences}
		first := 0
		for i := range sorted.Len() {
			at := sorted.At(i).Position()
			if sorted.At(first).Position().Order != at.Order {
				first = i
			}
			if at.Second != rankRow {
				continue // a row that a later pass matched leaves findings, and no break
			}
			if held := at.Fourth == isHeld; held != b.held {
				b.flush()
				b.held = held
			}
			b.places = append(b.places, sorted.At(first).Position())
			b.findings.Add(sorted.Body(first), sorted.Paged())
			if w.window.Add(sorted.Body(i), sorted.Paged()); w.window.Full() || b.findings.Full() {
				b.flush()
			}
		}
		b.flush()
	}}
}

var reasons = [...]tally.Reason{
	rankDisagreed: tally.Differs, rankAmbiguous: tally.Ambiguous, rankTaken: tally.CounterpartTaken,
	rankSameKey: tally.Differs, rankRow: tally.NoCounterpart,
}

func (b *breakWriter) flush() {
	if len(b.places) == 0 {
		return
	}
	s, other, figures := b.side, b.sides[1-b.side.Index], &b.sheet.Sides[b.side.Index]
	rows := b.decoders[0].Decode(s.layout, s.layout.Whole(), b.window.Records)
	amounts, seen := b.amounts(s.Index, s.Amount, s.Currency, rows, b.decoders[0].All()), figures.Unmatched.Add
	comparisons, told := b.compareSameKey(), &b.lasting.unmatched
	told.Reasons, told.Details, told.Held = told.Reasons[:0], told.Details[:0], b.held
	for i, at := range b.places {
		reason, others := reasons[at.Second], rows.Cols[s.program.Others].Texts[i]
		b.linesCell(s, at.Order, others, seen)
		b.textCell(reason.String())
		b.comma()
		var counterpart string
		b.witness.compared = append(b.witness.compared, "")
		if b.text = b.text[:0]; reason != tally.NoCounterpart {
			finding := wire.Reader(b.findings.Records[i])
			counterpart = finding.Text()
			if at.Second == rankSameKey {
				finding, at.Fourth, comparisons = wire.Reader(comparisons[0]), int64(comparisons[0].Pass()), comparisons[1:]
			}
			if at.Third != 0 { // an offset's candidates are not of the other side
				b.linesCell(other, at.Third, counterpart, uncounted)
			}
			if b.text = explain.AppendDetail(b.text, b.plan, reason, b.plan.Passes[at.Fourth], finding); reason == tally.Differs {
				b.addDifference(at, brief(others), counterpart, string(finding))
				b.witness.compared[i] = match.Comparison(finding)
			}
		}
		if b.held {
			b.text = append(b.text, result.HeldDetail...)
		}
		if b.textCell(column.String(b.text)); b.lasting.watcher != nil {
			told.Reasons, told.Details = append(told.Reasons, reason.String()), append(told.Details, string(b.text))
		}
		b.part.Bytes = result.AppendFields(b.part.Bytes, rows, len(s.Fields), i)
		b.part.EndRow()
		b.exportBreak(s, at, counterpart, column.String(b.text), b.window.Records[i])

		figures.Reasons[reason].N++
		figures.Reasons[reason].Add(amounts, i)
		var size column.Int128
		if amounts.Values != nil {
			size = amounts.Values.Number(i).Abs()
		}
		if figures.IsLarge(size, at.Order) {
			figures.AddLarge(tally.Break{Size: size, Order: at.Order, Break: b.describe(at, rows, amounts, i, counterpart)})
		}
	}
	if b.inquiry != nil && !b.held {
		b.testify(rows, amounts)
	}
	if b.witness.compared = b.witness.compared[:0]; b.lasting.watcher != nil {
		all := b.decoders[0].All()
		told.Keys = explain.Keys(told.Keys, &b.keyEval, b.plan, s.Index, rows, all)
		b.lastingRows(&told.Cleaned, s, rows, all)
		b.tell(b.lasting.watcher.Unmatched(s.Index, told))
	}
	b.places = b.places[:0]
	b.window.Reset()
	b.findings.Reset()
	b.eval.Reset()
}

// compareSameKey compares, in turn, each row whose finding is a break with its key.
func (b *breakWriter) compareSameKey() []match.Comparison {
	own, other := b.side.Index, 1-b.side.Index
	b.pairs[own], b.pairs[other] = b.pairs[own][:0], b.pairs[other][:0]
	for i, at := range b.places {
		if finding := wire.Reader(b.findings.Records[i]); at.Second == rankSameKey {
			finding.Text()
			b.pairs[own], b.pairs[other] = append(b.pairs[own], b.window.Records[i]), append(b.pairs[other], string(finding))
		}
	}
	if len(b.pairs[own]) == 0 {
		return nil
	}
	return b.comparer.Compare(match.AnyPass, b.pairs)
}

func (b *breakWriter) addDifference(at exchange.Position, own, counterpart, comparison string) {
	pair, others := exchange.Position{Order: at.Order, Second: at.Third, Third: at.Second}, [2]string{own, counterpart}
	if b.side.Index == plan.Right {
		pair.Order, pair.Second, others = at.Third, at.Order, [2]string{counterpart, own}
	}
	b.record = append(wire.AppendText(wire.AppendText(b.record[:0], others[0]), others[1]), comparison...)
	b.differences.Add(b.id, pair, b.record)
}

// describe returns break i, whose detail is in b.text, as the summary lists it.
func (b *breakWriter) describe(at exchange.Position, rows *column.Batch, amounts tally.Amounts, i int, counterpart string) summary.Break {
	s := b.side
	out := summary.Break{
		Lines:  s.names.Brief(&b.lister, at.Order, rows.Cols[s.program.Others].Texts[i]),
		Reason: reasons[at.Second].String(), Detail: fault.Shorten(string(b.text), 1000),
		Currency: strings.Clone(amounts.Currency(i)),
	}
	if at.Third != 0 {
		out.Counterpart = b.sides[1-s.Index].names.Brief(&b.lister, at.Third, counterpart)
	}
	if amounts.Values != nil {
		out.Amount = new(string(amounts.Values.Append(nil, i)))
	}
	out.Key = explain.Keys(nil, &b.keyEval, b.plan, s.Index, rows, []int32{int32(i)})[i]
	return out
}
