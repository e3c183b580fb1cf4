package engine

import (
	"slices"
	"sync/atomic"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/cause"
	"github.com/tieout/tieout/internal/recon/row"
)

// surveyUsed runs when the passes have ended, while each side's shelf and taken set still hold the rows that they used.
func (r *run) surveyUsed() error {
	if isEmpty(r.sides[0].open) && isEmpty(r.sides[1].open) {
		return nil
	}
	r.inquiry = cause.NewInquiry(r.plan)
	for _, s := range r.sides {
		own, known := &r.suspects[s.Index], s.layout.Whole()
		if !isEmpty(s.taken) {
			known = s.layout.Leading()
		}
		own.survey = cause.NewSurvey(r.plan, s.Index, s.layout.Slots(known))
		own.rows, own.notes = s.breaks.Like(s.Name+" suspects"), s.breaks.Like(s.Name+" notes")
		if own.breaks, _ = s.open.Total(); own.breaks > 0 {
			if err := r.survey(s, own); err != nil {
				return err
			}
		}
	}
	r.inquiry.Settle()
	const bytesPerBreak = 48
	partitions := r.budget.partitionsFor(bytesPerBreak * (r.suspects[0].breaks + r.suspects[1].breaks))
	r.sightings, r.twins = r.store.NewSet("sightings", partitions), r.store.NewSet("twins", partitions)
	return nil
}

func (r *run) survey(s *side, own *suspects) error {
	err := r.scan(s.open, false, func(w *worker, records []string) {
		b := w.decoders[0].Decode(s.layout, s.layout.Whole(), records)
		own.survey.CountBreaks(b, w.decoders[0].All())
		w.probeKeys(s, b, w.decoders[0].All(), false)
	})
	if err != nil {
		return err
	}
	own.survey.Shortlist()
	defer own.survey.Narrow()
	if own.used, err = r.surveyShelved(s, own.survey); err != nil {
		return err
	}
	taken, _ := s.taken.Total()
	own.used += taken
	return r.scan(s.taken, false, func(w *worker, records []string) {
		b := w.decoders[0].Decode(s.layout, s.layout.Leading(), records)
		own.survey.SeeUsed(b, w.decoders[0].All())
		w.probeKeys(s, b, w.decoders[0].All(), true)
	})
}

// surveyShelved unpacks only the columns that are still in question, and returns the number of rows.
func (r *run) surveyShelved(s *side, survey *cause.Survey) (int64, error) {
	probed := []int{s.program.Order}
	for _, probe := range r.inquiry.Probes {
		probed = append(probed, row.Fields(s.Index, row.Exprs(probe.Key[s.Index])...)...)
	}
	var used atomic.Int64
	blocks := s.shelf.Blocks
	err := r.eachPartition(blocks.Partitions(), 0.2, func(w *worker, p int) {
		var wanted []int
		reader := w.readers[0].Open(blocks.Set, p)
		for records := reader.Next(); records != nil; records = reader.Next() {
			for _, block := range records {
				live := w.hand.Take(s.shelf, block)
				used.Add(int64(len(live)))
				wanted = survey.Wanted(wanted[:0])
				survey.SeeUsed(w.hand.Load(wanted...), live)
				if p <= blocks.Range(cause.HeadLines) && w.hand.Load(s.program.Order).Cols[s.program.Order].Ints[0] <= cause.HeadLines {
					w.probeKeys(s, w.hand.Load(probed...), live, true)
					w.eval.Reset()
				}
			}
		}
	})
	return used.Load(), err
}

// probeKeys shows the inquiry the keys of those rows that are among the side's first lines.
func (w *worker) probeKeys(s *side, b *column.Batch, rows []int32, used bool) {
	orders := b.Cols[s.program.Order].Ints
	w.rows[0] = slices.DeleteFunc(append(w.rows[0][:0], rows...), func(r int32) bool { return orders[r] > cause.HeadLines })
	for _, probe := range w.inquiry.Probes {
		if len(w.rows[0]) > 0 && (used || !probe.UsedOnly) {
			_, hashes := w.hashKeys(s, probe.Key[s.Index], b, w.rows[0])
			probe.Add(s.Index, hashes)
		}
	}
}
