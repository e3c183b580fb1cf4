package files

import (
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/archive"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/reader"
	"github.com/tieout/tieout/internal/format/stored"
)

// examined is a file, and what is in it.
type examined struct {
	*input
	// content is the digest of what is inside any packing, or "" if the file could not be read.
	content string
	// isOneLine, of a file whose records are not read, says that it may be only a header.
	isOneLine bool
	*tally    // nil unless all of its records could be read
}

// tally has a total for each of the layout's fields.
type tally struct {
	records int64
	totals  []column.Total
}

func (t *tally) spell(field int, f format.Field) string {
	sum, _ := t.totals[field].Value()
	return string(column.AppendNumber(nil, sum, int(f.Type.Scale)))
}

func (c *validation) together(all []*examined) *tally {
	sum := &tally{totals: make([]column.Total, len(c.source.Fields))}
	for _, e := range all {
		sum.records += e.records
		for i, total := range e.totals {
			sum.totals[i].Merge(total)
		}
	}
	return sum
}

func (c *validation) isTotalled(field string) bool {
	isIt := func(t format.Total) bool { return t.Field == field }
	trailer := c.source.Options.Trailer
	return trailer != nil && slices.ContainsFunc(trailer.Totals, isIt) || c.control != nil && slices.ContainsFunc(c.control.totals, isIt)
}

func (c *validation) read(ctx context.Context, e *examined, file lent) {
	var stats format.Stats
	if c.source != nil {
		stats = c.readRecords(ctx, e, file)
	}
	if stats.Digest == "" && ctx.Err() == nil {
		stats = c.readBytes(ctx, e, file)
	}
	if stats.Digest == "" {
		return
	}
	if e.content = stats.Digest; stats.Content != "" {
		e.content = stats.Content
	}
	if changed := e.see(stats.Digest); changed != nil {
		c.refuse(e.Name, changed)
	}
}

// readBytes also unpacks the file, which proves it by the packing's own checksum.
func (c *validation) readBytes(ctx context.Context, e *examined, file lent) (stats format.Stats) {
	unpacked, err := stored.Open(format.Input{File: file.fromTop(), Name: e.Name, Scratch: c.session.Scratch}, nil)
	if err != nil { // such as a zip of several files, which is no fault here
		if c.source == nil && isDamaged(io.NewSectionReader(file, 0, e.item.Size)) {
			c.refuse(e.Name, err)
		}
		stats.Digest, err = digestOf(ctx, io.NewSectionReader(file, 0, e.item.Size))
		c.postpone(e.Name, err)
		return stats
	}
	defer unpacked.Release()
	if err := unpacked.Finish(&stats); err != nil && c.source == nil { // with a layout, that has been said
		c.refuse(e.Name, err)
	}
	head, whole, _ := unpacked.Head("", 64<<10)
	e.isOneLine = whole && c.source == nil && !strings.ContainsAny(strings.TrimSpace(head), "\r\n")
	return stats
}

// isDamaged reports whether a file starts as a zip, gzip or zstd does, and does not end as one.
func isDamaged(file *io.SectionReader) bool {
	head := make([]byte, 4)
	_, _ = file.ReadAt(head, 0) // what is shorter is none of them
	var content io.Reader
	var err error
	switch {
	case string(head) == "PK\x03\x04":
		_, err = zip.NewReader(file, file.Size())
		return err != nil && !errors.Is(err, zip.ErrInsecurePath)
	case string(head[:2]) == "\x1f\x8b":
		content, err = gzip.NewReader(file)
	case string(head) == "\x28\xb5\x2f\xfd":
		var d *zstd.Decoder
		if d, err = zstd.NewReader(file, zstd.WithDecoderConcurrency(1)); err == nil {
			defer d.Close()
		}
		content = d
	default:
		return false
	}
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(content, archive.Limit(file.Size())))
	}
	return err != nil
}

func (c *validation) readRecords(ctx context.Context, e *examined, file lent) format.Stats {
	const mostShown = 20
	t, bad := &tally{totals: make([]column.Total, len(c.source.Fields))}, 0
	options := c.source.Options
	options.WarnOfControls = false
	stats, err := c.scan(ctx, e, file, options, func(b *format.Block) {
		t.add(b, c.source.Fields)
		for _, record := range b.Bad {
			if bad++; bad <= mostShown {
				c.refuse(e.Name, record.Err)
			}
		}
	})
	if c.refuse(e.Name, err); bad > mostShown {
		c.fail(e.Name, fmt.Sprintf("%d more records cannot be read", bad-mostShown), "")
	}
	if err == nil && bad == 0 {
		e.tally = t
	}
	for _, warning := range stats.Warnings {
		c.warn(warning)
	}
	if stats.Err == nil {
		return stats
	}
	// A reader stops at the first total that disagrees, unless it is asked to warn of each.
	options.WarnOfControls = true
	again, err := c.scan(ctx, e, file, options, func(*format.Block) {})
	each := slices.DeleteFunc(again.Warnings, func(w string) bool { return slices.Contains(stats.Warnings, w) })
	if err != nil || again.Err != nil || len(each) == 0 {
		c.refuse(e.Name, stats.Err)
		return stats
	}
	for _, disagreement := range each {
		c.faults, c.hopeless = append(c.faults, &fault.Error{Problem: disagreement}), true // it has its place and mend in it
	}
	return stats
}

func (t *tally) add(b *format.Block, fields []format.Field) {
	t.records += int64(b.Batch.Len)
	for i, f := range fields {
		values := &b.Batch.Cols[f.Slot]
		for r := 0; f.Type.IsNumber() && r < b.Batch.Len; r++ {
			if !values.IsNull(r) {
				t.totals[i].Add(values.Number(r))
			}
		}
	}
}

func (c *validation) scan(ctx context.Context, e *examined, file lent, o format.Options, visit func(*format.Block)) (format.Stats, error) {
	o.OfferRejects = false
	table, err := reader.Open(format.Input{File: file.fromTop(), Name: e.Name, Fields: c.source.Fields, Options: o, Scratch: c.session.Scratch}, delimited.Tuning{})
	if err != nil {
		return format.Stats{}, err
	}
	defer stored.Done(table)
	for cursor := table.Cursor(); ctx.Err() == nil; {
		block, err := cursor.Next()
		if err != nil {
			return format.Stats{}, err
		} else if block == nil {
			return table.Stats(), nil
		}
		visit(block)
	}
	return format.Stats{}, ctx.Err()
}
