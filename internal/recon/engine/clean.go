package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/recon/tally"
	"github.com/tieout/tieout/internal/wire"
	"github.com/tieout/tieout/summary"
)

// clean reads a side and runs its rules, into partitions for the first passes.
func (r *run) clean(ctx context.Context, s *side, cleaned *exchange.Set) error {
	s.dropped = r.newOrdered(s, "dropped")
	s.rejections.records = r.newOrdered(s, "rejected")
	stages := s.program.Stages
	outputs := make([]*exchange.Set, len(stages))
	for i := range outputs {
		if outputs[i] = cleaned; stages[i].Merge != nil {
			outputs[i] = r.store.NewSet(fmt.Sprintf("%s to merge %d", s.Name, i+1), r.budget.partitionsFor(s.bytes))
		}
	}
	const readWeight, mergeWeight = 0.55, 0.06
	all := r.sides[0].size() + r.sides[1].size()
	r.clock.begin("reading "+s.Name, readWeight*float64(s.size())/float64(all))
	// A dedupe of the rows read so far is sound, and may bring out an earlier fault. A sum is not.
	verdict := func(stage int, err error) error {
		if next := stages[stage].Merge; next != nil && next.Rule.Kind == plan.Dedupe {
			return err
		}
		return r.verdict(s, err)
	}
	if err := verdict(0, r.read(ctx, s, outputs[0])); err != nil {
		return err
	}
	if len(stages) > 1 {
		r.clock.begin("merging "+s.Name, mergeWeight)
	}
	for i := 1; i < len(stages); i++ {
		err := r.eachPartition(outputs[i-1].Partitions(), 1/float64(len(stages)-i), func(w *worker, p int) {
			w.cleaner.Merge(s.program, stages[i-1].Merge, r.store, w.sortByKey(outputs[i-1], p), func(records []string) {
				for some := range slices.Chunk(records, s.program.MostRows()) {
					w.cleanMerged(s, i, some, outputs[i])
				}
			})
		})
		if err = verdict(i, err); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) newOrdered(s *side, name string) *exchange.Ordered {
	const bytesPerLine = 32
	return r.store.NewOrdered(s.Name+" "+name, r.budget.partitionsFor(s.lines*bytesPerLine), s.lines)
}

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
			w.cleaner.Enter(entry, &block.Batch, s.lines, block.Lines)
			w.cleanBatch(s, 0, &block.Batch, out)
		}
		if w.mustStop(s) {
			f.table.Stop() // the blocks already claimed may hold an earlier fault
		}
		w.clock.advance(block.Bytes)
	}
	return records
}

// cleanBatch runs one stage of rules, and sends the rows on to the next.
func (w *worker) cleanBatch(s *side, stage int, b *column.Batch, out *exchange.Set) {
	rows := w.cleaner.Run(s.program, stage, b)
	if merge := s.program.Stages[stage].Merge; merge != nil {
		w.sendToMerge(s, merge, b, rows, out)
	} else {
		rows = w.endCleaning(s, b, rows)
		w.sendToPasses(s, b, rows, w.encoder.Encode(s.layout, b, rows), out)
	}
	w.eval.Reset()
}

// cleanMerged is cleanBatch for the records that leave a merge.
func (w *worker) cleanMerged(s *side, stage int, records []string, out *exchange.Set) {
	decoder, layout := &w.decoders[0], s.program.Stages[stage-1].Merge.Layout
	if layout == s.layout {
		b, rows := decoder.Decode(layout, s.routing, records), decoder.All()
		amounts := w.amounts(s.Index, s.Amount, s.Currency, b, rows)
		// A row that is at fault needs all its fields, and so takes the long way.
		if len(w.eval.Failures) == 0 && (s.Amount == nil || !slices.Contains(amounts.Values.Nulls, true)) {
			w.sheet.Sides[s.Index].Cleaned.AddRows(amounts, rows)
			w.sendToPasses(s, b, rows, records, out)
			w.eval.Reset()
			return
		}
		w.eval.Reset()
	}
	w.cleanBatch(s, stage, decoder.Decode(layout, layout.Whole(), records), out)
}

func (w *worker) sendToPasses(s *side, b *column.Batch, rows []int32, records []string, out *exchange.Set) {
	keyed, hashes := w.hashKeys(s, w.stages[0].Key[s.Index], b, rows)
	w.scatter(out, records, rows, keyed, hashes)
}

// sendToMerge puts before each record its key, which is empty if the rule leaves the row alone.
func (w *worker) sendToMerge(s *side, m *clean.Merge, b *column.Batch, rows []int32, out *exchange.Set) {
	entering := m.Entering(w.rows[0][:0], b, rows)
	w.rows[0] = entering
	for _, slot := range m.Rule.Required {
		rows, entering = w.rejectNulls(s, b, &b.Cols[slot], rows, entering)
	}
	keyed := w.keyer.Eval(&w.eval, m.Key, input(s.Index, b), entering)
	w.reportFailures(s, m.Rule.Origin, b)
	keys, writer := w.keyer.Keys(), out.Writer(w.id)
	for i, record := range w.encoder.Encode(m.Layout, b, rows) {
		key, hash := "", uint64(row.Order(record))
		if len(keyed) > 0 && keyed[0] == rows[i] {
			key, keyed, keys = keys[0], keyed[1:], keys[1:]
			hash = xxh3.HashString(key)
		}
		writer.AddKeyed(out.ByHash(row.Mix(hash)), key, record)
	}
}

func (w *worker) sortByKey(set *exchange.Set, p int) *exchange.Sorted {
	sorter, reader := w.sorters[0], w.readers[0].Drain(set, p)
	sorter.Reset()
	for records := reader.Next(); records != nil; records = reader.Next() {
		for _, record := range records {
			key, record := exchange.Keyed(record)
			hash, order := xxh3.HashString(key), row.Order(record)
			if key == "" {
				hash = row.Mix(uint64(order))
			}
			sorter.Add(hash, column.Int128{}, order, key, record)
		}
	}
	return sorter.Sort()
}

// endCleaning totals the rows, and returns those that have an amount.
func (w *worker) endCleaning(s *side, b *column.Batch, rows []int32) []int32 {
	var amounts tally.Amounts
	if s.Amount != nil {
		amounts.Values = w.eval.Eval(s.Amount, input(s.Index, b), rows)
		w.reportFailures(s, s.AmountAt, b)
		w.rows[0] = append(w.rows[0][:0], rows...)
		rows, _ = w.rejectNulls(s, b, amounts.Values, rows, w.rows[0])
	}
	if s.Currency != nil {
		amounts.Currencies = w.eval.Eval(s.Currency, input(s.Index, b), rows)
		w.reportFailures(s, s.CurrencyAt, b)
	}
	w.sheet.Sides[s.Index].Cleaned.AddRows(amounts, rows)
	return rows
}

// Drop notes rows that a rule takes out of the run.
func (w *worker) Drop(p *clean.Program, dropper int, b *column.Batch, rows []int32) {
	s := w.sides[p.Side.Index]
	amount, currency := tally.DroppedAmount(s.Side, p.Droppers[dropper])
	sums := &w.sheet.Sides[s.Index].Drops[dropper].Sums
	sums.AddRows(w.amounts(s.Index, amount, currency, b, rows), rows)
	// A rule may well drop the very rows whose amount cannot be worked out.
	sums.Unknown = sums.Unknown || len(w.eval.Failures) > 0
	w.eval.Reset()
	for _, r := range rows {
		w.addDropped(s, dropper, b, r)
	}
}

func (w *worker) addDropped(s *side, dropper int, b *column.Batch, r int32) {
	w.record = append(wire.AppendInt(w.record[:0], dropper), b.Cols[s.program.Others].Texts[r]...)
	s.dropped.Add(w.id, exchange.Position{Order: b.Cols[s.program.Order].Ints[r]}, w.record)
}
