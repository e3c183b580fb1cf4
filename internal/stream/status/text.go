package status

import (
	"bufio"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// mostListed is the number of sources beyond which only those in trouble are listed.
const mostListed = 40

// WriteText prints the status for a person, with each shard if shards is set.
func (s *Status) WriteText(out io.Writer, shards bool) error {
	w := bufio.NewWriter(out)
	var notes []string
	note := func(kind, name, text string) {
		if text != "" {
			notes = append(notes, fmt.Sprintf("%s %s: %s", kind, name, text))
		}
	}
	grid := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(grid, "table\tsafe point\tbehind\tshards\tpartitions")
	for _, t := range s.Tables {
		fmt.Fprintf(grid, "%s\t%s\t%d\t%d\n", t.Name, s.point(t.Safe), len(t.Shards), t.Partitions)
		if t.Stalled && t.HeldBy != "" {
			note("table", t.Name, fmt.Sprintf("held back by source %s: %s", t.HeldBy, t.Why))
		} else if t.Stalled {
			note("table", t.Name, t.Why)
		}
		if len(t.Shards) == 0 && !t.Stalled {
			note("table", t.Name, "it has no shards yet; tieout capture check FILE tests its patterns")
		}
		if t.Draining {
			note("table", t.Name, "its sources are draining the old partitions")
		}
		for _, shard := range t.Shards {
			for _, warning := range shard.Warnings {
				note("shard", shard.Origin, warning)
			}
		}
	}
	fmt.Fprintln(grid, "\nsource\tstate\tsafe point\tbehind\tchanges\tlog kept"+column(s.Sources[0].Owner, "process"))
	unlisted := 0
	for _, source := range s.Sources {
		if note("source", source.Name, source.Problem); len(s.Sources) > mostListed && source.State == Running && !shards {
			unlisted++
			continue
		}
		fmt.Fprintf(grid, "%s\t%s\t%s\t%s\t%s%s\n", source.Name, source.State, s.point(source.Safe), humanize.Comma(source.Changes), humanize.IBytes(uint64(max(source.Retained, 0))), column(source.Owner, source.Owner))
	}
	if unlisted > 0 {
		fmt.Fprintf(grid, "and %d that are running\n", unlisted)
	}
	for i, sink := range s.Sinks {
		if note("sink", sink.Name, sink.Problem); i == 0 {
			fmt.Fprintln(grid, "\nsink\tstate\tsafe point\tbehind\tchanges"+column(sink.Owner, "process"))
		}
		fmt.Fprintf(grid, "%s\t%s\t%s\t%s%s\n", sink.Name, sink.State, s.point(sink.Safe), humanize.Comma(sink.Changes), column(sink.Owner, sink.Owner))
	}
	if shards {
		fmt.Fprintln(grid, "\nshard\ttable\tstate")
		for _, t := range s.Tables {
			for _, shard := range t.Shards {
				fmt.Fprintf(grid, "%s\t%s\t%s\n", shard.Origin, t.Name, shard.State)
			}
		}
	}
	for _, m := range s.Moves {
		note("move", m.Name, fmt.Sprintf("%s, from %s to %s", m.Phase, m.From(), m.To()))
	}
	if err := grid.Flush(); err != nil {
		return err
	}
	for i, text := range notes {
		if i == 0 {
			w.WriteByte('\n')
		}
		fmt.Fprintln(w, text)
	}
	return w.Flush()
}

// column returns a last cell that only a capture with leases has.
func column(owner, text string) string {
	if owner == "" {
		return ""
	}
	return "\t" + text
}

// point returns two cells: a safe point and its age.
func (s *Status) point(safe time.Time) string {
	if safe.IsZero() {
		return "none yet\t"
	}
	return safe.Format("2006-01-02T15:04:05.000Z") + "\t" + max(s.At.Sub(safe), 0).Round(100*time.Millisecond).String()
}
