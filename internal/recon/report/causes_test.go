package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/summary"
)

func TestCausesAndNewPasses(t *testing.T) {
	s := month()
	s.Causes = []summary.Cause{{
		Kind: summary.CauseRate, Sentence: "bank is 0.6% lower than <i>\x1bshop", Breaks: 412,
		Money:    summary.Money{ByCurrency: map[string]string{"CNY": "3180.22", "USD": "4.00"}},
		Examples: []summary.Example{{Side: "shop", Lines: "7", Counterpart: "9"}},
	}}
	for i := range 12 {
		s.Causes = append(s.Causes, summary.Cause{Kind: summary.CauseFee, Sentence: fmt.Sprint("fee ", i), Breaks: 6})
	}
	s.Causes = append(s.Causes, summary.Cause{Kind: summary.CauseUnexplained, Sentence: "unexplained", Breaks: 1})
	s.Passes = append(s.Passes, summary.Pass{Name: "reversals", Offset: "bank", OutOfSteps: 2}, summary.Pass{Name: "names", Suggest: true, Suggestions: 1234})
	s.Tables = []summary.Table{{Name: "rates", File: "rates.csv", Records: 30, Digest: digest}}

	text, page := render(t, WriteText, s), render(t, Write, s)
	for form, wanted := range map[string][]string{
		text: {
			"Causes\n  412 breaks, 3,180.22 CNY and 4.00 USD: bank is 0.6% lower than <i>\\x1bshop\n",
			"fee 8\n  18 breaks: 3 more causes, in report.html\n  1 break: unexplained\n\nRecords",
			"reversals (within bank)", "ran out of steps in 2 searches", "candidates\n  names                    1,234\n",
		},
		page: {"lower than &lt;i&gt;", "shop line 7 and bank line 9", "fee 11", "cancels rows within bank", `href="./suggestions.csv"`, "rates: rates.csv"},
	} {
		for _, want := range wanted {
			if !strings.Contains(form, want) {
				t.Errorf("no %q in:\n%s", want, form)
			}
		}
	}

	s.Causes = s.Causes[len(s.Causes)-1:]
	if text := render(t, WriteText, s); strings.Contains(text, "Causes") {
		t.Errorf("a run with no cause lists some:\n%s", text)
	}
}
