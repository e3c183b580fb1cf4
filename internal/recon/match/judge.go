package match

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// judging is a Matcher's scratch for the conditions that sorting cannot settle.
type judging struct {
	distinct [2]wire.Window // the rows being judged, most of them once
	index    [2][]int32     // for each pair, its row among them
	seen     [2][judgeCache]int32
	holds    [2][]int32 // the position of each distinct row
	passing  []int32
	gathered [2]column.Batch
	picked   []int32
	all, met []int32
	ok       []bool
}

const (
	judgeCache = 4096
	judgeBytes = 4 << 20
)

// farthest is the largest distance that pairing takes.
var farthest = column.Pow10(30)

func within(left, right, low, high column.Int128) bool {
	return !left.Less(right.Add(low)) && !right.Add(high).Less(left)
}

func (m *Matcher) judgeKey(left, right []int32, ok []bool, distances []column.Int128) {
	m.judge(m.from, [2][]int32{left, right}, ok, distances)
}

// judge is a pairing.Judge for positions counted from base. Distances may be nil.
func (m *Matcher) judge(base [2]int, at [2][]int32, ok []bool, distances []column.Int128) {
	n := len(at[0])
	if !m.fetch(0, base[0], at[0]) || !m.fetch(1, base[1], at[1]) {
		half, split := n/2, min(len(distances), n/2*m.step.distances)
		m.judge(base, [2][]int32{at[0][:half], at[1][:half]}, ok[:half], distances[:split])
		m.judge(base, [2][]int32{at[0][half:], at[1][half:]}, ok[half:], distances[split:])
		return
	}
	m.judgeFetched([2][]string{m.distinct[0].Records, m.distinct[1].Records}, ok[:n], distances)
}

// judgeFetched judges the pairs that m.index makes of some records.
func (m *Matcher) judgeFetched(records [2][]string, ok []bool, distances []column.Int128) {
	var in expr.Input
	for side := range in {
		in[side] = m.decoders[side].Decode(m.Layouts[side], m.prefixes[m.step].judging[side], records[side])
	}
	m.passing = column.AllRows(m.passing, len(ok))
	for _, t := range m.step.tolerances {
		m.judgeTolerance(t, in, distances)
	}
	if len(m.step.general) > 0 && len(m.passing) > 0 {
		m.judgeGeneral(in, distances)
	}
	clear(ok)
	for _, pair := range m.passing {
		ok[pair] = true
	}
	if g := m.step.groups; g != nil && g.hasTests() {
		for _, pair := range m.passing {
			width := min(len(distances), m.step.distances)
			ok[pair] = m.grouper.allMeet(records[0][m.index[0][pair]], records[1][m.index[1][pair]], distances[int(pair)*width:][:width])
		}
	}
	m.eval.Reset()
}

// fetch gathers one side's rows. It reports false if they are too large to take at once.
func (m *Matcher) fetch(side, base int, positions []int32) bool {
	sorted, window, seen := m.sorted[side], &m.distinct[side], &m.seen[side]
	window.Reset()
	index, holds, bytes := column.Sized(m.index[side], len(positions)), m.holds[side][:0], 0
	for i, at := range positions {
		slot := &seen[uint32(at)%judgeCache]
		if int(*slot) >= len(holds) || holds[*slot] != at {
			if bytes > judgeBytes {
				return false
			}
			record := row.Lead(sorted.Body(base + int(at)))
			window.Add(record, sorted.Paged())
			*slot, holds, bytes = int32(len(holds)), append(holds, at), bytes+len(record)
		}
		index[i] = *slot
	}
	m.index[side], m.holds[side] = index, holds
	return true
}

func (m *Matcher) judgeTolerance(c test, in expr.Input, distances []column.Int128) {
	var values [2]*column.Vector
	for side := range values {
		var one expr.Input
		one[side] = in[side]
		values[side] = m.eval.Eval(c.Operands[side], one, m.decoders[side].All())
		m.reportFailures(c.Condition, side, in[side])
	}
	kept := m.passing[:0]
	for _, pair := range m.passing {
		l, r := int(m.index[0][pair]), int(m.index[1][pair])
		if values[0].IsNull(l) || values[1].IsNull(r) {
			continue
		}
		if left, right := values[0].Number(l), values[1].Number(r); within(left, right, c.Low, c.High) {
			kept = append(kept, pair)
			if len(distances) > 0 {
				distances[int(pair)*m.step.distances+c.place] = left.Sub(right).Abs()
			}
		}
	}
	m.passing = kept
}

func (m *Matcher) judgeGeneral(in expr.Input, distances []column.Int128) {
	n, left := len(m.passing), in[plan.Left]
	m.picked = column.Sized(m.picked, n)
	for side := range in {
		for i, pair := range m.passing {
			m.picked[i] = m.index[side][pair]
		}
		b := &m.gathered[side]
		b.Shape(n, len(in[side].Cols))
		for _, slot := range m.prefixes[m.step].general[side] {
			b.Cols[slot].Gather(&in[side].Cols[slot], m.picked)
		}
		in[side] = b
	}
	m.all = column.AllRows(m.all, n)
	rows := m.all
	for _, c := range m.step.general {
		rows = Meeting(&m.eval, &m.met, c.Condition, in, rows)
		for i := range m.eval.Failures {
			f := &m.eval.Failures[i]
			f.Row = m.index[plan.Left][m.passing[f.Row]]
		}
		m.reportFailures(c.Condition, plan.Left, left)
	}
	for _, c := range m.step.general {
		if c.place == noDistance || len(distances) == 0 {
			continue
		}
		v := m.eval.Eval(c.Distance, in, rows)
		for _, r := range rows {
			distance := farthest
			if !v.IsNull(int(r)) && v.Number(int(r)).Less(farthest) {
				distance = v.Number(int(r))
			}
			distances[int(m.passing[r])*m.step.distances+c.place] = distance
		}
	}
	for i, r := range rows {
		m.passing[i] = m.passing[r]
	}
	m.passing = m.passing[:len(rows)]
}
