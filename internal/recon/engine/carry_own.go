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

// printCleaned sends on a print of each row's content, by which identical rows meet.
func (w *worker) printCleaned(s *side, b *column.Batch, rows []int32) {
	if w.inHand {
		w.hand.Load(s.identifying...)
	}
	w.hashes = column.Sized(w.hashes, len(rows))
	clear(w.hashes)
	for _, slot := range s.identifying {
		addPrints(w.hashes, &b.Cols[slot], slot, rows)
	}
	amounts := w.amounts(s.Index, s.Amount, s.Currency, b, rows)
	for i, v := range [...]*column.Vector{amounts.Values, amounts.Currencies} {
		if v != nil {
			addPrints(w.hashes, v, len(s.Fields)+i, rows)
		}
	}
	orders := b.Cols[s.program.Order].Ints
	for i, r := range rows {
		w.sendPrint(s.contents, w.hashes[i], orders[r])
	}
}

// admitCleaned numbers a side's identical rows, shows all to the watchers, and sends them on to the passes.
func (r *run) admitCleaned(s *side, keys *exchange.Set) error {
	repeats := s.shelf.Blocks.Like(s.Name + " repeats")
	err := r.eachPartition(s.contents.Partitions(), 0.2, func(w *worker, p int) {
		sorted := w.sortPrints(s.contents, p)
		for first := 0; first < sorted.Len(); first = sorted.KeyEnd(first) {
			for i, end := first+1, sorted.KeyEnd(first); i < end; i++ {
				repeats.Add(w.id, exchange.Position{Order: sorted.At(i).Order, Second: int64(1 + i - first)}, nil)
			}
		}
	})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.program.Stages, func(stage *clean.Stage) bool { return stage.Merge != nil && stage.Merge.Rule.Kind == plan.Sum }) {
		s.starts = make([]atomic.Uint64, s.lines/64+1)
	}
	slots := s.layout.Slots(s.layout.Whole())
	err = r.reshelve(s, repeats, 1, []int{s.program.Occurrence}, func(w *worker, live []int32, repeats *exchange.Sorted) []int32 {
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
		s.noteStarts(b.Cols[s.program.Order].Ints, live)
		var rows row.Cleaned
		w.lastingRows(&rows, s, b, live)
		return w.admit(s, b, w.withhold(s, &rows, b, live), keys)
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
	held, err := w.lasting.watcher.Cleaned(s.Index, rows, live)
	if w.tell(err); len(held) == 0 {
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
