package verify

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
)

// Verdict says whether a result holds.
type Verdict struct {
	Result   string `json:"result"`
	Verified bool   `json:"verified"`
	// Findings are the first of what is wrong, and More says that there are others.
	Findings fault.List `json:"findings"`
	More     bool       `json:"more_findings"`
	// Finished says that every check was made. Stopped is why not, unless the findings are.
	Finished bool   `json:"finished"`
	Stopped  string `json:"stopped,omitempty"`
	Plan     string `json:"plan,omitempty"`
	Seal     string `json:"seal,omitempty"`
	// SealGiven says that Seal was compared with one kept elsewhere.
	SealGiven bool     `json:"seal_given"`
	Checked   *Checked `json:"checked,omitempty"` // if Verified
}

// Checked counts what was found to hold.
type Checked struct {
	Files   int   `json:"files"`
	Inputs  int   `json:"inputs"` // lookups and calendars included
	Records int64 `json:"records"`
	Matches int64 `json:"matches"`
	Breaks  int64 `json:"breaks"`
	// Carried are those of the records that came from the books, and Held those of the breaks that the books kept from the passes.
	Carried int64 `json:"carried,omitempty"`
	Held    int64 `json:"held,omitempty"`
	// DigestOnly are the files whose content was not checked against the inputs.
	DigestOnly []string `json:"digest_only"`
}

func (a *audit) describe(v *Verdict) {
	s := a.Summary
	v.Checked = &Checked{Files: len(a.files), Inputs: len(s.Tables), Breaks: s.Breaks(), DigestOnly: []string{}}
	for _, name := range []string{s.Left, s.Right} {
		side := s.Sides[name]
		v.Checked.Inputs, v.Checked.Records = v.Checked.Inputs+len(side.Inputs), v.Checked.Records+side.Read
		v.Checked.Carried, v.Checked.Held = v.Checked.Carried+side.Carried, v.Checked.Held+side.Held
	}
	for _, pass := range s.Passes {
		v.Checked.Matches += pass.Matches
	}
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		if !a.files[name] {
			v.Checked.DigestOnly = append(v.Checked.DigestOnly, name)
		}
	}
}

// WriteText writes the verdict for a person. A finding starts with its place, so that editors can jump to it.
func (v *Verdict) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(format string, args ...any) { fmt.Fprintln(out, report.Printable(fmt.Sprintf(format, args...))) }
	if !v.Verified {
		for _, e := range v.Findings {
			line("%v", e)
		}
		if v.More {
			line("There are more findings than these.")
		}
		if !v.Finished {
			line("The rows were not checked.")
		}
		for reason := range strings.Lines(v.Stopped) {
			line("  %s", strings.TrimSpace(reason))
		}
		line("")
		line("Not verified: %s", v.Result)
		return out.Flush()
	}
	c := v.Checked
	line("Verified: %s", v.Result)
	line("")
	line("  The plan is unchanged: %s", v.Plan)
	width := len(humanize.Comma(max(c.Records, int64(c.Files), int64(c.Inputs))))
	held := func(what string, count int64, how string) {
		line("  %-8s %*s  %s", what, width, humanize.Comma(count), how)
	}
	held("Inputs", int64(c.Inputs), "unchanged since the run")
	held("Files", int64(c.Files), "as sealed, with none missing or added")
	held("Records", c.Records, "each listed exactly once")
	held("Matches", c.Matches, "each meets its pass")
	held("Breaks", c.Breaks, "each as its inputs give it")
	line("  The counts, totals and bridges hold.")
	if c.Carried+c.Held > 0 {
		line("  Not compared with the books: %s, and %s out of the passes",
			report.Counted(c.Carried, "carried row", "carried rows"), report.Counted(c.Held, "break held", "breaks held"))
	}
	if len(c.DigestOnly) > 0 {
		line("  Checked only by digest: %s", strings.Join(c.DigestOnly, ", "))
	}
	line("")
	if v.SealGiven {
		line("Seal: %s, as given", v.Seal)
	} else {
		line("Seal: %s", v.Seal)
		line("Compare it with the one that the run printed, or give that with --seal.")
	}
	return out.Flush()
}
