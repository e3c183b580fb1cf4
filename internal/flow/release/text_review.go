package release

import (
	"io"
	"strings"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/flow/task"
)

// mostListed keeps the tasks downstream from burying the rest of a review.
const mostListed = 200

// WriteText gives the unified diff.
func (c *Comparison) WriteText(w io.Writer) error {
	return write(w, func(p *page) { p.comparison(c) })
}

func (p *page) comparison(c *Comparison) {
	now := "these files"
	if c.New != 0 {
		now = "version " + numbered(c.New)
	}
	switch {
	case c.Old == 0:
		p.Line("Production has no version of %s, so all of %s is new.", c.Flow, now)
	case len(c.Files) == 0:
		p.Line("No difference between version %d of %s and %s.", c.Old, c.Flow, now)
	default:
		p.Line("Changes from version %d of %s to %s:", c.Old, c.Flow, now)
	}
	for _, f := range c.Files {
		switch p.Line(""); {
		case f.Unshown != "":
			p.Line("%s is %s, from %s bytes to %s, and is not shown since %s.", f.Name, f.Change, figures.Count(f.OldBytes), figures.Count(f.NewBytes), f.Unshown)
		case f.Diff == "":
			p.Line("%s is %s, and is empty.", f.Name, f.Change)
		default:
			p.indented("", f.Diff)
		}
	}
}

// WriteText gives all the evidence, and ends with what the reader can do.
func (e *Evidence) WriteText(w io.Writer) error {
	return write(w, func(p *page) {
		p.Line("Version %d of %s, by %s, submitted by %s at %s: %s", e.Version, e.Flow, e.Author, e.Submitter, e.Submitted, e.State)
		p.indented("  > ", e.Note)
		p.Line("")
		p.comparison(e.Changes)
		p.lints("Lints", e.Lints)
		p.heading("Downstream tasks in other flows", len(e.Downstream))
		for _, a := range e.Downstream[:min(len(e.Downstream), mostListed)] {
			how := "follows " + a.Follows
			if a.Reads != (task.Thing{}) {
				how = "reads " + a.Reads.String() + " of " + a.Follows
			}
			if a.Owner != "" {
				how += " (owner: " + a.Owner + ")"
			}
			p.Line("  %s.%s %s", a.Flow, a.Task, how)
		}
		if rest := len(e.Downstream) - mostListed; rest > 0 {
			p.Line("  and %s more, which --json lists", figures.Count(rest))
		}
		p.heading("Changed plans", len(e.Plans))
		for _, r := range e.Plans {
			p.rehearsal(r)
		}
		if len(e.Refusals) > 0 {
			p.heading("Its release would now be refused", len(e.Refusals))
			p.indented("  ", e.Refusals.Error())
		}
		if p.Line(""); e.Barred != "" {
			p.Line("You cannot decide it: %s.", e.Barred)
		} else {
			p.Line("To decide: tieout flow approve %s %d, or tieout flow reject %[1]s %[2]d --note REASON", e.Flow, e.Version)
		}
	})
}

func (p *page) rehearsal(r Rehearsal) {
	title := r.Plan
	if r.Partition != "" {
		title += " (" + r.Partition + ")"
	}
	if r.Date != "" {
		title += " on " + r.Date
	}
	if r.Unknown != "" {
		p.Line("  %s: the effect on its matches cannot be worked out", title)
		p.indented("    ", r.Unknown)
		return
	}
	p.Line("  %s: matches %s -> %s, breaks %s -> %s", title,
		figures.Count(r.Current.Matches), figures.Count(r.Proposed.Matches), figures.Count(r.Current.Breaks), figures.Count(r.Proposed.Breaks))
	for _, warning := range r.Warnings {
		p.indented("    ", "warning: "+warning)
	}
	if r.Changes != nil {
		var b strings.Builder
		_ = r.Changes.WriteText(&b) // a builder never fails
		p.indented("    ", strings.ReplaceAll(b.String(), "; --csv lists them all", ""))
	}
}
