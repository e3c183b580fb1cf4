package roundstest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// Findings returns all reports up to a safe point, which must come.
func (w *World) Findings(through int64) (reports []job.Finding) {
	w.T.Helper()
	r, err := w.Bus.Read(w.Ctx, bus.Start{Streams: []string{board.Findings}})
	w.Must(err)
	defer r.Close()
	for safe := int64(0); safe < through; {
		d, err := r.Next(w.Ctx)
		w.Must(err)
		for _, record := range d.Records {
			f, err := board.ReadReport(record)
			w.Must(err)
			if reports = append(reports, f); record.Time <= safe {
				w.T.Fatalf("seed %d: %+v is behind the safe point %d", w.seed, f, safe)
			}
		}
		safe = max(safe, d.Safe[board.Findings])
	}
	return reports
}

// CheckFindings fails unless a mirror has reported each insert and update once.
func (w *World) CheckFindings(m *Mirror) {
	w.T.Helper()
	counts := map[string]int{}
	for _, c := range w.Written {
		if slices.Contains(m.Tables, c.Schema.Table) && (c.Op == change.Insert || c.Op == change.Update) {
			counts[string(c.AppendID(nil))]--
		}
	}
	for _, f := range w.Findings(w.Now) {
		if f.Subject == m.Output {
			counts[f.Key]++
		}
	}
	if maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 }); len(counts) > 0 {
		w.T.Fatalf("seed %d: %d changes were not reported once: %.300s", w.seed, len(counts), fmt.Sprint(counts))
	}
}

// CheckOutput reads an output up to now. Each change must follow from the last, and the rows must end as those of some tables.
func (w *World) CheckOutput(output string, tables ...string) {
	w.T.Helper()
	f, err := feed.Open(w.Ctx, w.Bus, bus.Start{Streams: []string{output}})
	w.Must(err)
	defer f.Close()
	rows, want, last := map[string]string{}, map[string]string{}, map[string][]byte{}
	for safe := int64(0); safe < w.Now; {
		b, err := f.Next(w.Ctx)
		w.Must(err)
		for _, c := range b.Changes {
			if c.Time <= safe || c.Op != change.Read && rows[string(c.Key)] != string(c.Before) {
				w.T.Fatalf("seed %d: at the safe point %d, %s follows %s at %s", w.seed, safe, c.AppendJSON(nil), last[string(c.Key)], b.Position)
			}
			last[string(c.Key)] = c.AppendJSON(nil)
			apply(rows, &c)
		}
		safe = max(safe, b.Safe[output])
	}
	for _, c := range w.Written {
		if slices.Contains(tables, c.Schema.Table) {
			apply(want, &c)
		}
	}
	if !maps.Equal(rows, want) || len(rows) == 0 {
		w.T.Fatalf("seed %d: %s has %d rows, which are not the %d of %v", w.seed, output, len(rows), len(want), tables)
	}
}

func apply(rows map[string]string, c *change.Change) {
	switch c.Op {
	case change.Truncate:
		clear(rows)
	case change.Delete:
		delete(rows, string(c.Key))
	default:
		rows[string(c.Key)] = string(c.After)
	}
}
