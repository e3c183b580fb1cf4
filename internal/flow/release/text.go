package release

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/report"
)

// page is text for a terminal.
type page struct{ figures.Text }

func write(w io.Writer, fill func(*page)) error {
	var p page
	fill(&p)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) heading(title string, entries int) {
	if p.Line(""); entries == 0 {
		title += ": none"
	}
	p.Line("%s", title)
}

// indented adds lines that others wrote. A line's carriage return is shown only where it could hide something.
func (p *page) indented(indent, text string) {
	for line := range strings.Lines(text) {
		line = strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), "\t", "    ")
		if line != "" {
			line = indent + line
		}
		p.Line("%s", line)
	}
}

func (p *page) lints(title string, all []task.Lint) {
	p.heading(title, len(all))
	for _, l := range all {
		p.Line("  %s [%s]", l.Error.Error(), l.Rule)
	}
}

func numbered(version int64) string {
	if version == 0 {
		return ""
	}
	return strconv.FormatInt(version, 10)
}

// WriteText shows the graph, each task after all that it needs, and then the lints. It leaves the refusals to the caller.
func (c *Checked) WriteText(w io.Writer) error {
	return write(w, func(p *page) {
		p.Line("%s: %s in %s", c.Flow, report.Counted(int64(len(c.Tasks)), "task", "tasks"), report.Counted(int64(len(c.Files)), "file", "files"))
		p.Line("")
		for _, s := range c.Tasks {
			p.Line("  %s (%s)", s.Name, s.Kind)
			var lists [4][]string
			lists[0] = s.Needs
			for _, a := range s.After {
				lists[1] = append(lists[1], strings.TrimSuffix(a.Flow+"."+a.Task, "."))
			}
			for i, uses := range [][]task.Use{s.Footprint.Reads, s.Footprint.Writes} {
				for _, u := range uses {
					if lists[2+i] = append(lists[2+i], u.String()); len(u.Partition) > 0 {
						lists[2+i][len(lists[2+i])-1] += " (" + howWritten(u) + ")"
					}
				}
			}
			for i, label := range []string{"needs", "after", "reads", "writes"} {
				if lists[i] != nil {
					p.Line("    %-6s  %s", label, strings.Join(lists[i], ", "))
				}
			}
		}
		if len(c.Slots) > 0 {
			p.heading("Next slots", len(c.Slots))
		}
		for _, slot := range c.Slots {
			p.Line("  %v", slot)
		}
		p.lints("Lints", c.Lints)
		switch p.Line(""); {
		case !c.Books:
			p.Line("No errors. With --books it is also checked against production's flows, tables and grants.")
		case len(c.Refusals) > 0:
			p.Line("It cannot be submitted, for %s.", report.Counted(int64(len(c.Refusals)), "reason", "reasons"))
		case !c.Tried:
			p.Line("No errors. It can be submitted once a trial with tieout flow run has succeeded.")
		default:
			p.Line("No errors. These files are version %d, whose trial has succeeded.", c.Version)
		}
	})
}

// WriteText says what was submitted, and what comes next.
func (r *Receipt) WriteText(w io.Writer) error {
	return write(w, func(p *page) {
		if r.Repeated {
			p.Line("Version %d of %s is %s already.", r.Version, r.Flow, r.State)
			return
		}
		p.Line("Submitted version %d of %s. Next, %s runs: tieout flow review %s", r.Version, r.Flow, cmp.Or(r.Reviewer, "another person"), r.Flow)
		if r.Superseded != 0 {
			p.Line("That ends the earlier request to review version %d.", r.Superseded)
		}
		if len(r.Lints) > 0 {
			p.lints("Lints that the reviewer will see", r.Lints)
		}
	})
}

// WriteText says how it was decided.
func (s *Submission) WriteText(w io.Writer) error {
	return write(w, func(p *page) {
		if p.Line("Version %d of %s is %s.", s.Version, s.Flow, s.State); s.State == Approved {
			p.Line("To put it in production: tieout flow release %s %d", s.Flow, s.Version)
		}
	})
}

// WriteText says what is now in effect.
func (o *Outcome) WriteText(w io.Writer) error {
	return write(w, func(p *page) {
		switch {
		case o.Repeated && o.Version == 0:
			p.Line("%s is not in %s.", o.Flow, o.Environment)
		case o.Repeated:
			p.Line("Version %d of %s is in production already.", o.Version, o.Flow)
		case o.Version == 0:
			p.Line("Withdrew version %d of %s from %s. Runs that have begun go on.", o.Replaced, o.Flow, o.Environment)
		case o.Replaced == 0:
			p.Line("Version %d of %s is in production.", o.Version, o.Flow)
		default:
			p.Line("Version %d of %s is in production, in place of version %d. Runs that have begun keep theirs.", o.Version, o.Flow, o.Replaced)
		}
		if o.Paused {
			p.Line("It is paused, and begins no runs until: tieout flow resume %s", o.Flow)
		}
		if len(o.Warnings) > 0 {
			p.lints("Warnings", o.Warnings)
		}
	})
}

// WriteText gives a table each of versions, submissions and releases.
func (h *History) WriteText(w io.Writer) error {
	var versions, submissions, releases [][]string
	for _, v := range h.Versions {
		versions = append(versions, []string{numbered(v.Version), v.Made, v.Author, map[bool]string{true: "passed"}[v.Tried], string(v.Review), figures.Few(v.InEffect)})
	}
	for _, s := range h.Submissions {
		submissions = append(submissions, []string{numbered(s.Version), s.Submitted, s.Submitter, s.Note, string(s.State), s.EndedBy, s.Verdict})
	}
	for _, m := range h.Releases {
		releases = append(releases, []string{numbered(cmp.Or(m.Version, m.Replaced)), m.At, m.Actor, string(m.Action), m.Note})
	}
	return write(w, func(p *page) {
		p.Table([]string{">version", "made", "by", "trial", "review", "in effect"}, versions)
		p.Table([]string{">version", "submitted", "by", "note", "review", "by", "verdict"}, submissions)
		p.Table([]string{">version", "in production", "by", "action", "note"}, releases)
	})
}

// WriteText gives each flow a line.
func (l *Listing) WriteText(w io.Writer) error {
	var rows [][]string
	for _, f := range l.Flows {
		pending := ""
		if s := f.Pending; s != nil {
			pending = fmt.Sprintf("version %d from %s, for %s", s.Version, s.Submitter, cmp.Or(s.Reviewer, "any approver"))
		}
		next := ""
		if f.Next != nil {
			next = f.Next.String()
		}
		rows = append(rows, []string{f.Flow, cmp.Or(numbered(f.Production), "-"), cmp.Or(numbered(f.Development), "-"), numbered(f.Latest), figures.Few(f.Paused), next, pending})
	}
	return write(w, func(p *page) {
		if p.Table([]string{"flow", ">production", ">development", ">latest", "paused in", "next slot", "waits for review"}, rows); rows == nil {
			p.Line("No flows.")
		}
	})
}

// WriteText says where the files are.
func (c *Copied) WriteText(w io.Writer) error {
	return write(w, func(p *page) {
		p.Line("Copied the %s of version %d of %s. To try it: tieout flow run %s", report.Counted(int64(len(c.Files)), "file", "files"), c.Version, c.Flow, c.File)
	})
}
