package cases

import (
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText lists the cases. A failure starts with its place, so that editors can jump to it.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(report.Printable(fmt.Sprintf(format, args...)) + "\n") }
	for i, c := range r.Cases {
		if i == 0 || c.File != r.Cases[i-1].File {
			line("%s", c.File)
		}
		if len(c.Failures) == 0 {
			line("  ok    %s", c.Name)
			continue
		}
		line("  FAIL  %s", c.Name)
		for _, f := range c.Failures {
			line("    %s:%d", f.File, f.Line)
			line("      expected  %s", f.Expected)
			label := "actual"
			for actual := range strings.SplitSeq(f.Actual, "\n") {
				line("      %-8s  %s", label, actual)
				label = ""
			}
		}
	}
	line("%d passed, %d failed", r.Passed, r.Failed)
	_, err := io.WriteString(w, b.String())
	return err
}
