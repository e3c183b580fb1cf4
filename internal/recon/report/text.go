package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/summary"
)

// mostCurrencies is how many the closing table spells out. The page has them all.
const mostCurrencies = 6

// WriteText writes the closing table. Its columns line up in a terminal
// whatever the script, and no control character of a user's text is in it.
func WriteText(w io.Writer, s *summary.Summary) error {
	v := newView(s)
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(Printable(fmt.Sprintf(format, args...)) + "\n") }

	line("%s: %s", strings.TrimSpace(s.Name+" "+s.Date), v.Verdict.Headline)
	for _, sentence := range append([]string{v.Verdict.Detail}, v.Verdict.Notes...) {
		line("%s", sentence)
	}
	for i, cause := range causeLines(v.Causes) {
		if i == 0 {
			line("")
			line("Causes")
		}
		line("  %s", cause)
	}
	tables := []table{recordsTable(v), amountsTable(v), passesTable(v), suggestionsTable(v), reasonsTable(v)}
	for _, bridge := range v.Bridges[:min(len(v.Bridges), mostCurrencies)] {
		tables = append(tables, bridgeTable(v, bridge))
	}
	for _, t := range tables {
		t.write(&b)
	}
	if len(v.currencies()) > mostCurrencies {
		line("")
		line("Only %d currencies are shown; %s has them all.", mostCurrencies, FileName)
	}
	for i, warning := range s.Warnings {
		if i == 0 {
			line("")
		}
		line("Warning: %s", warning)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func recordsTable(v view) table {
	l, r := v.Sides[0], v.Sides[1]
	t := table{
		{"Records", l.Name, r.Name},
		{"  matched", count(l.Matched), count(r.Matched)},
		{"  unmatched", count(l.Unmatched), count(r.Unmatched)},
		{"  dropped", count(l.Dropped), count(r.Dropped)},
		{"  rejected", count(l.Rejected), count(r.Rejected)},
		{"  total read", count(l.Read), count(r.Read)},
	}
	if l.Carried+r.Carried > 0 {
		t = append(t, []string{"  of those, carried in", count(l.Carried), count(r.Carried)})
	}
	return t
}

// currencies lists those of both sides, in order.
func (v view) currencies() (all []string) {
	for _, side := range v.Sides {
		for _, f := range side.TotalMoney {
			all = append(all, f.Currency)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func amountsTable(v view) table {
	l, r := v.Sides[0], v.Sides[1]
	t := table{{"Amounts", l.Name, r.Name}}
	currencies := v.currencies()
	for _, currency := range currencies[:min(len(currencies), mostCurrencies)] {
		in := func(all []figure) string {
			if i := slices.IndexFunc(all, func(f figure) bool { return f.Currency == currency }); i >= 0 {
				return figure{all[i].Amount, currency}.String()
			}
			return ""
		}
		t = append(t,
			[]string{"  matched", in(l.MatchedMoney), in(r.MatchedMoney)},
			[]string{"  unmatched", in(l.UnmatchedMoney), in(r.UnmatchedMoney)},
			[]string{"  total", in(l.TotalMoney), in(r.TotalMoney)})
	}
	return t
}

func passesTable(v view) table {
	t := table{{"Passes", "matches", ""}}
	for _, p := range v.Passes {
		if len(p.DifferenceMoney) > 0 {
			t[0][2] = "difference"
		}
		t = append(t, []string{"  " + PassTitle(p.Pass), count(p.Matches), nth(p.DifferenceMoney, 0)})
		for i := 1; i < min(len(p.DifferenceMoney), mostCurrencies); i++ {
			t = append(t, []string{"", "", nth(p.DifferenceMoney, i)})
		}
	}
	return t
}

func suggestionsTable(v view) table {
	t := table{{"Suggestions", "candidates"}}
	for _, p := range v.Suggesting {
		t = append(t, []string{"  " + p.Name, count(p.Suggestions)})
	}
	return t
}

func reasonsTable(v view) table {
	t := table{{"Breaks", v.Left, "", v.Right, ""}}
	for _, reason := range v.Reasons {
		l, r := reason.Sides[0], reason.Sides[1]
		if len(l.Figures) > 0 {
			t[0][2] = "amount"
		}
		if len(r.Figures) > 0 {
			t[0][4] = "amount"
		}
		t = append(t, []string{"  " + strings.ToLower(reason.Title), count(l.Breaks), nth(l.Figures, 0), count(r.Breaks), nth(r.Figures, 0)})
		for i := 1; i < min(max(len(l.Figures), len(r.Figures)), mostCurrencies); i++ {
			t = append(t, []string{"", "", nth(l.Figures, i), "", nth(r.Figures, i)})
		}
	}
	return t
}

func bridgeTable(v view, b bridgeView) table {
	t := table{{"Bridge", b.Currency}, {"  Total of " + v.Left, grouped(b.From)}}
	for _, step := range b.Steps {
		t = append(t, []string{"    " + step.Label, signed(step.Amount)})
	}
	return append(t, []string{"  Total of " + v.Right, grouped(b.To)})
}

func nth(all []figure, i int) string {
	if i >= len(all) {
		return ""
	}
	return all[i].String()
}
