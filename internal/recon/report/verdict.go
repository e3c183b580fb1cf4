package report

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/summary"
)

// The tones of a verdict, which are also its classes in page.css.
const (
	good    = "good"
	caution = "caution"
	bad     = "bad"
)

// verdict is what someone who reads nothing else must know. It says "Ties
// out" only if no qualification applies.
type verdict struct {
	Tone     string
	Headline string
	Detail   string
	Notes    []string // the qualifications
}

// Verdict returns the report's headline, and the sentences under it.
func Verdict(s *summary.Summary) (headline string, sentences []string) {
	v := judge(s)
	return v.Headline, append([]string{v.Detail}, v.Notes...)
}

func judge(s *summary.Summary) verdict {
	left, right := s.Sides[s.Left], s.Sides[s.Right]
	differences := differenceNotes(s)
	v := verdict{Tone: caution, Notes: append(append(sideNotes(s), differences...), limitNotes(s)...)}
	switch rejected := left.Rejected + right.Rejected; {
	case s.Breaks() > 0:
		v.Tone, v.Headline = bad, counted(s.Breaks(), "break", "breaks")
		v.Detail = fmt.Sprintf("%s in %s and %s in %s.", count(left.Breaks), s.Left, count(right.Breaks), s.Right)
	case left.Read+right.Read == 0:
		v.Headline, v.Detail = "Nothing to reconcile", "Both sides are empty."
	case rejected > 0:
		v.Headline = "No breaks, but " + counted(rejected, "record was", "records were") + " rejected"
		v.Detail = "The totals leave out what could not be read."
	case left.Matched+right.Matched == 0:
		v.Headline, v.Detail = "Nothing to reconcile", "The plan's rules dropped every record."
	case len(differences) > 0:
		v.Headline = "No breaks, but the amounts differ"
		v.Detail = "Everything matched, within what the passes tolerate."
	default:
		v.Tone, v.Headline, v.Detail = good, "Ties out", "Every record is matched."
		if dropped := left.Dropped + right.Dropped; dropped > 0 {
			v.Detail = fmt.Sprintf("Every record is matched, apart from %s that the plan's rules dropped.", count(dropped))
		}
		if len(v.Notes) > 0 {
			v.Tone, v.Headline = caution, "No breaks"
		}
	}
	return v
}

func sideNotes(s *summary.Summary) (notes []string) {
	bothEmpty := s.Sides[s.Left].Read+s.Sides[s.Right].Read == 0
	for _, name := range []string{s.Left, s.Right} {
		side := s.Sides[name]
		if side.Read == 0 && !bothEmpty {
			notes = append(notes, fmt.Sprintf("Side %s has no records.", name))
		}
		if side.Rejected > 0 {
			notes = append(notes, fmt.Sprintf("%s of %s could not be read, and took no part.",
				counted(side.Rejected, "record", "records"), name))
		}
	}
	return notes
}

// differenceNotes go pass by pass, lest one pass's differences cancel another's.
func differenceNotes(s *summary.Summary) (notes []string) {
	for _, p := range s.Passes {
		var amounts []string
		for _, f := range figures(p.Difference, p.ByCurrency, passDifference) {
			if !isZero(f.Amount) {
				amounts = append(amounts, f.String())
			}
		}
		if len(amounts) > 0 {
			notes = append(notes, fmt.Sprintf("The matches of pass \"%s\" leave a net difference of %s.", p.Name, some(amounts)))
		} else if p.Unequal > 0 {
			notes = append(notes, fmt.Sprintf("In pass \"%s\", %s matches differ in amount, and their differences cancel.", p.Name, count(p.Unequal)))
		}
	}
	var crossed []string
	for _, b := range s.Bridges {
		for _, step := range b.Steps {
			if step.Kind == summary.StepCurrency && !isZero(step.Amount) {
				crossed = append(crossed, figure{step.Amount, b.Currency}.String())
			}
		}
	}
	if len(crossed) > 0 {
		notes = append(notes, fmt.Sprintf("Matches across currencies move the totals by %s.", some(crossed)))
	}
	return notes
}

func limitNotes(s *summary.Summary) (notes []string) {
	for _, p := range s.Passes {
		if p.OutOfSteps > 0 {
			notes = append(notes, fmt.Sprintf("Pass \"%s\" ran out of steps in %s, so a match may have been missed.",
				p.Name, counted(p.OutOfSteps, "search", "searches")))
		}
		if p.CutShort > 0 {
			notes = append(notes, fmt.Sprintf("A limit cut the search short for %s in pass \"%s\", so a match may have been missed.",
				counted(p.CutShort, "row", "rows"), p.Name))
		}
		if p.Approximate > 0 {
			notes = append(notes, fmt.Sprintf("In pass \"%s\", %s in sets so large that a closer pairing may exist.",
				p.Name, counted(p.Approximate, "row was", "rows were")))
		}
	}
	return notes
}

// some lists as many items as a sentence can bear.
func some(items []string) string {
	const most = 4
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return items[0]
}
