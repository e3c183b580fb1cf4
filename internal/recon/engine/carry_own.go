package engine

import (
	"slices"
	"sync/atomic"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// admitCleaned numbers a side's identical rows, and sends them on to the passes.
func (r *run) admitCleaned(s *side, keys *exchange.Set) error {
	repeats, err := r.numberRepeats(s)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.program.Stages, func(stage *clean.Stage) bool { return stage.Merge != nil && stage.Merge.Rule.Kind == plan.Sum }) {
		s.starts = make([]atomic.Uint64, s.lines/64+1)
	}
	slots := s.layout.Slots(s.layout.Whole())
	if r.first != nil && !r.options.Carry.Holds {
		slots = append(s.layout.Slots(s.keyed), row.Fields(s.Index, r.first.ReadsAdmitted()...)...)
	}
	s.all = s.shelf.Next(s.Name + " cleaned rows")
	err = r.reshelve(s, repeats, 1, nil, func(w *worker, live []int32, repeats *exchange.Sorted) []int32 {
		defer w.eval.Reset()
		b := w.hand.Load(slots...)
		occurrences := &b.Cols[s.program.Occurrence]
		occurrences.Reset(s.program.Types[s.program.Occurrence], b.Len)
		for i := range occurrences.Ints {
			occurrences.Ints[i] = 1
		}
		for i, at := range repeats.Join(b.Cols[s.program.Order].Ints) {
			occurrences.Ints[i] = repeats.At(at).Position().Second
		}
		orders := b.Cols[s.program.Order].Ints
		s.noteStarts(orders, live)
		if w.hand.Return(s.all, s.all.Blocks.Range(orders[0]), live, []int{s.program.Occurrence}); r.options.Carry.Holds {
			var rows row.Cleaned
			w.lastingRows(&rows, s, b, live)
			live = w.withhold(s, &rows, b, live)
		}
		return w.admit(s, b, live, keys)
	})
	if err == nil {
		// Each own row has now been admitted, so the carried ones may join them on the shelf.
		err = r.takeEarlier(s, keys)
	}
	return err
}

func (s *side) noteStarts(orders []int64, rows []int32) {
	for i := 0; s.starts != nil && i < len(rows); {
		word, bits := orders[rows[i]]/64, uint64(0)
		for ; i < len(rows) && orders[rows[i]]/64 == word; i++ {
			bits |= 1 << (orders[rows[i]] % 64)
		}
		s.starts[word].Or(bits)
	}
}

func (s *side) startsRow(order int64) bool {
	return s.starts == nil || order <= s.names.Carried || s.starts[order/64].Load()>>(order%64)&1 != 0
}

// withhold shows rows to the watcher, makes breaks of those that it holds, and returns the rest.
func (w *worker) withhold(s *side, rows *row.Cleaned, b *column.Batch, live []int32) []int32 {
	held := w.lasting.watcher.Hold(s.Index, rows, live)
	if len(held) == 0 {
		return live
	}
	for _, record := range w.encoder.Encode(s.layout, s.layout.Whole(), b, held) {
		s.breaks.Add(w.id, exchange.Position{Order: row.Order(record), Second: rankRow, Fourth: isHeld}, wire.Bytes(record))
	}
	s.held.Add(int64(len(held)))
	return column.Without(live[:0], live, held)
}

// isHeld marks the position of a row that took part in no pass.
const isHeld = 1

// keepCleaned shows the watchers every own row.
func (r *run) keepCleaned() error {
	r.clock.report = nil
	for _, s := range r.sides {
		fields := make([]int, len(s.Fields))
		for slot := range fields {
			fields[slot] = slot
		}
		p := s.program
		about := append(row.Fields(s.Index, s.Amount, s.Currency), p.Order, p.Others, p.Optional, p.Occurrence)
		err := r.scan(s.all.Blocks.Set, true, func(w *worker, blocks []string) {
			for _, block := range blocks {
				live := w.hand.Take(s.all, block)
				b, packed := w.hand.Load(about...), w.hand.Packed(fields)
				if len(live) < b.Len-b.Len/8 { // too much of the block has been dropped or merged to keep it as it is
					b, packed = w.hand.Load(fields...), nil
				}
				var rows row.Cleaned
				w.lastingRows(&rows, s, b, live)
				w.tell(w.lasting.watcher.Keep(s.Index, &rows, live, packed))
				w.eval.Reset()
			}
		})
		if err != nil {
			return err
		}
	}
	if r.plan.WriteBack == nil {
		r.release()
	}
	return nil
}

// takeOwn is the reading and cleaning of a replay.
func (r *run) takeOwn(s *side, keys *exchange.Set) error {
	s.lines = s.names.Carried
	s.names.AddFile("the books' rows of "+s.Name+" for "+r.plan.Args.Date, s.lines, nil)
	err := r.alone(func(w *worker) error {
		for w.store.Err() == nil {
			rows, live, err := r.options.Carry.Sides[s.Index].Own()
			if rows == nil || err != nil {
				return err
			}
			b := w.enter(s, &rows.Fields)
			b.Cols[s.program.Occurrence], b.Cols[s.program.Lines] = rows.Occurrence, rows.Lines
			if s.program.HasOptional() {
				b.Cols[s.program.Optional] = rows.Optional
			}
			for i, order := range rows.Order.Ints {
				b.Cols[s.program.Order].Ints[i] = s.names.Carried + order
				s.lines = max(s.lines, s.names.Carried+order)
			}
			w.countIn(s, b, live)
			w.shelveCleaned(s, b, w.withhold(s, rows, b, w.endCleaning(s, b, live)), keys)
		}
		return nil
	})
	if err == nil {
		err = r.takeEarlier(s, keys)
	}
	return err
}

// enter returns a batch with some cleaned fields, and the engine's columns for the caller to fill.
func (w *worker) enter(s *side, fields *column.Batch) *column.Batch {
	b := &w.lasting.entering
	b.Shape(fields.Len, len(s.program.Types))
	copy(b.Cols, fields.Cols)
	for slot := len(s.Fields); slot < len(b.Cols); slot++ {
		b.Cols[slot] = column.Vector{}
		if t := s.program.Types[slot]; slot == s.program.Order || slot == s.program.Occurrence {
			b.Cols[slot].Reset(t, b.Len)
		} else if t.Kind != column.None {
			b.Cols[slot].ResetNull(t, b.Len)
		}
	}
	return b
}

func (w *worker) countIn(s *side, b *column.Batch, rows []int32) {
	for _, r := range rows {
		w.sheet.Sides[s.Index].Read.Add(b.Cols[s.program.Order].Ints[r])
	}
}

func (w *worker) shelveCleaned(s *side, b *column.Batch, rows []int32, keys *exchange.Set) {
	w.hand.Put(s.shelf, b, w.admit(s, b, rows, keys), s.layout.Slots(s.layout.Whole()))
	w.eval.Reset()
}
