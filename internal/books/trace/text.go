package trace

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
)

// page prints lines whose cells line up, and in which no value can act on the terminal.
type page struct{ *tabwriter.Writer }

func (p page) line(indent int, cells ...string) {
	for i, cell := range cells {
		cells[i] = report.Printable(cell)
	}
	fmt.Fprintln(p, strings.Repeat(" ", indent)+strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

func (p page) say(indent int, format string, args ...any) {
	p.line(indent, fmt.Sprintf(format, args...))
}

func counted(n int, one, many string) string {
	return report.Counted(int64(n), one, cmp.Or(many, one+"s"))
}

// WriteText prints each trail step by step, and then whether the trace is complete.
func (t *Trace) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	p := page{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	for _, trail := range t.Trails {
		first := trail.Steps[0]
		if len(trail.Fields) == 0 {
			p.say(0, "%s is a row of %s in %s.", t.Value, first.Side, first.Plan)
		} else {
			p.say(0, "%s is the %s of %s of %s in %s.", fault.Quote(t.Value), english.WordSeries(trail.Fields, "or"), counted(first.Rows, "row", ""), first.Side, first.Plan)
		}
		for _, step := range trail.Steps {
			p.line(0)
			p.step(step)
		}
		p.line(0)
	}
	for _, note := range t.Notes {
		p.say(0, "Note: %s.", note)
	}
	switch stops := t.stops(); {
	case len(t.Trails) == 0:
		p.say(0, "Not found: no row in the books has the value %s. They keep values as cleaned, and no record that a rule dropped.", fault.Quote(t.Value))
	case len(stops) == 0 && slices.ContainsFunc(t.Trails, (*Trail).isCutShort):
		p.say(0, "Matched as far as it could be followed. If the plan in the note carries it on, say by which fields, with continues.")
	case len(stops) == 0:
		p.say(0, "Complete: every row that was followed is matched.")
	case len(stops) == 1:
		p.say(0, "Incomplete: %s.", stops[0].Detail)
	default:
		p.say(0, "Incomplete: it stops in %d places.", len(stops))
	}
	return cmp.Or(p.Flush(), out.Flush())
}

func (p page) step(s *Step) {
	if via := s.Via; via == nil {
		p.say(0, "%d. %s", s.Number, s.Plan)
	} else {
		p.say(0, "%d. %s: %s of %s with the same %s as in step %d", s.Number, s.Plan, counted(s.Rows, "row", ""), s.Side, english.WordSeries(via.On, "and"), via.Step)
		if via.Inferred != "" {
			p.say(3, "This link is inferred: %s. Declare it with continues:.", via.Inferred)
		}
	}
	for _, m := range s.Matches {
		p.match(m)
	}
	if more := s.MatchCount - len(s.Matches); more > 0 {
		p.say(3, "And %s; --all lists them", counted(more, "more match", "more matches"))
	}
	if s.MatchCount > 1 && s.Counterparts != nil {
		p.say(3, "In all, the matches have %s", s.Counterparts.words())
	}
	for _, b := range s.Breaks {
		p.say(3, "%s", b.words())
		p.row(s.Side, b.Row)
	}
	if more := s.BreakCount - len(s.Breaks); more > 0 {
		p.say(3, "And %s; --all lists them", counted(more, "more break", ""))
	}
	for _, stop := range s.Stops {
		if _, isBreak := breakWords[books.State(stop.Reason)]; !isBreak {
			p.say(3, "Stops here for %s: %s", counted(stop.Rows, "row", ""), stop.Detail)
		}
	}
	for _, note := range s.Notes {
		p.say(3, "Note: %s", note)
	}
}

func (p page) match(m *Match) {
	how := "by the pass " + fault.Quote(m.Pass)
	if m.Decision != nil {
		how = m.Decision.words()
	}
	if len(m.Sides) == 1 {
		how += ", as rows that cancel out"
	}
	p.say(3, "Matched%s on %s %s", in(m.Partition), m.On, how)
	for _, g := range m.Sides {
		for _, r := range g.Rows {
			p.row(g.Side, r)
		}
	}
	for i, g := range m.Sides {
		if isCut := i > 0 && len(g.Rows) < g.Count; isCut {
			p.say(5, "The match has %s; --all lists them", g.words())
		} else if g.Count > 1 {
			p.say(5, "The match has %s", g.words())
		}
	}
}

func (g *Group) words() string {
	var sums []string
	for _, currency := range slices.Sorted(maps.Keys(g.Totals)) {
		sums = append(sums, figures.Money(g.Totals[currency], currency))
	}
	words := counted(g.Count, "row", "") + " of " + g.Side
	if len(sums) > 0 {
		words += ", for " + english.WordSeries(sums, "and")
	}
	return words
}

func (p page) row(side string, r Row) {
	const longest = 40
	texts := make([]string, len(r.texts))
	for i, text := range r.texts {
		texts[i] = fault.Shorten(text, longest)
	}
	lines := fault.Shorten(r.Lines, 2*longest)
	if namesFile := strings.Contains(lines, ":"); !namesFile {
		lines = "line " + lines
	}
	p.line(5, side, r.Date, r.ID, lines, figures.Money(r.Amount, r.Currency), strings.Join(texts, " "))
}

func in(partition string) string {
	if partition == "" {
		return ""
	}
	return " in " + partition
}

func (d *Decision) words() string {
	words := fmt.Sprintf("by hand: request %d of %s, approved by %s", d.ID, d.RequestedBy, d.ApprovedBy)
	if d.Note != "" {
		words += ", " + fault.Quote(d.Note)
	}
	return words
}

func (b *Break) words() string {
	switch {
	case b.State == books.Withdrawn:
		return "Withdrawn" + in(b.Partition) + " by a correction"
	case b.State == books.WrittenOff && b.Decision != nil:
		return fmt.Sprintf("Written off%s on %s %s", in(b.Partition), b.EndedOn, b.Decision.words())
	case b.State == books.WrittenOff:
		return fmt.Sprintf("Written off%s on %s by a rule", in(b.Partition), b.EndedOn)
	}
	words := fmt.Sprintf("Open break%s, %s old", in(b.Partition), counted(b.Age, "day", ""))
	if b.Pending {
		words += " and still pending"
	}
	return words + ", assigned to " + cmp.Or(b.Assignee, "nobody") + ": " + strings.TrimSuffix(b.Reason+", "+b.Detail, ", ")
}

func (t *Trail) isCutShort() bool {
	return slices.ContainsFunc(t.Steps, func(s *Step) bool { return s.Unfollowed > 0 })
}
