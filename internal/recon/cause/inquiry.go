package cause

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// Limits that keep the work on each break small. They are the same for every run.
const (
	mostGroupings = 4
	mostModels    = 24 // fees and rates, of one measure
	sampleSize    = 4096
)

// Inquiry is what is known of one run's causes. Its workers share it.
type Inquiry struct {
	*Keys
	Gauges    []*Gauge
	Groupings []Grouping

	byCondition map[*plan.Condition]*Gauge
	models      map[Measure][]*model

	mu     sync.Mutex
	sample []sampled
}

// Grouping is a pass by which whole groups of breaks may be about the same thing.
type Grouping struct {
	Pass  *plan.Pass
	Key   [2][]row.KeyPart
	Gauge *Gauge
}

type sampled struct {
	lot   uint64
	gauge *Gauge
	Pair
}

// NewInquiry reads what a plan compares.
func NewInquiry(p *plan.Plan) *Inquiry {
	q := &Inquiry{byCondition: map[*plan.Condition]*Gauge{}, models: map[Measure][]*model{}}
	for _, pass := range p.Passes {
		var summed *Gauge
		for _, c := range slices.Concat(pass.Where, pass.Agree) {
			g := newGauge(p.Sides, pass, c)
			if g == nil || !pass.Compares() {
				continue
			}
			g.Index, q.Gauges, q.byCondition[c] = len(q.Gauges), append(q.Gauges, g), g
			if c.Summed && summed == nil {
				summed = g
			}
		}
		if summed != nil && pass.Subset == nil && len(q.Groupings) < mostGroupings {
			q.Groupings = append(q.Groupings, Grouping{pass, keyOf(pass), summed})
		}
	}
	q.Keys = newKeys(p, q.byCondition)
	return q
}

// Judge takes the conditions that two breaks fail. It reports whether they may
// be about the same thing, and the gauge that could explain them, if any.
func (q *Inquiry) Judge(failed []*plan.Condition) (best *Gauge, related bool) {
	onlyDates, applies := true, true
	for _, c := range failed {
		if q.isReference(c) {
			return nil, false
		}
		g := q.byCondition[c]
		applies = applies && c.Kind != plan.Filter
		onlyDates = onlyDates && g != nil && g.Unit != Number
		if g != nil && (best == nil || g.Unit == Number && best.Unit != Number || g.IsAmount && !best.IsAmount) {
			best = g
		}
	}
	if !applies || best != nil && best.Unit != Number && !onlyDates {
		return nil, true
	}
	return best, true
}

// Explain returns the cause of a pair, or nil if none has been found.
func (q *Inquiry) Explain(g *Gauge, p Pair) *Cause {
	for _, m := range q.models[g.Measure] {
		if m.fits(p) {
			return m.cause
		}
	}
	return nil
}

// Offer shows one of so many unexplained pairs. Its place in file order decides whether it is in the sample.
func (q *Inquiry) Offer(order, among int64, g *Gauge, p Pair) {
	if lot := row.Mix(uint64(order)); among <= sampleSize || lot <= math.MaxUint64/uint64(among)*sampleSize {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.sample = append(q.sample, sampled{lot, g, p})
	}
}

// Study looks for causes in the sample of so many pairs, and reports whether another sample might show more.
func (q *Inquiry) Study(among int64) bool {
	found := false
	slices.SortFunc(q.sample, func(a, b sampled) int {
		return cmp.Or(cmp.Compare(a.lot, b.lot), a.gauge.Index-b.gauge.Index)
	})
	pairs := map[Measure][]Pair{}
	for _, s := range q.sample {
		pairs[s.gauge.Measure] = append(pairs[s.gauge.Measure], s.Pair)
	}
	for measure, some := range pairs {
		models := search(some, measure, mostModels-len(q.models[measure]), q.Reference != nil)
		q.models[measure], found = append(q.models[measure], models...), found || len(models) > 0
	}
	q.sample = nil
	return found && among > sampleSize
}
