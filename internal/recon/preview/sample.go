package preview

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/inputs"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
)

// sample is the first records of a side. They are numbered from 1 across its files, which is their order in the engine.
type sample struct {
	side     *plan.Side
	files    []*sampledFile
	names    result.Names
	records  int
	bytes    int
	whole    bool
	warnings fault.List
}

type sampledFile struct {
	source  plan.Source
	records []record
	stats   format.Stats
}

type record struct {
	line, nth int64
	values    []column.Value // by the source's fields
	bad       *format.BadRecord
}

// take returns what it could read, even with an error.
func take(ctx context.Context, opener *inputs.Opener, side *plan.Side, rows int) (*sample, error) {
	s, hasty := &sample{side: side}, *side
	hasty.Sources = slices.Clone(side.Sources)
	for i := range hasty.Sources {
		hasty.Sources[i].Wait = 0
	}
	files, faults := opener.Find(ctx, &hasty)
	if faults != nil {
		return s, faults
	}
	s.whole = true
	var err error
	for i := 0; i < len(files) && s.whole && err == nil; i++ {
		err = s.read(ctx, opener, files[i], rows)
	}
	s.names.Several, s.whole = len(s.files) > 1, s.whole && err == nil
	base := 0
	for _, f := range s.files {
		s.names.AddFile(f.source.Path, int64(base), f)
		base += len(f.records)
	}
	return s, err
}

func (s *sample) read(ctx context.Context, opener *inputs.Opener, f *inputs.File, rows int) error {
	const blockRows = 1024
	if f.IsPipe() {
		return &fault.Error{Place: fault.Place{File: f.Name}, Problem: "a pipe can be read only once, so it cannot be previewed", Mend: "save it as a file"}
	}
	if err := opener.Open(ctx, f, blockRows); err != nil {
		return err
	}
	defer f.Close()
	table := f.Table
	defer context.AfterFunc(ctx, func() { _ = table.Close() })() // ends a long look through the file
	kept := &sampledFile{source: *f.Source}
	kept.source.Path, kept.source.Given = f.Name, kept.open
	s.files = append(s.files, kept)
	for cursor := table.Cursor(); ctx.Err() == nil; {
		block, err := cursor.Next()
		if err != nil {
			return err
		}
		if block == nil {
			break
		}
		if !s.keep(kept, table, block, rows) {
			s.whole = false
			table.Stop()
			return nil
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	stats := table.Stats()
	kept.stats = format.Stats{Digest: stats.Digest, Content: stats.Content, Sheet: stats.Sheet, Err: stats.Err}
	for _, warning := range stats.Warnings {
		s.warnings = append(s.warnings, &fault.Error{Problem: warning})
	}
	return nil
}

// keep copies a block's records in file order, and reports whether there was room for them all.
func (s *sample) keep(f *sampledFile, table format.Table, block *format.Block, rows int) bool {
	const valueBytes = 48
	for good, bad := 0, block.Bad; good < len(block.Lines) || len(bad) > 0; {
		if s.records >= rows || s.bytes > mostBytes {
			return false
		}
		r := record{nth: 1}
		if len(bad) > 0 && (good == len(block.Lines) || cmp.Or(bad[0].Number, bad[0].Err.Line) < block.Lines[good]) {
			one := bad[0]
			r.line, r.bad, bad = cmp.Or(one.Number, one.Err.Line), &one, bad[1:]
			s.bytes += len(one.Text)
		} else {
			r.line, r.values = block.Lines[good], make([]column.Value, len(f.source.Fields))
			for i, field := range f.source.Fields {
				r.values[i] = block.Batch.Cols[field.Slot].Value(good)
				r.values[i].Text = strings.Clone(r.values[i].Text)
				s.bytes += valueBytes + len(r.values[i].Text)
			}
			good++
		}
		if locator, ok := table.(format.Locator); ok {
			r.line, r.nth = locator.Locate(r.line)
		}
		f.records = append(f.records, r)
		s.records++
	}
	return true
}

func (s *sample) sources() (all []plan.Source) {
	for _, f := range s.files {
		source := f.source
		if f.stats.Digest == "" {
			f.stats.Digest = source.Path // it was not read to its end, and must not pass for a copy of another
		}
		all = append(all, source)
	}
	return all
}

func (s *sample) describe() *SampledSide {
	out := &SampledSide{Name: s.side.Name, Whole: s.whole, Read: int64(s.records)}
	for _, f := range s.side.Fields {
		out.Fields = append(out.Fields, SampledField{f.Name, f.Type.IsNumber(), f.Read.Kind == column.None})
	}
	var v column.Vector
	for _, f := range s.files {
		for _, r := range f.records[:min(len(f.records), shownRows-len(out.Rows))] {
			row := &SampledRow{Record: s.names.Name(int64(len(out.Rows) + 1))}
			if out.Rows = append(out.Rows, row); r.bad != nil {
				row.Fate, row.Why = "rejected", r.bad.Err.Problem
				continue
			}
			row.Read = make([]string, len(out.Fields))
			for i, field := range f.source.Fields {
				v.Reset(field.Type, 1)
				v.Set(0, r.values[i])
				row.Read[field.Slot] = spell(&v, 0)
			}
		}
	}
	return out
}

const longestCell = 200

func spell(v *column.Vector, row int) string {
	return fault.Shorten(string(v.Append(nil, row)), longestCell)
}

// Locate implements format.Locator.
func (f *sampledFile) Locate(number int64) (line, nth int64) {
	r := f.records[min(max(number, 1), int64(len(f.records)))-1]
	return r.line, r.nth
}

func (f *sampledFile) open(mostRows int) format.Table {
	return &replayed{sampledFile: f, mostRows: mostRows}
}

// replayed is a sampled file as a table, for one worker.
type replayed struct {
	*sampledFile
	mostRows, next int
}

func (t *replayed) Cursor() format.Cursor  { return t }
func (t *replayed) Estimate() (int64, int) { return int64(len(t.records)), 16 * len(t.source.Fields) }
func (t *replayed) Stop()                  { t.next = len(t.records) }
func (t *replayed) Close() error           { return nil }

func (t *replayed) Stats() format.Stats {
	stats := t.stats
	stats.Lines = int64(len(t.records))
	return stats
}

func (t *replayed) Next() (*format.Block, error) {
	if t.next == len(t.records) {
		return nil, nil
	}
	block := new(format.Block)
	for end := min(t.next+t.mostRows, len(t.records)); t.next < end; t.next++ {
		if r := t.records[t.next]; r.bad != nil {
			r.bad.Number = int64(t.next + 1)
			block.Bad = append(block.Bad, *r.bad)
		} else {
			block.Lines = append(block.Lines, int64(t.next+1))
		}
	}
	for i, field := range t.source.Fields {
		block.Batch.Shape(len(block.Lines), max(len(block.Batch.Cols), field.Slot+1))
		v := &block.Batch.Cols[field.Slot]
		v.Reset(field.Type, len(block.Lines))
		for row, number := range block.Lines {
			v.Set(row, t.records[number-1].values[i])
		}
	}
	return block, nil
}
