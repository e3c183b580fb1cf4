package report

import (
	"net/url"
	"strings"
	"time"

	"github.com/tieout/tieout/summary"
)

// page is what page.html shows.
type page struct {
	view
	Started    string
	Took       string
	HasAmounts bool
	Longest    int64 // the count that fills a bar in the chart of passes
	Links      []link
}

type link struct{ Name, Address, Content string }

func newPage(s *summary.Summary) page {
	p := page{view: newView(s), Started: s.Run.Started, Took: took(s.Run.Seconds)}
	if t, err := time.Parse(time.RFC3339, s.Run.Started); err == nil {
		p.Started = t.UTC().Format("2 Jan 2006, 15:04 UTC")
	}
	for _, side := range p.Sides {
		p.Longest = max(p.Longest, side.Breaks)
		p.HasAmounts = p.HasAmounts || len(side.TotalMoney) > 0
	}
	for _, pass := range s.Passes {
		p.Longest = max(p.Longest, pass.Matches)
	}
	for _, name := range s.Files {
		if name != FileName {
			p.Links = append(p.Links, link{name, "./" + url.PathEscape(name), content(name)})
		}
	}
	return p
}

func took(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		return max(d.Round(time.Millisecond), time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// content says what a file of the result holds.
func content(file string) string {
	kind, _, _ := strings.Cut(file, "-")
	switch kind {
	case "matches.csv":
		return "Every match, with its pass and difference"
	case "differences.csv":
		return "Both values, wherever a pair disagrees"
	case "suggestions.csv":
		return "Candidates for the breaks, ranked, with their evidence"
	case summary.FileName:
		return "This report's figures, for programs"
	case "result.xlsx":
		return "The summary, breaks, differences and matches, as a workbook"
	case "breaks":
		return "Every break, with its reason and fields"
	case "dropped":
		return "Every dropped record, with its rule"
	case "matched":
		return "Every matched row, with its fields"
	case "rejects":
		return "Records that could not be read, and why"
	}
	return ""
}
