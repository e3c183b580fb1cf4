package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/summary"
)

func (s *side) size() int64 {
	size := int64(1)
	for _, f := range s.files {
		size += f.info.Size()
	}
	return size
}

// read takes the files in turn, since a record's order depends on the lines before it.
func (r *run) read(ctx context.Context, s *side, out *exchange.Set) error {
	r.clock.expect(s.size(), 1)
	s.lines = 0
	for _, f := range s.files {
		if err := r.open(ctx, s, f); err != nil {
			return err
		}
		locator, _ := f.table.(format.Locator)
		s.names.AddFile(f.name, s.lines, locator)
		table, entry := f.table, s.program.Entry(f.source)
		unblock := context.AfterFunc(ctx, func() {
			r.store.Fail(ctx.Err())
			_ = table.Close() // a worker may be waiting on a pipe
		})
		var records atomic.Int64
		r.eachWorker(func(w *worker) { records.Add(w.read(s, f, entry, out)) })
		if unblock(); r.store.Err() != nil || r.mustStop(s) {
			break
		}
		stats := table.Stats()
		f.summary = summary.Input{
			File: f.name, Bytes: stats.Bytes, Records: records.Load(), Digest: stats.Digest,
			Separator: stats.Separator, HeaderLine: stats.HeaderLine,
		}
		s.lines, f.warnings = s.lines+stats.Lines, stats.Warnings
		f.close()
	}
	return r.store.Flush()
}

func (w *worker) read(s *side, f *file, entry *clean.Entry, out *exchange.Set) (records int64) {
	census := &w.sheet.Sides[s.Index].Read
	for cursor := f.table.Cursor(); w.store.Err() == nil; {
		block, err := cursor.Next()
		if placed, ok := errors.AsType[*fault.Error](err); ok && (placed.Line > 0 || isLocator(f.table)) {
			w.offer(s.Index, fatalOrder(s, f, placed), func() *fault.Error { return placed })
		} else if err != nil {
			w.store.Fail(err)
		}
		if block == nil || err != nil {
			break
		}
		for _, bad := range block.Bad {
			order := s.lines + cmp.Or(bad.Number, bad.Err.Line)
			census.Add(order)
			w.reject(s, order, "", bad)
		}
		for _, line := range block.Lines {
			census.Add(s.lines + line)
		}
		if records += int64(len(block.Bad) + len(block.Lines)); block.Batch.Len > 0 {
			b := &block.Batch
			rows := w.cleanBatch(s, 0, b, w.cleaner.Enter(entry, b, s.lines, block.Lines), out)
			w.hand.Put(s.shelf, b, rows, s.program.Stages[0].Writes)
		}
		if w.mustStop(s) {
			f.table.Stop() // the blocks already claimed may hold an earlier fault
		}
		w.clock.advance(block.Bytes)
	}
	return records
}

func isLocator(t format.Table) bool {
	_, ok := t.(format.Locator)
	return ok
}

// fatalOrder places an error that ends a file. In a statement it comes after
// every record: a total that disagrees is often only the result of a bad one.
func fatalOrder(s *side, f *file, e *fault.Error) int64 {
	if isLocator(f.table) {
		return math.MaxInt64
	}
	return s.lines + e.Line
}
