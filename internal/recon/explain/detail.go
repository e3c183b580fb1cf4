// Package explain puts into words what is known of a break, for a run and for a watch.
package explain

import (
	"strconv"

	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/recon/tally"
	"github.com/tieout/tieout/internal/wire"
)

// AppendDetail adds a finding in words. That is a number of candidates for an ambiguous row, and a match.Comparison for one that differs.
func AppendDetail(text []byte, p *plan.Plan, reason tally.Reason, pass *plan.Pass, finding wire.Reader) []byte {
	text = append(append(text, report.PassLabel(pass.Name)...), ": "...)
	switch comparison := match.Comparison(finding); {
	case reason == tally.CounterpartTaken:
		text = append(text, "the counterpart was a candidate, but went to another row"...)
	case reason == tally.Ambiguous && pass.Subset != nil:
		text = append(text, "more than one subset of its candidates fits"...)
	case reason == tally.Ambiguous:
		if n := finding.Int(); n > 1 {
			text = append(strconv.AppendInt(text, n, 10), " candidates"...)
		} else if pass.Offset != nil {
			text = append(text, "the row that would cancel it has other candidates too"...)
		} else {
			text = append(text, "the counterpart has other candidates too"...)
		}
	case comparison.Agrees() && pass.Subset != nil && pass.SkipAmbiguous:
		text = append(text, "no condition fails, but the pass could not show that only one subset fits"...)
	case comparison.Agrees() && pass.Subset != nil:
		text = append(text, "no condition fails, but a limit ended the search for subsets"...)
	case comparison.Agrees() && pass.IsGrouped():
		text = append(text, "no condition fails for these two rows, but the pass fails for the rest of their group"...)
	case comparison.Agrees():
		text = append(text, "no condition fails, but max_candidates kept the pass from finding this pair"...)
	default:
		separator := ""
		for d := range comparison.Differences(p) {
			text, separator = append(append(text, separator...), d.Condition.Text...), "; "
			text = appendValues(text, p, d.Values)
		}
	}
	return text
}

func appendValues(text []byte, p *plan.Plan, values [2]match.Shown) []byte {
	separator, end := " (", ""
	for side, v := range values {
		if v.Kind == match.Unread {
			continue
		}
		text = append(append(append(text, separator...), p.Sides[side].Name...), ' ')
		if separator, end = ", ", ")"; v.Kind == match.Null {
			text = append(text, "null"...)
		}
		text = append(text, v.Text...)
	}
	return append(text, end...)
}
