package quality

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
)

// WriteText prints each check with the rules that did not pass. In detail, it prints every rule with its samples.
func (h *History) WriteText(w io.Writer, detail bool) error {
	out := bufio.NewWriter(w)
	if len(h.Checks) == 0 {
		fmt.Fprintf(out, "No checks were found in %s; --env chooses the environment.\n", h.Environment)
	}
	for i, c := range h.Checks {
		if detail && i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintln(out, report.Printable(c.heading()))
		shown := slices.DeleteFunc(slices.Clone(c.Results), func(r Result) bool { return !detail && (r.Outcome == Passed || r.Outcome == Skipped) })
		width := 0
		for _, r := range shown {
			width = max(width, len([]rune(r.Name)))
		}
		for _, r := range shown {
			if r.Allow != "" && r.Found != "" {
				r.Found += "; the allowance is " + r.Allow
			}
			fmt.Fprintln(out, report.Printable(strings.TrimRight(fmt.Sprintf("  %-7s  %-6s  %-*s  %s", r.Outcome, r.Strength, width, r.Name, r.Found), " ")))
			if detail && r.Samples != nil {
				r.Samples.writeText(out)
			}
		}
	}
	if h.More {
		fmt.Fprintf(out, "There are older checks; add --before %d.\n", h.Checks[len(h.Checks)-1].ID)
	}
	return out.Flush()
}

func (c *Check) heading() string {
	text := c.Date + "  " + c.Table
	for _, column := range slices.Sorted(maps.Keys(c.Part)) {
		if c.Part[column] != c.Date {
			text += " " + column + "=" + c.Part[column]
		}
	}
	if text += "  " + c.tally(); c.Outcome == Failed && c.BeforePublishing {
		text += "; not published"
	}
	return fmt.Sprintf("%s  (%s.%s, run %d, %s)", text, c.Flow, c.Task, c.Run, c.At)
}

func (s *Samples) writeText(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(cells []string) {
		for i, cell := range cells {
			cells[i] = report.Printable(fault.Shorten(cell, 40))
		}
		fmt.Fprintln(table, "      "+strings.Join(cells, "\t"))
	}
	line(slices.Clone(s.Columns))
	for _, row := range s.Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = *cmp.Or(value, new("null"))
		}
		line(cells)
	}
	_ = table.Flush() // the writer below keeps its error
}
