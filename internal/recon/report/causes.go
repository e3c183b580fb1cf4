package report

import (
	"slices"

	"github.com/tieout/tieout/summary"
)

// mostCauses is how many the closing table spells out. The page has them all.
const mostCauses = 10

type causeView struct {
	summary.Cause
	Sides [2]reasonCount
}

// Causes returns those to show: none if nothing explains any break.
func Causes(s *summary.Summary) []summary.Cause {
	if !slices.ContainsFunc(s.Causes, func(c summary.Cause) bool { return c.Kind != summary.CauseUnexplained }) {
		return nil
	}
	return s.Causes
}

func causeViews(s *summary.Summary) (views []causeView) {
	for _, c := range Causes(s) {
		v := causeView{Cause: c}
		for i, name := range []string{s.Left, s.Right} {
			v.Sides[i] = reasonCount{c.Sides[name].Breaks, moneyFigures(c.Sides[name].Money)}
		}
		views = append(views, v)
	}
	return views
}

// Size says how many breaks a cause has and what is at stake, as in "412 breaks, 3,180.22 CNY".
func (c causeView) Size() string { return Stake(c.Breaks, c.Money) }

// Stake spells a number of breaks, and their amounts if they have any.
func Stake(breaks int64, m summary.Money) string {
	if amounts := Amounts(m); amounts != "" {
		return counted(breaks, "break", "breaks") + ", " + amounts
	}
	return counted(breaks, "break", "breaks")
}

// Amounts spells an amount in each of its currencies. It is "" if none is known.
func Amounts(m summary.Money) string {
	var amounts []string
	for _, f := range moneyFigures(m) {
		amounts = append(amounts, f.String())
	}
	if amounts == nil {
		return ""
	}
	return some(amounts)
}

// causeLines has a line for each of the largest causes, and then one for the unexplained.
func causeLines(causes []causeView) (lines []string) {
	var others, breaks int64
	for i, c := range causes {
		if i >= mostCauses && c.Kind != summary.CauseUnexplained {
			others, breaks = others+1, breaks+c.Breaks
		} else {
			lines = append(lines, c.Size()+": "+c.Sentence)
		}
	}
	if others > 0 {
		lines = slices.Insert(lines, mostCauses, counted(breaks, "break", "breaks")+": "+counted(others, "more cause", "more causes")+", in "+FileName)
	}
	return lines
}
