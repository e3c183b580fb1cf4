package replay

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// newKeys returns a set for the keys of a sum or a dedupe.
func (s *Side) newKeys() *exchange.Set { return s.result.Store.NewSet(s.Name+" keys", s.Ranges()) }

// clean runs one stage of rules, adds the keys of the merge that follows it, and returns the rows that remain.
func (w *Worker) clean(stage int, b *column.Batch, rows []int32, keys *exchange.Set) []int32 {
	defer w.eval.Reset()
	s, merge := w.side, w.side.Program.Stages[stage].Merge
	rows = w.cleaner.Run(s.Program, stage, b, rows)
	reject := func(v *column.Vector, among []int32) []int32 {
		if len(v.Nulls) > 0 && stage > 0 {
			w.hand.Load(s.slots...) // a rejected row is listed with all its fields
		}
		return w.rejectNulls(b, v, among)
	}
	if merge == nil {
		if s.Amount != nil {
			amounts := w.eval.Eval(s.Amount, Both(b), rows)
			w.reportFailures(b, s.AmountAt)
			rows = column.Without(rows[:0], rows, reject(amounts, rows))
		}
		return rows
	}
	w.rows = merge.Entering(w.rows[:0], b, rows)
	for _, slot := range merge.Rule.Required {
		nulls := reject(&b.Cols[slot], w.rows)
		rows, w.rows = column.Without(rows[:0], rows, nulls), column.Without(w.rows[:0], w.rows, nulls)
	}
	w.keyer.Eval(&w.eval, merge.Key, Both(b), w.rows)
	w.reportFailures(b, merge.Rule.Origin)
	writer := keys.Writer(w.ID)
	for _, keyed := range w.encoder.EncodeKeyed(&w.keyer, merge.Layout, merge.Needs, b) {
		writer.Add(keys.ByHash(row.KeyedHash(keyed)), keyed)
	}
	return rows
}

func (w *Worker) reportFailures(b *column.Batch, origin plan.Origin) {
	for _, f := range w.eval.Failures {
		sink{w}.Fail(w.side.Index, b.Cols[w.side.Program.Order].Ints[f.Row], origin, f)
	}
}

// merge runs each sum or dedupe, and the stage of rules after it.
func (s *Side) merge(keys *exchange.Set) error {
	for stage := 1; stage < len(s.Program.Stages); stage++ {
		merge, edits := s.Program.Stages[stage-1].Merge, s.NewOrdered(s.Name+" edits")
		err := s.result.Parallel(keys.Partitions(), func(w *Worker, p int) {
			w.side = s
			w.cleaner.Merge(s.Program, merge, s.result.Store, w.sortKeys(keys, p), func(order int64, edit []byte) {
				edits.Add(w.ID, exchange.Position{Order: order}, edit)
			})
		})
		if err != nil {
			return err
		}
		from, to, uses := s.shelf, s.shelf.Next(s.Name+" rows"), s.Program.Stages[stage]
		s.shelf, keys = to, s.newKeys()
		err = s.result.Parallel(s.Ranges(), func(w *Worker, p int) {
			w.side = s
			sorted := edits.Sort(p, &w.Reader, w.Sorter)
			w.blocks.Drain(from.Blocks.Set, p)
			for blocks := w.blocks.Next(); blocks != nil; blocks = w.blocks.Next() {
				for _, block := range blocks {
					rows, b := w.hand.Take(from, block), w.hand.Load(uses.Reads...)
					w.hand.Return(to, p, w.clean(stage, b, w.cleaner.Edit(s.Program, merge, b, rows, sorted), keys), uses.Writes)
				}
			}
			to.Blocks.Writer(w.ID).FlushPartition(p)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Worker) sortKeys(keys *exchange.Set, p int) *exchange.Sorted {
	w.Sorter.Reset()
	w.Reader.Drain(keys, p)
	for records := w.Reader.Next(); records != nil; records = w.Reader.Next() {
		for _, keyed := range records {
			key, record := row.Split(keyed)
			w.Sorter.Add(row.KeyedHash(keyed), column.Int128{}, row.Order(record), key, record)
		}
	}
	return w.Sorter.Sort()
}
