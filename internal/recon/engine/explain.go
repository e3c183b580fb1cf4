package engine

import (
	"slices"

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
		rows, err := r.repartitionBoth(open, stage, false)
		if err == nil {
			_, err = r.runStage(stage, rows)
		}
		if err != nil {
			return err
		}
	}
	for _, s := range r.sides {
		err := r.eachPartition(s.open.Partitions(), 0.5, func(w *worker, p int) {
			reader := w.readers[0].Drain(s.open, p)
			for records := reader.Next(); records != nil; records = reader.Next() {
				for _, record := range records {
					s.breaks.Add(w.id, exchange.Position{Order: row.Order(record), Second: rankRow}, wire.Bytes(record))
				}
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

// findTaken looks among the other side's used rows. They are usually far more
// than the breaks, so only those that may share a break's key are sorted.
func (r *run) findTaken(s, other *side) error {
	defer func() {
		for p := range other.taken.Partitions() {
			other.taken.Free(p)
		}
	}()
	if isEmpty(s.open) || isEmpty(other.taken) {
		return nil
	}
	breaks, bytes := s.open.Total()
	const stagesAtOnce = 4 // each holds a filter, and a page for every partition
	for stages := range slices.Chunk(match.Stages(match.Taken(r.plan, s.Index)), stagesAtOnce) {
		var routes [2][]route
		for _, stage := range stages {
			partitions, keys := r.budget.partitionsFor(2*bytes), exchange.NewBloom(breaks, r.budget.bloomBytes())
			routes[s.Index] = append(routes[s.Index], route{
				key: stage.Key[s.Index], to: r.store.NewSet(s.Name+" seeking", partitions), seeking: true, remember: keys,
			})
			routes[other.Index] = append(routes[other.Index], route{
				key: stage.Key[other.Index], to: r.store.NewSet(other.Name+" sought", partitions), seeking: true, require: keys,
			})
		}
		if err := r.repartition(s, s.open, false, routes[s.Index]...); err != nil {
			return err
		}
		if err := r.repartition(other, other.taken, false, routes[other.Index]...); err != nil {
			return err
		}
		for i, stage := range stages {
			if _, err := r.runStage(stage, [2]*exchange.Set{routes[0][i].to, routes[1][i].to}); err != nil {
				return err
			}
		}
	}
	return nil
}
