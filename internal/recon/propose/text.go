package propose

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText writes the passes as YAML, indented as the plan's own, and everything else as comments.
func (a *Advice) WriteText(w io.Writer) error {
	var b strings.Builder
	indent := strings.Repeat(" ", a.indent)
	comment := func(format string, args ...any) {
		b.WriteString("# " + report.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	switch {
	case a.Breaks == 0:
		comment("There are no breaks.")
	case len(a.Proposals) == 0:
		comment("No pass to propose: no pattern that a pass could use stands out among the %s.", breaks(a.Breaks))
	default:
		comment("%s would clear %s of the %s. Paste them in this order at the end of match:.",
			english.Plural(len(a.Proposals), "pass", "passes"), humanize.Comma(a.Cleared), breaks(a.Breaks))
	}
	for _, note := range a.Notes {
		comment("%s", note)
	}
	for _, p := range a.Proposals {
		var sides []string
		for _, name := range a.sides {
			if s := p.Sides[name]; s.Breaks > 0 {
				sides = append(sides, humanize.Comma(s.Breaks)+" in "+name)
				if amounts := report.Amounts(s.Money); amounts != "" {
					sides[len(sides)-1] += " (" + amounts + ")"
				}
			}
		}
		b.WriteString("\n" + indent)
		comment("Clears %s: %s.", breaks(p.Clears), strings.Join(sides, " and "))
		b.WriteString(indent)
		comment("Why: %s.", p.Reason)
		if p.Weak {
			b.WriteString(indent)
			comment("WEAK: it could pair rows that do not belong together, so check its matches.")
		}
		for line := range strings.Lines(p.YAML) {
			b.WriteString(indent + line)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func breaks(n int64) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), "break", "breaks")
}
