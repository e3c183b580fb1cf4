package match

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/pairing"
	"github.com/tieout/tieout/internal/wire"
	"iter"
)

// keying is a Matcher's state while it settles keys.
type keying struct {
	rule    pairing.Rule
	from    [2]int // where the current key starts
	points  [2]pairing.Points
	spans   [2]span
	used    [2][]uint64 // a bit for each position
	couples [2][]int32  // keys with one row a side, waiting to be judged together
	pairs   decisions
	found   [2]decisions
	singles [2]Group
}

// decisions are rows of both sides, side by side, on their way to the Outcome.
type decisions struct {
	windows    [2]wire.Window
	candidates []int
}

func (d *decisions) add(sorted [2]*exchange.Sorted, at [2]int) (full bool) {
	for side, s := range sorted {
		d.windows[side].Add(s.Body(at[side]), s.Paged())
	}
	return d.windows[0].Full() || d.windows[1].Full()
}

func (d *decisions) records() [2][]string {
	return [2][]string{d.windows[0].Records, d.windows[1].Records}
}

func (d *decisions) reset() {
	d.windows[0].Reset()
	d.windows[1].Reset()
	d.candidates = d.candidates[:0]
}

// span is the rows of a key too large to copy.
type span struct {
	sorted       *exchange.Sorted
	from, length int
}

func (s *span) Len() int { return s.length }

func (s *span) At(i int) pairing.Point {
	e := s.sorted.At(s.from + i)
	return pairing.Point{Value: e.Value, Order: e.Order}
}

func (m *Matcher) startKeys() {
	for side, s := range m.sorted {
		m.used[side] = column.Sized(m.used[side], s.Len()/64+1)
		clear(m.used[side])
	}
}

// mostPairs is how many a step may try when little or nothing narrows them.
const mostPairs = 25_000_000

func (m *Matcher) refuse(from, to [2]int) {
	m.refused = [2][2]int{from, to}
	m.Outcome.Refuse(m.step, [2]int64{int64(to[0] - from[0]), int64(to[1] - from[1])})
}

// Refused yields, during a call of Outcome.Refuse, the places in file order of the key's rows.
func (m *Matcher) Refused() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for side, sorted := range m.sorted {
			for at := m.refused[0][side]; at < m.refused[1][side]; at++ {
				if !yield(sorted.At(at).Order) {
					return
				}
			}
		}
	}
}

// settle decides the rows of one key.
func (m *Matcher) settle(from, to [2]int) {
	switch rows := [2]int64{int64(to[0] - from[0]), int64(to[1] - from[1])}; {
	case m.step.Text != nil:
		m.settleLinked(from, to)
		return
	case m.step.exhaustive && rows[0]*rows[1] > mostPairs:
		m.refuse(from, to)
		return
	case m.step.subsets != nil:
		m.pickSubsets(from, to)
		return
	case rows == [2]int64{1, 1} && m.step.Purpose != Suggest:
		m.settleCouple(from)
		return
	}
	m.from = from
	left, right := m.line(0, to[0]), m.line(1, to[1])
	switch s, sink := m.step, (*keySink)(m); {
	case s.sole:
		m.Pairer.Sole(left, right, &m.rule, sink)
	case s.UsesRows():
		m.Pairer.Pair(left, right, &m.rule, sink)
	case s.Purpose == Suggest:
		pairing.Closest(m.Pairer.Edges(left, right, &m.rule, sink), right, mostSuggestions, m.suggest)
	default:
		for side, seeks := range s.Seekers {
			if seeks {
				m.Pairer.Earliest(left, right, side, &m.rule, sink)
			}
		}
	}
}

const mostSuggestions = 5

func (m *Matcher) suggest(rows [2]int, rank int) {
	for side, at := range rows {
		m.singles[side].reset(m.Layouts[side], m.sorted[side], m.from[side]+at, 1)
	}
	m.Outcome.Suggested(m.step, [2]*Group{&m.singles[0], &m.singles[1]}, rank)
}

func (m *Matcher) line(side, to int) pairing.Line {
	const mostCopied = 1 << 15
	s := &m.spans[side]
	*s = span{m.sorted[side], m.from[side], to - m.from[side]}
	if s.length > mostCopied {
		return s
	}
	m.points[side] = column.Sized(m.points[side], s.length)
	for i := range m.points[side] {
		m.points[side][i] = s.At(i)
	}
	return &m.points[side]
}

// settleCouple decides the usual key, which has one row on each side.
func (m *Matcher) settleCouple(at [2]int) {
	if c := m.step.indexed; c != nil && !within(m.sorted[0].At(at[0]).Value, m.sorted[1].At(at[1]).Value, c.low, c.high) {
		return
	}
	if m.rule.Judge == nil {
		m.acceptCouple(at)
		return
	}
	for side := range at {
		m.couples[side] = append(m.couples[side], int32(at[side]))
	}
	if len(m.couples[0]) == wire.WindowRecords {
		m.judgeCouples()
	}
}

func (m *Matcher) judgeCouples() {
	left, right := m.couples[0], m.couples[1]
	m.ok = column.Sized(m.ok, len(left))
	m.judge([2]int{}, [2][]int32{left, right}, m.ok, nil)
	for i, ok := range m.ok {
		if ok {
			m.acceptCouple([2]int{int(left[i]), int(right[i])})
		}
	}
	m.couples = [2][]int32{left[:0], right[:0]}
}

func (m *Matcher) acceptCouple(at [2]int) {
	if m.step.UsesRows() {
		m.pair(at)
		return
	}
	for side := range at {
		m.find(side, at, 0)
	}
}

func (m *Matcher) pair(at [2]int) {
	for side, i := range at {
		m.use(side, i)
	}
	if m.pairs.add(m.sorted, at) {
		m.flushPairs()
	}
}

func (m *Matcher) use(side, at int) { m.used[side][at/64] |= 1 << (at % 64) }

func (m *Matcher) isUsed(side, at int) bool { return m.used[side][at/64]>>(at%64)&1 != 0 }

func (m *Matcher) find(side int, at [2]int, candidates int) {
	if !m.step.Seekers[side] {
		return
	}
	d := &m.found[side]
	if d.candidates = append(d.candidates, candidates); d.add(m.sorted, at) {
		m.flushFound(side)
	}
}

func (m *Matcher) flushPairs() {
	if len(m.pairs.windows[0].Records) > 0 {
		m.Outcome.Paired(m.step, m.pairs.records())
		m.pairs.reset()
	}
}

func (m *Matcher) flushFound(side int) {
	if d := &m.found[side]; len(d.candidates) > 0 {
		m.Outcome.Found(m.step, side, d.records(), d.candidates)
		d.reset()
	}
}

// finish hands on what is waiting, and then the rows that the step did not use.
func (m *Matcher) finish() {
	if len(m.couples[0]) > 0 {
		m.judgeCouples()
	}
	m.flushPairs()
	for side, s := range m.sorted {
		if m.flushFound(side); !m.step.UsesRows() {
			continue
		}
		for i := range s.Len() {
			if !m.isUsed(side, i) {
				m.Outcome.Left(side, s.Body(i))
			}
		}
	}
}

// keySink turns positions within the current key into decisions.
type keySink Matcher

func (k *keySink) Pair(left, right int) {
	(*Matcher)(k).pair([2]int{k.from[0] + left, k.from[1] + right})
}

func (k *keySink) Found(side, seeker, earliest, candidates int) {
	at := k.from
	at[side] += seeker
	at[1-side] += earliest
	(*Matcher)(k).find(side, at, candidates)
}

func (k *keySink) CutShort(rows int)    { k.Outcome.Limited(k.step, rows, 0) }
func (k *keySink) Approximate(rows int) { k.Outcome.Limited(k.step, 0, rows) }
