package status

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// WriteText prints the status for a person.
func (s *Status) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if s.Running {
		fmt.Fprintf(w, "%s is running in %s, and has taken %s changes.\n", s.Watch, strings.Join(slices.Compact(slices.Sorted(slices.Values(s.Owners))), ", "), humanize.Comma(s.Changes))
	} else {
		fmt.Fprintf(w, "%s is not running. Start it with tieout watch FILE.\n", s.Watch)
	}
	fmt.Fprintf(w, "\n\tthrough\tbehind\t\nchecked\t%s\t%s\nread\t%s\t\n", s.point(s.Checked), s.Why, s.point(s.Safe))
	for _, t := range s.Tables {
		why := t.Why
		if t.HeldBy != "" && why != "" {
			why = "source " + t.HeldBy + ": " + why
		}
		fmt.Fprintf(w, "  %s\t%s\t%s\n", t.Name, s.point(t.Safe), why)
	}
	fmt.Fprintln(w)
	for _, name := range slices.Sorted(maps.Keys(s.Jobs)) {
		var figures []string
		for _, what := range slices.Sorted(maps.Keys(s.Jobs[name])) {
			figures = append(figures, strings.ReplaceAll(what, "_", " ")+" "+humanize.Comma(s.Jobs[name][what]))
		}
		if len(figures) > 0 {
			fmt.Fprintf(w, "%s\t%s\n", name, strings.Join(figures, ", "))
		}
	}
	for _, t := range s.Troubles {
		fmt.Fprintf(w, "\n%s has been held up for %s: %s\n", t.Work, s.age(t.Since), t.Problem)
	}
	return w.Flush()
}

// point returns two cells: a time and its age.
func (s *Status) point(at time.Time) string {
	if at.IsZero() {
		return "nothing yet\t"
	}
	return at.Format("2006-01-02T15:04:05.000Z") + "\t" + s.age(at).String()
}

func (s *Status) age(at time.Time) time.Duration {
	return max(s.At.Sub(at), 0).Round(100 * time.Millisecond)
}
