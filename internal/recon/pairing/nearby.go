package pairing

import "math"

// soleByValue is one side's share of Sole without a Judge. The left makes the pairs.
func (p *Pairer) soleByValue(side int) {
	own, other := &p.lines[side], &p.lines[1-side]
	p.minimum.reset()
	var reach span
	for i := 0; i < own.rows && !p.stopped(1); i++ {
		reach.slide(other, &p.bands[side], own.at(i).Value)
		switch {
		case reach.len() == 0:
		case reach.len() > 1 || p.contested(side, i, reach.from):
			p.sink.Found(side, i, p.minimum.earliest(other, reach), reach.len())
		case side == leftSide:
			p.sink.Pair(i, reach.from)
		}
	}
}

// contested reports whether a row of side other than i could take candidate.
// If any could, then one next to i could.
func (p *Pairer) contested(side, i, candidate int) bool {
	own, band := &p.lines[side], &p.bands[side]
	value := p.lines[1-side].at(candidate).Value
	return i > 0 && !band.above(own.at(i-1).Value, value) ||
		i+1 < own.rows && !band.below(own.at(i+1).Value, value)
}

// earliestByValue is Earliest without a Judge.
func (p *Pairer) earliestByValue(side int) {
	own, other := &p.lines[side], &p.lines[1-side]
	p.minimum.reset()
	var reach span
	for i := 0; i < own.rows && !p.stopped(1); i++ {
		if reach.slide(other, &p.bands[side], own.at(i).Value); reach.len() > 0 {
			p.sink.Found(side, i, p.minimum.earliest(other, reach), 0)
		}
	}
}

// minimum finds the earliest row of a span that only moves forward. The usual
// queue could grow as long as the line; this needs one bit a row, and reads each
// row at most three times, in sweeps.
//
// The span is kept in two parts. The head is swept backwards once, marking each
// row that is earlier than all after it. The tail needs only a running minimum.
// When the span leaves the head behind, the whole of it becomes the head.
type minimum struct {
	head      span
	marks     bitmap // counted from head.from
	end       int    // of the tail, which starts at head.to
	inHead    candidate
	afterHead candidate
}

// candidate is a position with its row's file order.
type candidate struct {
	row   int
	order int64
}

// nobody is later than every row.
var nobody = candidate{none, math.MaxInt64}

// offer keeps the earlier of c and the given row.
func (c *candidate) offer(row int, order int64) {
	if c.row == none || order < c.order {
		*c = candidate{row, order}
	}
}

func (m *minimum) reset() { m.head = span{} }

// earliest returns the position in s, which must not be empty, of least Order.
func (m *minimum) earliest(l *line, s span) int {
	if s.from >= m.head.to {
		m.head, m.end, m.inHead, m.afterHead = s, s.to, nobody, nobody
		m.marks.reset(s.len())
		for i := s.to - 1; i >= s.from; i-- {
			if m.inHead.offer(i, l.at(i).Order); m.inHead.row == i {
				m.marks.add(i - s.from)
			}
		}
	}
	if m.inHead.row < s.from {
		i := m.head.from + m.marks.next(s.from-m.head.from)
		m.inHead = candidate{i, l.at(i).Order}
	}
	for ; m.end < s.to; m.end++ {
		m.afterHead.offer(m.end, l.at(m.end).Order)
	}
	if m.afterHead.order < m.inHead.order {
		return m.afterHead.row
	}
	return m.inHead.row
}
