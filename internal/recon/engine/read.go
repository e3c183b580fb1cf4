package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/exchange"
)

func (s *side) size() int64 {
	size := int64(1)
	for _, f := range s.files {
		if f.Item != nil {
			size += f.Item.Size
		}
	}
	return size
}

// read takes the files in turn, since a record's order depends on the lines before it.
func (r *run) read(ctx context.Context, s *side, out *exchange.Set) error {
	r.clock.expect(s.size(), 1)
	r.watchForOverlap(s)
	s.lines = s.names.Carried
	byDigest := map[string]*file{}
	for _, f := range s.files {
		if err := r.opener.Open(ctx, f.File, s.program.MostRows()); err != nil {
			return err
		}
		locator, _ := f.Table.(format.Locator)
		s.names.AddFile(f.Name, s.lines, locator)
		table, entry := f.Table, s.program.Entry(f.Source)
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
		f.summary, f.warnings = f.Describe(stats, records.Load()), stats.Warnings
		if e := cmp.Or(stats.Err, refuseCopy(s, f, cmp.Or(stats.Content, stats.Digest), byDigest)); e != nil {
			r.workers[0].offer(s.Index, math.MaxInt64, func() *fault.Error { return e })
			break
		}
		s.lines += stats.Lines
		f.Close()
	}
	if err := r.store.Flush(); err != nil || s.prints == nil {
		return err
	}
	return r.warnOfOverlap(s)
}

// refuseCopy stops a file that was sent twice from being counted twice. Empty days may well be alike.
func refuseCopy(s *side, f *file, content string, byDigest map[string]*file) *fault.Error {
	key := content + "\x00" + f.summary.Sheet + "\x00" + f.Source.Options.Range
	earlier := byDigest[key]
	if byDigest[key] = f; earlier == nil || f.summary.Records == 0 {
		return nil
	}
	return &fault.Error{
		Place:   f.Source.Place,
		Problem: fmt.Sprintf("%s has the same content as %s, so %s would count its records twice", fault.Quote(f.Name), fault.Quote(earlier.Name), s.Name),
		Mend:    "remove one of them, or narrow from:",
	}
}

func (w *worker) read(s *side, f *file, entry *clean.Entry, out *exchange.Set) (records int64) {
	census := &w.sheet.Sides[s.Index].Read
	for cursor := f.Table.Cursor(); w.store.Err() == nil; {
		block, err := cursor.Next()
		if placed, ok := errors.AsType[*fault.Error](err); ok {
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
			w.print(s, f, b, block.Lines)
			rows := w.cleanBatch(s, 0, b, w.cleaner.Enter(entry, b, s.lines, block.Lines), out)
			w.hand.Put(s.shelf, b, rows, s.program.Stages[0].Writes)
		}
		if w.mustStop(s) {
			f.Table.Stop() // the blocks already claimed may hold an earlier fault
		}
		w.clock.advance(block.Bytes)
	}
	return records
}

func isLocator(t format.Table) bool {
	_, ok := t.(format.Locator)
	return ok
}

// fatalOrder places an error that ends a file. In a statement, or with no line, it comes after
// every record: a total that disagrees is often only the result of a bad one.
func fatalOrder(s *side, f *file, e *fault.Error) int64 {
	if isLocator(f.Table) || e.Line == 0 || e.File != f.Name {
		return math.MaxInt64
	}
	return s.lines + e.Line
}
