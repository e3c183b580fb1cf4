package engine

import (
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// explain looks for each break's counterpart, and then puts the break after its findings.
func (r *run) explain() error {
	r.clock.begin("explaining", 0.08)
	for _, s := range r.sides {
		if err := r.findTaken(s, r.sides[1-s.Index]); err != nil {
			return err
		}
	}
	open := [2]*exchange.Set{r.sides[0].open, r.sides[1].open}
	for _, stage := range match.Stages(match.SameKey(r.plan)) {
		if isEmpty(open[0]) || isEmpty(open[1]) {
			break
		}
		if _, err := r.arrangeAndRun(stage, open, false); err != nil {
			return err
		}
	}
	for _, s := range r.sides {
		err := r.scan(s.open, true, func(w *worker, records []string) {
			for _, record := range records {
				s.breaks.Add(w.id, exchange.Position{Order: row.Order(record), Second: rankRow}, wire.Bytes(record))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func isEmpty(s *exchange.Set) bool {
	records, _ := s.Total()
	return records == 0
}
