package story

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
)

// mostText is how many bytes of a value a person is shown. JSON has all of it.
const mostText = 300

type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(report.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

// WriteText tells the story to a person.
func (s *Story) WriteText(w io.Writer) error {
	var p page
	if s.Answer != "" {
		p.line("%s", s.Answer)
	}
	for i, r := range s.Records {
		if i > 0 || s.Answer != "" {
			p.line("")
		}
		p.record(r)
	}
	for _, pass := range s.Passes {
		p.pass(pass)
	}
	if len(s.Changed) > 0 {
		p.line("")
		p.line("The rest cannot be told, because the plan, an input or the result has changed since the run.")
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) record(r *Record) {
	o := r.Outcome
	p.line("%s:%s %s", r.Side, r.Name, o.fate())
	if r.Asked != 0 {
		p.line("  line %d is part of this record", r.Asked)
	}
	if o.Lines != r.Name && (o.State != matched || o.Counterpart != "") {
		p.line("  as one of %s", o.label())
	}
	if strings.Trim(o.Difference, "-0.") != "" {
		p.line("  difference %s", o.Difference)
	}
	if o.State == unmatched && o.Detail != "" && !o.isHeld() {
		p.line("  %s", o.Detail)
	}
	if c := r.Carried; c != nil {
		p.line("")
		p.line("Carried from %s as the break %s", c.Date, c.Break)
		if c.Lines != "" {
			p.line("  it was %s:%s in the run of that date, which cleaned it", r.Side, c.Lines)
		}
	}
	if len(r.Cells) > 0 || r.Text != "" {
		p.line("")
		p.line("In %s", r.Place)
		if r.Text != "" {
			p.line("  %s", fault.Shorten(r.Text, 4*mostText))
		}
		p.values(r.Cells, "")
	}
	if len(r.Cleaning) > 0 {
		p.line("")
		p.line("Cleaning")
	}
	for _, step := range r.Cleaning {
		p.step(r, step)
	}
	if len(r.Fields) > 0 {
		p.line("")
		p.line("Fields")
		p.values(r.Fields, "null")
	}
}

func (p *page) values(values []Value, null string) {
	width := 0
	for _, v := range values {
		width = max(width, min(runewidth.StringWidth(v.Name), 32))
	}
	for _, v := range values {
		shown := null
		if v.Value != nil {
			shown = fault.Shorten(*v.Value, mostText)
		}
		p.line("    %s  %s", runewidth.FillRight(v.Name, width), shown)
	}
}

func (p *page) step(r *Record, s Step) {
	p.line("  %s  (%s)", s.Rule, s.Place)
	switch {
	case s.Effect == Merged:
		p.line("    merged %s:%s into one row", r.Side, s.With)
	case s.Effect == Dropped && s.With != "":
		p.line("    dropped it as a duplicate of %s:%s", r.Side, s.With)
	case s.Effect == Dropped:
		p.line("    dropped it")
	case s.Effect == MadeOptional:
		p.line("    made it optional")
	}
	for _, c := range s.Lookups {
		p.line("    %s gives %s %s  (%s)", c.Table, c.Field, fault.Shorten(cmp.Or(c.Value, "null"), mostText), c.Place)
	}
	for _, c := range s.Changes {
		p.line("    %s: %s -> %s", c.Field, fault.Shorten(text(c.Before), mostText), fault.Shorten(text(c.After), mostText))
	}
}

func (p *page) pass(pass *Pass) {
	p.line("")
	p.line("P%s: %s", report.PassLabel(pass.Name)[1:], pass.Says)
	for _, g := range pass.Groups {
		p.line("  taken together: %s", g)
		p.leftOut(g)
	}
	p.checks("  ", pass.Conditions)
	for _, s := range pass.Suggestions {
		p.line("  %s with %s, rank %s: %s", s.Left, s.Right, s.Rank, s.Evidence)
	}
	for _, c := range pass.Candidates {
		switch {
		case pass.Status == Matched || pass.Status == Disagreed:
			p.line("  with %s", c.Rows)
		case len(c.Outcomes) == 1:
			p.line("  %s, which %s", c.Rows, c.Outcomes[0].fate())
		default:
			p.line("  %s", c.Rows)
			for _, o := range c.Outcomes {
				if o.State == matched {
					p.line("    %s %s", o.label(), o.fate())
				}
			}
		}
		if p.leftOut(c.Rows); c.Subset != nil {
			p.line("    taken together: %s", c.Subset)
		}
		p.checks("    ", c.Conditions)
	}
}

func (r *Rows) String() string {
	if r.Rows > 1 {
		return fmt.Sprintf("%s:%s (%s)", r.Side, r.Lines, report.Counted(r.Rows, "row", "rows"))
	}
	return r.Side + ":" + r.Lines
}

func (p *page) leftOut(r *Rows) {
	for _, out := range r.LeftOut {
		if out.Filter != "" {
			p.line("    without %s:%s, which fails %s", r.Side, out.Record, out.Filter)
		} else {
			p.line("    without %s:%s, which %s", r.Side, out.Record, out.Outcome.fate())
		}
	}
}

func (p *page) checks(indent string, checks []Check) {
	for _, c := range checks {
		verb := "FAILS"
		if c.Met {
			verb = "meets"
		}
		if c.Agree {
			p.line("%s%s  agree: %s", indent, verb, c)
		} else {
			p.line("%s%s  %s", indent, verb, c)
		}
	}
}
