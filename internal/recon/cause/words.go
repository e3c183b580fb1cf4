package cause

import (
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/summary"
)

// describe says what a model claims of a measure.
func (m *model) describe(of Measure) *Cause {
	base, other := of.Names[m.base], of.Names[1-m.base]
	c := &Cause{Kind: m.kind, Paired: true, Opposite: of.Opposite}
	direction := "lower"
	if m.rate < 0 || m.fixed < 0 {
		direction = "higher"
	}
	fixed := string(column.AppendNumber(nil, column.Int(abs(m.fixed)), of.Scale))
	if m.perRow {
		fixed += " a row"
	}
	switch {
	case of.Unit != Number:
		c.Kind, c.Agreeing = summary.CauseDateShift, true
		c.Sentence = fmt.Sprintf("%s is %s %s", other, spellShift(-m.fixed, of.Unit), base)
		if of.Unit == Days && abs(m.fixed) == 1 {
			c.Kind, c.Sentence = summary.CauseCutOff, c.Sentence+", over the cut-off"
		}
	case m.kind == summary.CauseSign && of.Opposite:
		c.Sentence = fmt.Sprintf("the sign is flipped: %s has that of %s, and should have the opposite", other, base)
	case m.kind == summary.CauseSign:
		c.Sentence = fmt.Sprintf("the sign is flipped between %s and %s", base, other)
	case m.kind == summary.CauseFactor:
		c.Sentence = fmt.Sprintf("%s is %d times %s", base, m.factor, other)
	case m.kind == summary.CauseTransposedAmount:
		c.Sentence = fmt.Sprintf("two digits are transposed between %s and %s", base, other)
	case m.kind == summary.CauseRate:
		c.Sentence = fmt.Sprintf("%s is %s%% %s than %s", other, trimmed(abs(m.rate), ratePlaces-2), direction, base)
	case m.kind == summary.CauseRateAndFee:
		c.Sentence = fmt.Sprintf("%s is %s%% plus %s lower than %s", other, trimmed(m.rate, ratePlaces-2), fixed, base)
	case m.bySize && !of.Opposite:
		c.Sentence = fmt.Sprintf("%s is %s %s than %s, signs aside", other, fixed, direction, base)
	default:
		c.Sentence = fmt.Sprintf("%s is %s %s than %s", other, fixed, direction, base)
	}
	return c
}

// trimmed spells a decimal without the zeros at its end.
func trimmed(units int64, places int) string {
	return column.TrimFraction(string(column.AppendNumber(nil, column.Int(units), places)))
}

func spellShift(later int64, unit Unit) string {
	n, noun, direction := abs(later), "day", "after"
	if unit == Minutes {
		if noun = "minute"; n%60 == 0 {
			n, noun = n/60, "hour"
		}
	}
	if n != 1 {
		noun += "s"
	}
	if later < 0 {
		direction = "before"
	}
	return fmt.Sprintf("%d %s %s", n, noun, direction)
}
