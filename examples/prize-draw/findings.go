package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// finding is one as it was first reported, and what became of it.
type finding struct {
	job.Finding
	id      string
	reports int
	ended   bool
}

// findingsThrough reads all that the watch reported before it had checked through a time.
func findingsThrough(ctx context.Context, b *board.Board, through int64) (all []*finding, err error) {
	reader, err := b.Bus.Read(ctx, bus.Start{Streams: []string{board.Findings}, Since: bus.Beginning})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	byID := map[string]*finding{}
	for {
		delivery, err := reader.Next(ctx)
		if err != nil {
			return nil, err
		}
		for _, record := range delivery.Records {
			report, err := board.ReadReport(record)
			if err != nil {
				return nil, err
			}
			id := report.ID(b.Watch.Name)
			if byID[id] == nil {
				byID[id] = &finding{Finding: report, id: id}
				all = append(all, byID[id])
			}
			if byID[id].ended = report.Ended; !report.Ended {
				byID[id].reports++
			}
		}
		if delivery.Safe[board.Findings] >= through {
			return all, nil
		}
	}
}

// account prints each fault with its finding, and returns all that does not tally.
func account(out io.Writer, faults []fault, found []*finding) (wrong []error) {
	unexplained := slices.Clone(found)
	for n, planted := range faults {
		fmt.Fprintf(out, "\n%d. %s\n", n+1, planted.story)
		at := slices.IndexFunc(unexplained, func(f *finding) bool { return planted.explains(&f.Finding) })
		if at < 0 {
			wrong = append(wrong, fmt.Errorf("fault %d was missed", n+1))
			continue
		}
		f := unexplained[at]
		unexplained = slices.Delete(unexplained, at, at+1)
		if f.print(out); f.reports != 1 || f.ended != planted.mended {
			wrong = append(wrong, fmt.Errorf("fault %d was reported %d times, and whether it ended is %t", n+1, f.reports, f.ended))
		}
	}
	for _, f := range unexplained {
		fmt.Fprintln(out, "\nNothing was planted for this.")
		f.print(out)
		wrong = append(wrong, fmt.Errorf("a false alarm: %s %s", f.Subject, f.Key))
	}
	return wrong
}

func (f *finding) print(out io.Writer) {
	fmt.Fprintf(out, "   %s of %s, %s (%s)\n", f.Kind, f.Subject, f.Key, f.id)
	fmt.Fprintf(out, "   %s\n", strings.TrimSuffix(f.Reason+": "+f.Detail, ": "))
	var evidence struct {
		Sets []struct {
			Set     string
			Changes []struct {
				Op, Origin, Position string
				Before, After        json.RawMessage
			}
		}
	}
	if f.Kind != job.Violation || json.Unmarshal(f.Evidence, &evidence) != nil {
		var row []string
		for _, field := range f.Fields {
			if field.Value != nil {
				row = append(row, fmt.Sprintf("%s=%q", field.Name, *field.Value))
			}
		}
		fmt.Fprintln(out, "    ", strings.TrimSpace(strings.Join(row, " ")+" "+string(f.Evidence)))
	}
	for _, s := range evidence.Sets {
		for _, c := range s.Changes {
			images := slices.DeleteFunc([][]byte{c.Before, c.After}, func(image []byte) bool { return string(image) == "null" })
			fmt.Fprintf(out, "     %s: %s in %s at %s: %s\n", s.Set, c.Op, c.Origin, c.Position, bytes.Join(images, []byte(" to ")))
		}
	}
	if f.ended {
		fmt.Fprintln(out, "   It has ended by itself, and stays on record.")
	}
}
