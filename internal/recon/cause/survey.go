package cause

import (
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

const (
	mostTraits  = 48
	mostPeriods = 4
	// mostValues is how many a field may have among the breaks. With more it is an identifier.
	mostValues = 20_000
	// leastRows make a whole, and leastKeyedRows do if a pass pairs single rows by the field.
	leastRows, leastKeyedRows = 3, 20

	hour = 3_600_000_000
	day  = 24 * hour
)

// Survey looks for whole parts of a side that the other lacks. It is shown the
// breaks, then the rows that have a counterpart, and then the breaks that have none.
// Workers may call each of its methods that take rows at the same time.
type Survey struct {
	side, other *plan.Side
	traits      []*trait
	periods     []*period
	holes       []*Hole
}

// trait is a field, or the hour or day of one, by whose values rows fall into parts.
type trait struct {
	slot  int
	span  int64 // of a timestamp's parts; otherwise 0
	least int32

	mu     sync.Mutex
	counts map[uint64]int32 // of breaks; nil once there are too many values
	parts  map[uint64]*Hole // the values that enough breaks have
	unseen atomic.Int64     // how many of those no used row has
}

// period is the stretch of a date or timestamp within which rows have counterparts.
type period struct {
	slot  int
	mu    sync.Mutex
	ends  [2]end  // the first, negated, and the last
	holes [4]Hole // beyond each end, and on it
}

// end is the furthest value so far, and how many rows have it.
type end struct{ value, rows int64 }

func (e *end) add(other end) {
	if other.value > e.value {
		*e = other
	} else if other.value == e.value {
		e.rows += other.rows
	}
}

var noEnds = [2]end{{value: math.MinInt64}, {value: math.MinInt64}}

// surveyed returns the fields of a side that a Survey can make use of.
func surveyed(s *plan.Side) (slots []int) {
	for slot, f := range s.Fields {
		if kind := f.Type.Kind; kind != column.None && kind != column.Decimal && kind != column.Interval && !slices.Contains(row.Fields(s.Index, s.Amount), slot) {
			slots = append(slots, slot)
		}
	}
	return slots[:min(len(slots), mostTraits)]
}

// NewSurvey starts on a side.
func NewSurvey(p *plan.Plan, side int) *Survey {
	s := &Survey{side: p.Sides[side], other: p.Sides[1-side]}
	var keyed []int
	for _, pass := range p.Passes {
		if pass.Compares() && !pass.Many[side] {
			keyed = append(keyed, row.Fields(side, row.Exprs(keyOf(pass)[side])...)...)
		}
	}
	for _, slot := range surveyed(s.side) {
		kind, spans, least := s.side.Fields[slot].Type.Kind, []int64{0}, int32(leastRows)
		if kind == column.Timestamp {
			spans = []int64{hour, day}
		}
		if kind != column.Date && kind != column.Timestamp {
			if slices.Contains(keyed, slot) {
				least = leastKeyedRows
			}
		} else if len(s.periods) < mostPeriods {
			s.periods = append(s.periods, &period{slot: slot, ends: noEnds})
		}
		for _, span := range spans {
			s.traits = append(s.traits, &trait{slot: slot, span: span, least: least, counts: map[uint64]int32{}})
		}
	}
	return s
}

// part returns what identifies row i's part.
func (t *trait) part(v *column.Vector, i int32) uint64 {
	switch {
	case v.IsNull(int(i)):
		return 1 << 63
	case v.Type.Kind == column.Text:
		return row.HashKey(v.Texts[i])
	case t.span != 0:
		return uint64(t.start(v.Ints[i]))
	}
	return uint64(v.Ints[i])
}

func (t *trait) start(instant int64) int64 { return instant - (instant%t.span+t.span)%t.span }

// CountBreaks takes some of the side's breaks.
func (s *Survey) CountBreaks(b *column.Batch, rows []int32) {
	for _, t := range s.traits {
		t.mu.Lock()
		for i := 0; i < len(rows) && t.counts != nil; i++ {
			if t.counts[t.part(&b.Cols[t.slot], rows[i])]++; len(t.counts) > mostValues {
				t.counts = nil
			}
		}
		t.mu.Unlock()
	}
}

// Shortlist follows the last call of CountBreaks.
func (s *Survey) Shortlist() {
	for _, t := range s.traits {
		t.parts = map[uint64]*Hole{}
		for part, n := range t.counts {
			if n >= t.least {
				t.parts[part] = &Hole{trait: t, part: part, breaks: int64(n)}
			}
		}
		t.counts = nil
		t.unseen.Store(int64(len(t.parts)))
	}
}

// Wanted returns the fields that SeeUsed still reads. Usually a few thousand rows
// show every value, and then only the dates are left.
func (s *Survey) Wanted(slots []int) []int {
	for _, t := range s.traits {
		if t.unseen.Load() > 0 {
			slots = append(slots, t.slot)
		}
	}
	for _, p := range s.periods {
		slots = append(slots, p.slot)
	}
	return slots
}

// SeeUsed takes some rows that a pass used.
func (s *Survey) SeeUsed(b *column.Batch, rows []int32) {
	for _, t := range s.traits {
		for i := 0; i < len(rows) && t.unseen.Load() > 0; i++ {
			if h := t.parts[t.part(&b.Cols[t.slot], rows[i])]; h != nil && !h.seen.Load() && !h.seen.Swap(true) {
				t.unseen.Add(-1)
			}
		}
	}
	s.SeePaired(b, rows)
}

// Narrow follows the last call of SeeUsed.
func (s *Survey) Narrow() {
	s.traits = slices.DeleteFunc(s.traits, func(t *trait) bool { return t.unseen.Load() == 0 })
	for _, t := range s.traits {
		maps.DeleteFunc(t.parts, func(_ uint64, h *Hole) bool { return h.seen.Load() })
	}
}

// SeePaired takes some breaks that have a counterpart.
func (s *Survey) SeePaired(b *column.Batch, rows []int32) {
	for _, p := range s.periods {
		v, ends := &b.Cols[p.slot], noEnds
		for _, r := range rows {
			if x := v.Ints[r]; (-x >= ends[0].value || x >= ends[1].value) && !v.IsNull(int(r)) {
				ends[0].add(end{-x, 1})
				ends[1].add(end{x, 1})
			}
		}
		p.mu.Lock()
		p.ends[0].add(ends[0])
		p.ends[1].add(ends[1])
		p.mu.Unlock()
	}
}
