package preflight

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/internal/stream/source"
)

// Report is all that was tested. The capture can run if it has no problems.
type Report struct {
	Capture  string  `json:"capture"`
	Problems int     `json:"problems"`
	Warnings int     `json:"warnings"`
	Parts    []*Part `json:"parts"`
}

// Part is one source, table or sink, or the state folder, Kafka or the leases.
type Part struct {
	Kind     string           `json:"kind"`
	Name     string           `json:"name"`
	Shards   int              `json:"shards,omitempty"`
	Findings []source.Finding `json:"findings,omitempty"`
}

func (p *Part) pass(subject string) { p.fail(subject, "") }

func (p *Part) fail(subject, problem string, statements ...string) {
	p.Findings = append(p.Findings, source.Finding{Subject: subject, Problem: problem, Statements: statements})
}

func (p *Part) warn(subject, problem string) {
	p.Findings = append(p.Findings, source.Finding{Subject: subject, Problem: problem, Warning: true})
}

func (p *Part) wrong() []source.Finding {
	return slices.DeleteFunc(slices.Clone(p.Findings), func(f source.Finding) bool { return f.Problem == "" })
}

func (r *Report) count() {
	for _, p := range r.Parts {
		for _, f := range p.wrong() {
			if f.Warning {
				r.Warnings++
			} else {
				r.Problems++
			}
		}
	}
}

// WriteText writes what is wrong with each part, and then that part's statements in one block, to be pasted.
func (r *Report) WriteText(to io.Writer) error {
	const mostSound = 20 // sources that get a line to say so
	w := bufio.NewWriter(to)
	line := func(format string, args ...any) { fmt.Fprintln(w, report.Printable(fmt.Sprintf(format, args...))) }
	sound := 0
	for _, p := range r.Parts {
		title, wrong := p.Kind+" "+p.Name, p.wrong()
		if p.Kind != "source" && sound > mostSound {
			line("%s: ok", english.Plural(sound-mostSound, "more source", ""))
			sound = 0
		}
		if p.Shards > 0 {
			title += ", " + english.Plural(p.Shards, "shard", "")
		}
		switch {
		case len(wrong) > 0:
			line("%s:", title)
			writeFindings(line, wrong)
		case len(p.Findings) == 0 && p.Kind == "table":
			line("%s: not tested, as its sources' tables could not be listed", title)
		case p.Kind != "source":
			line("%s: ok", title)
		default:
			if sound++; sound <= mostSound {
				line("%s: ok", title)
			}
		}
	}
	verdict := "ready"
	if r.Problems > 0 {
		verdict = english.Plural(r.Problems, "problem", "")
	}
	if r.Warnings > 0 {
		verdict += ", with " + english.Plural(r.Warnings, "warning", "")
	}
	line("%s: %s", r.Capture, verdict)
	return w.Flush()
}

func writeFindings(line func(string, ...any), wrong []source.Finding) {
	var statements []string
	for _, f := range wrong {
		label := "problem"
		if f.Warning {
			label = "warning"
		}
		line("  %s: %s: %s", label, f.Subject, strings.Join(strings.Fields(f.Problem), " "))
		for _, s := range f.Statements {
			if s = strings.TrimSpace(s); !strings.HasPrefix(s, "--") && !strings.HasSuffix(s, ";") {
				s += ";"
			}
			statements = append(statements, s)
		}
	}
	if len(statements) > 0 {
		line("  To mend it, run there:")
	}
	for _, s := range statements {
		for part := range strings.SplitSeq(s, "\n") {
			line("    %s", part)
		}
	}
}
