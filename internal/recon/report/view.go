package report

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/summary"
)

// view is a summary arranged for reading: sides in order, amounts by currency.
type view struct {
	*summary.Summary
	Verdict verdict
	Causes  []causeView
	Sides   [2]sideView
	Passes  []passView
	Bridges []bridgeView
	Reasons []reasonView

	Suggesting []summary.Pass // these are not among the Passes
}

type sideView struct {
	*summary.Side
	Name                                     string
	MatchedMoney, UnmatchedMoney, TotalMoney []figure
	Drops                                    []dropView
}

// Compared counts the records that took part in matching.
func (s sideView) Compared() int64 { return s.Matched + s.Unmatched }

type dropView struct {
	summary.Drop
	Figures []figure
}

type passView struct {
	summary.Pass
	LeftMoney, RightMoney, DifferenceMoney []figure
}

type bridgeView struct {
	Currency string
	From, To string
	Steps    []stepView
}

type stepView struct {
	Label, Amount string
	Negative      bool
	Length        string // of its bar, against the largest step; "" for none
}

type reasonView struct {
	Title, Meaning string
	Sides          [2]reasonCount
}

type reasonCount struct {
	Breaks  int64
	Figures []figure
}

func newView(s *summary.Summary) view {
	v := view{Summary: s, Verdict: judge(s), Causes: causeViews(s), Reasons: reasonViews(s)}
	for i, name := range []string{s.Left, s.Right} {
		v.Sides[i] = newSideView(name, s.Sides[name])
	}
	for _, p := range s.Passes {
		if p.Suggest {
			v.Suggesting = append(v.Suggesting, p)
			continue
		}
		v.Passes = append(v.Passes, passView{
			Pass:            p,
			LeftMoney:       figures(p.LeftAmount, p.ByCurrency, func(t summary.PassTotals) *string { return t.LeftAmount }),
			RightMoney:      figures(p.RightAmount, p.ByCurrency, func(t summary.PassTotals) *string { return t.RightAmount }),
			DifferenceMoney: figures(p.Difference, p.ByCurrency, passDifference),
		})
	}
	for _, b := range s.Bridges {
		v.Bridges = append(v.Bridges, newBridgeView(s, b))
	}
	return v
}

func passDifference(t summary.PassTotals) *string { return t.Difference }

func moneyFigures(m summary.Money) []figure {
	return figures(m.Amount, m.ByCurrency, func(amount string) *string { return &amount })
}

func newSideView(name string, s *summary.Side) sideView {
	v := sideView{
		Side:           s,
		Name:           name,
		MatchedMoney:   figures(s.MatchedAmount, s.ByCurrency, func(t summary.Totals) *string { return t.MatchedAmount }),
		UnmatchedMoney: figures(s.UnmatchedAmount, s.ByCurrency, func(t summary.Totals) *string { return t.UnmatchedAmount }),
		TotalMoney:     figures(s.TotalAmount, s.ByCurrency, func(t summary.Totals) *string { return t.TotalAmount }),
	}
	for _, d := range s.DroppedBy {
		v.Drops = append(v.Drops, dropView{d, moneyFigures(d.Money)})
	}
	// Among hundreds of rules, the ones that dropped the most must be in sight.
	slices.SortStableFunc(v.Drops, func(a, b dropView) int { return cmp.Compare(b.Records, a.Records) })
	return v
}

// PassLabel names a pass in a sentence: "pass exact", but not "pass pass 2".
func PassLabel(name string) string {
	if strings.HasPrefix(name, "pass ") {
		return name
	}
	return "pass " + name
}

// PassTitle names a pass in a table.
func PassTitle(p summary.Pass) string {
	if p.Offset != "" {
		return p.Name + " (within " + p.Offset + ")"
	}
	return p.Name
}

func newBridgeView(s *summary.Summary, b summary.Bridge) bridgeView {
	v := bridgeView{Currency: b.Currency, From: b.From, To: b.To}
	if v.Currency == "" && len(s.Bridges) > 1 {
		v.Currency = noCurrency
	}
	largest := new(big.Rat)
	for _, step := range b.Steps {
		if m := magnitude(step.Amount); m.Cmp(largest) > 0 {
			largest = m
		}
	}
	for _, step := range b.Steps {
		line := stepView{Label: StepLabel(step), Amount: step.Amount, Negative: strings.HasPrefix(step.Amount, "-")}
		if !isZero(step.Amount) {
			line.Length = ratShare(magnitude(step.Amount), largest)
		} else if step.Kind != summary.StepBreaks {
			continue
		}
		v.Steps = append(v.Steps, line)
	}
	return v
}

// StepLabel says what a step of a bridge stands for.
func StepLabel(step summary.Step) string {
	switch step.Kind {
	case summary.StepBreaks:
		return "Breaks in " + step.Name
	case summary.StepDifference:
		return "Differences in " + PassLabel(step.Name)
	case summary.StepSign:
		return "Opposite signs in " + PassLabel(step.Name)
	case summary.StepCurrency:
		return "Other currencies in " + PassLabel(step.Name)
	}
	return step.Kind + " " + step.Name
}

var meanings = map[string]string{
	"ambiguous":         "Several rows could have been its match, and the pass is set not to choose.",
	"counterpart_taken": "The row that would have matched it went to another. Often a duplicate.",
	"differs":           "The other side has a row with its key, but the two disagree.",
	"no_counterpart":    "The other side has no row left with its key.",
}

// reasonTitle keeps the words of the CSV files, so that one can filter by them.
func reasonTitle(reason string) string {
	if reason == "" {
		return ""
	}
	return strings.ToUpper(reason[:1]) + strings.ReplaceAll(reason[1:], "_", " ")
}

// reasonViews sets both sides' counts beside each other, the commonest reason first.
func reasonViews(s *summary.Summary) (views []reasonView) {
	for i, name := range []string{s.Left, s.Right} {
		for _, r := range s.Sides[name].Reasons {
			if r.Breaks == 0 {
				continue
			}
			title := reasonTitle(r.Reason)
			at := slices.IndexFunc(views, func(v reasonView) bool { return v.Title == title })
			if at < 0 {
				at, views = len(views), append(views, reasonView{Title: title, Meaning: meanings[r.Reason]})
			}
			views[at].Sides[i] = reasonCount{r.Breaks, moneyFigures(r.Money)}
		}
	}
	slices.SortStableFunc(views, func(a, b reasonView) int {
		return cmp.Compare(b.Sides[0].Breaks+b.Sides[1].Breaks, a.Sides[0].Breaks+a.Sides[1].Breaks)
	})
	return views
}
