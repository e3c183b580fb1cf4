package daily

import (
	"io"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/recon/report"
)

func both(n [2]int64) int64 { return n[0] + n[1] }

// WriteText tells what the run did to the books.
func (r *Report) WriteText(w io.Writer) error {
	var b figures.Text
	line := b.Line
	series, f := &books.Series{Plan: r.Plan, Partition: r.Partition}, r.Run.Figures
	switch r.Action {
	case Unchanged:
		line("Books: %s of %s has these inputs already, so nothing changed.", r.Date, series)
	case Recorded:
		if line("Books: recorded %s of %s.", r.Date, series); r.First {
			line("  This is its first run in these books.")
		}
		line("  %s carried in and %s cleared; %s of its own; %s written off by rule",
			report.Counted(both(f.Carried), "open row", "open rows"), report.Count(both(f.Cleared)), report.Counted(both(f.Breaks), "break", "breaks"), report.Count(both(f.WrittenOff)))
	case Restated:
		line("Books: restated %s of %s, as version %d.", r.Date, series, r.Run.Version)
		r.writeRows(line)
		line("  matches: %s", fromTo(r.Before.Matches, f.Matches))
	case Adjusted:
		line("Books: %s of %s is closed, so the correction is an adjustment on %s.", r.Date, series, r.BookedOn)
		r.writeRows(line)
		line("  matches: %s", report.Count(f.Matches))
	}
	for i, replay := range r.Replayed {
		if i == mostListed {
			line("  and %s", report.Counted(int64(len(r.Replayed)-i), "more date", "more dates"))
			break
		}
		line("  replayed %s: matches %s, of which cleared rows %s", replay.Date,
			fromTo(replay.Before.Matches, replay.After.Matches), fromTo(both(replay.Before.Cleared), both(replay.After.Cleared)))
	}
	r.writeChanges(line)
	if r.Flagged > 0 {
		line("  %s flagged; see tieout breaks list --flagged", report.Counted(r.Flagged, "break is", "breaks are"))
	}
	for _, flag := range r.Flags {
		line("    %s: %s", flag.Break, flag.Why)
	}
	line("  Open on %s: %s, %s pending and %s overdue", r.AsOf, report.Counted(r.Open, "break", "breaks"), report.Count(r.Open-r.Overdue), report.Count(r.Overdue))
	_, err := io.WriteString(w, b.String())
	return err
}

func fromTo(before, after int64) string {
	if before == after {
		return report.Count(after) + " as before"
	}
	return report.Count(before) + " -> " + report.Count(after)
}

func (r *Report) writeRows(line func(string, ...any)) {
	for side, name := range r.Run.Sides {
		changed := ""
		if n := r.RowsChanged[side]; n > 0 {
			changed = ", " + report.Count(n) + " changed"
		}
		line("  %s: %s added, %s removed%s", name, report.Counted(r.RowsAdded[side], "row", "rows"), report.Count(r.RowsRemoved[side]), changed)
	}
}

func (r *Report) writeChanges(line func(string, ...any)) {
	if r.Changes == nil {
		return
	}
	words := func(c Change) string { return strings.ReplaceAll(string(c), "_", " ") }
	var counts []string
	var all int64
	for _, c := range []Change{NewBreak, Reopened, Change(books.Cleared), Redated, Change(books.WrittenOff), Change(books.Withdrawn)} {
		if n := r.Changes[c]; n > 0 {
			counts, all = append(counts, report.Count(n)+" "+words(c)), all+n
		}
	}
	if all == 0 {
		line("  no break changed")
		return
	}
	line("  breaks: %s", strings.Join(counts, ", "))
	for _, e := range r.Examples {
		b := e.Break
		line("    %-11s %s  %s", words(e.Change), b.ID, strings.Join(strings.Fields(b.Side+" "+b.Key+" "+report.Grouped(b.Amount)+" "+b.Currency), " "))
	}
	if more := all - int64(len(r.Examples)); more > 0 {
		line("    and %s more", report.Count(more))
	}
}
