package engine

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/tieout/tieout/internal/fault"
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
		s.names.AddFile(f.name, s.lines)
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
		s.lines += stats.Lines
		f.close()
	}
	return r.store.Flush()
}

func (w *worker) read(s *side, f *file, entry *clean.Entry, out *exchange.Set) (records int64) {
	census := &w.sheet.Sides[s.Index].Read
	for cursor := f.table.Cursor(); w.store.Err() == nil; {
		block, err := cursor.Next()
		if placed, ok := errors.AsType[*fault.Error](err); ok && placed.Line > 0 {
			w.offer(s.Index, s.lines+placed.Line, func() *fault.Error { return placed })
		} else if err != nil {
			w.store.Fail(err)
		}
		if block == nil || err != nil {
			break
		}
		for _, bad := range block.Bad {
			census.Add(s.lines + bad.Err.Line)
			w.reject(s, s.lines+bad.Err.Line, "", bad)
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
