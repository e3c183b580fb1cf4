package status

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/recon/report"
)

// recentDates is how many dates a plan shows, unless the report has a From.
const recentDates = 14

// WriteText writes each plan, with a row for each partition only if the report was narrowed to a plan or a partition.
func (r *Report) WriteText(w io.Writer) error {
	var t figures.Text
	if len(r.Plans) == 0 {
		t.Line("Nothing has been recorded in the workspace %s.", r.Workspace)
	}
	for i, p := range r.Plans {
		if i > 0 {
			t.Line("")
		}
		p.writeHead(&t)
		p.writeDates(&t, r.options.From != "")
		p.writeAges(&t)
		if len(p.Partitions) > 1 && r.options.Plan != "" {
			p.writePartitions(&t)
		}
	}
	_, err := io.WriteString(w, t.String())
	return err
}

func (p *Plan) writeHead(t *figures.Text) {
	name := p.Plan
	if len(p.Partitions) > 1 {
		name += " (" + figures.Count(len(p.Partitions)) + " partitions)"
	} else if p.Partitions[0].Partition != "" {
		name += " (" + p.Partitions[0].Partition + ")"
	}
	if p.Live {
		name += ", live"
	}
	if p.Breaks == 0 {
		t.Line("%s: no open breaks", name)
	} else {
		t.Line("%s: %s, %s overdue and %s pending", name, report.Counted(p.Breaks, "open break", "open breaks"), figures.Count(p.Overdue), figures.Count(p.Pending))
	}
	var skipped, behind []string
	for _, part := range p.Partitions {
		for _, span := range part.Skipped {
			skipped = append(skipped, In(span.String(), part.Partition))
		}
		if part.LastRun != "" && part.LastRun < p.LastRun {
			behind = append(behind, In(part.LastRun, part.Partition))
		}
	}
	slices.Sort(skipped)
	slices.Reverse(skipped) // the latest matter most
	fact := func(is bool, name, text string) {
		if is {
			t.Line("  %-15s %s", name, text)
		}
	}
	fact(p.LastRun != "", "Last run", p.LastRun)
	fact(p.ClosedThrough != "", "Closed through", p.ClosedThrough)
	fact(len(behind) > 0, "Behind", figures.Few(behind))
	fact(len(skipped) > 0, "Skipped", figures.Few(skipped))
	fact(p.Breaks > 0, "Oldest break", p.Oldest+", "+report.Counted(int64(p.OldestAge), "day", "days")+" old")
	fact(p.Flagged > 0, "Flagged", report.Counted(p.Flagged, "break", "breaks")+"; see tieout breaks list --flagged")
	fact(p.Quarantined > 0, "In quarantine", figures.Count(p.Quarantined)+"; see tieout quarantine list FILE")
	fact(p.Requests > 0, "Waiting", report.Counted(p.Requests, "request", "requests")+"; see tieout breaks requests")
}

// In names dates with their partition, if they have one.
func In(dates, partition string) string {
	if partition == "" {
		return dates
	}
	return dates + " in " + partition
}

func (p *Plan) writeDates(t *figures.Text, all bool) {
	dates := p.Dates
	if !all {
		dates = dates[max(0, len(dates)-recentDates):]
	}
	var rows [][]string
	for _, d := range dates {
		row := []string{"  " + d.Date, "", "", "", "", "", figures.Count(d.Open), d.words(len(p.Partitions))}
		if d.Ran > 0 {
			for i, n := range []int64{d.Rows[0], d.Rows[1], d.Matches, d.Breaks[0] + d.Breaks[1], d.Cleared[0] + d.Cleared[1]} {
				row[1+i] = figures.Count(n)
			}
		}
		rows = append(rows, row)
	}
	t.Table([]string{"Date", ">" + p.Sides[0], ">" + p.Sides[1], ">matches", ">breaks", ">cleared", ">still open", ""}, rows)
	if earlier := len(p.Dates) - len(dates); earlier > 0 {
		t.Line("  For %s, add --from %s", report.Counted(int64(earlier), "earlier date", "earlier dates"), p.Dates[0].Date)
	}
}

func (d *Date) words(partitions int) string {
	var words []string
	for i, n := range []int{d.Ran, d.Skipped, d.Awaited, d.Restated, d.Adjusted, d.Closed} {
		switch word := [...]string{"ran", "skipped", "awaited", "restated", "adjusted", "closed"}[i]; n {
		case 0:
		case partitions:
			words = append(words, word)
		default:
			words = append(words, figures.Count(n)+" "+word)
		}
	}
	return strings.Join(words, ", ")
}

// writeAges has a row for each side and currency, and a column for each age.
func (p *Plan) writeAges(t *figures.Text) {
	cell := func(total figures.Total) string {
		if total.Amount == nil {
			return figures.Count(total.Breaks)
		}
		return fmt.Sprintf("%s (%s)", report.Grouped(*total.Amount), figures.Count(total.Breaks))
	}
	heading := []string{"Open", "", ">in all"}
	for _, age := range p.Ages {
		if age.Through == nil {
			heading = append(heading, fmt.Sprintf(">%d+ days", age.From))
		} else {
			heading = append(heading, fmt.Sprintf(">%d-%d days", age.From, *age.Through))
		}
	}
	var rows [][]string
	for _, total := range p.Amounts {
		row := []string{"  " + total.Side, total.Currency, cell(total)}
		for _, age := range p.Ages {
			row = append(row, "")
			if i := slices.IndexFunc(age.Amounts, func(a figures.Total) bool { return a.Side == total.Side && a.Currency == total.Currency }); i >= 0 {
				row[len(row)-1] = cell(age.Amounts[i])
			}
		}
		rows = append(rows, row)
	}
	t.Table(heading, rows)
}

func (p *Plan) writePartitions(t *figures.Text) {
	var rows [][]string
	for _, part := range p.Partitions {
		flagged := ""
		if part.Flagged > 0 {
			flagged = figures.Count(part.Flagged)
		}
		rows = append(rows, []string{
			"  " + part.Partition, part.LastRun, part.ClosedThrough, figures.Count(part.Breaks), figures.Count(part.Overdue),
			flagged, part.Oldest, figures.Few(part.Amounts),
		})
	}
	t.Table([]string{"Partition", "last run", "closed", ">open", ">overdue", ">flagged", "oldest", "amounts"}, rows)
}
