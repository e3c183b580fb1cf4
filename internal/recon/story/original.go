package story

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/reader"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/recon/inputs"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// original is the input that holds a subject. Each reading of it stops at the record.
type original struct {
	*inputs.Opener
	*subject
	books    *plan.Side
	recorded summary.Input
	input    *inputs.File
}

func (t *teller) openOriginal(s *subject) *original {
	scratch := disk.Disk{Place: cmp.Or(t.Scratch, os.TempDir()), Setting: "--scratch"}
	opener := inputs.NewOpener(t.run.Plan, func() (*disk.File, error) { return scratch.Scratch(scratch.Place) }, delimited.Tuning{})
	return &original{Opener: opener, subject: s, books: t.run.Plan.Sides[s.side], recorded: t.inputs(s.side)[s.file]}
}

func (o *original) find(ctx context.Context) error {
	if o.input != nil {
		return nil
	}
	files, faults := o.Find(ctx, o.books)
	if o.file >= len(files) {
		return cmp.Or(faults.Err(), o.changed())
	}
	o.input = files[o.file]
	return faults.Err()
}

func (o *original) changed() error {
	return &fault.Error{Place: o.Place, Problem: "this input changed while it was being read", Mend: "try again"}
}

func (o *original) isDelimited() bool {
	return o.recorded.Separator != "" && o.input.Item != nil && builtin.Named(o.input.Source.Options.Format) == nil
}

// stored gives use the input's file.
func (o *original) stored(ctx context.Context, use func(format.Input) error) error {
	file, err := o.input.Item.Open(ctx)
	if err != nil {
		return err
	}
	defer stored.Done(file)
	return use(format.Input{File: file, Name: o.input.Name, Options: o.input.Source.Options, Scratch: o.Scratch})
}

// readCells gives the subject its cells: all those of delimited text or a sheet, and otherwise those that the plan reads.
func (o *original) readCells(ctx context.Context) error {
	if o.isDelimited() {
		_, err := o.readText(ctx)
		return err
	}
	columns, err := o.sheetHeadings(ctx)
	if err = cmp.Or(err, o.readLine(ctx)); err != nil {
		return err
	}
	source := *o.input.Source
	for _, f := range source.Fields {
		columns = append(columns, f.Column, f.Debit, f.Sign)
	}
	source.Fields, source.Options.WarnOfControls, source.Options.Trailer, source.Options.Balances = nil, true, nil, nil
	seen := map[string]bool{"": true}
	for _, name := range columns {
		if folded := heading.Fold(name); !seen[folded] {
			seen[folded] = true
			source.Fields = append(source.Fields, format.Field{Name: name, Column: name, Type: column.Type{Kind: column.Text}, Slot: len(source.Fields)})
		}
	}
	_, err = o.read(ctx, &source, func(b *column.Batch) {
		for _, f := range source.Fields {
			o.Cells = append(o.Cells, Value{f.Name, orNull(b.Cols[f.Slot].Value(0).Text)})
		}
	})
	return err
}

// sheetHeadings returns those by which a column of a sheet can be asked for.
func (o *original) sheetHeadings(ctx context.Context) (headings []string, err error) {
	if o.recorded.Sheet == "" || o.recorded.HeaderLine == 0 {
		return nil, nil
	}
	err = o.stored(ctx, func(in format.Input) error {
		in.Options.Sheet = o.recorded.Sheet
		sample, err := reader.Peek(in)
		if at := slices.IndexFunc(sample.Rows, func(r format.SampleRow) bool { return r.Line == o.recorded.HeaderLine }); at >= 0 {
			headings = sample.Rows[at].Cells
		}
		return err
	})
	times := map[string]int{}
	for _, name := range headings {
		times[heading.Fold(name)]++
	}
	return slices.DeleteFunc(headings, func(name string) bool { return times[heading.Fold(name)] > 1 }), err
}

// read gives use the subject as a batch of one row, and reports whether it was readable.
func (o *original) read(ctx context.Context, source *plan.Source, use func(*column.Batch)) (bool, error) {
	file := *o.input
	file.Source = source
	if err := o.Open(ctx, &file, 0); err != nil {
		return false, err
	}
	defer file.Close()
	for cursor := file.Table.Cursor(); ctx.Err() == nil; {
		block, err := cursor.Next()
		if block == nil || err != nil {
			return false, err
		}
		for i, line := range block.Lines {
			nth := int64(1)
			if locator, ok := file.Table.(format.Locator); ok {
				line, nth = locator.Locate(line)
			}
			if line == o.line && nth == o.nth {
				block.Batch.Gather(&block.Batch, []int32{int32(i)})
				use(&block.Batch)
				return true, nil
			} else if line > o.line {
				return false, nil
			}
		}
	}
	return false, ctx.Err()
}
