package pairing

import "github.com/tieout/tieout/internal/column"

// Points is a Line in memory. Pairer reads it directly, and a *Points too,
// which unlike a slice becomes a Line without allocating.
type Points []Point

// Len returns the number of rows.
func (p Points) Len() int { return len(p) }

// At returns the row at position i.
func (p Points) At(i int) Point { return p[i] }

// line reads a Line, without a call for each row if it is in memory.
type line struct {
	points Points
	source Line
	rows   int
}

func (l *line) open(source Line) {
	switch s := source.(type) {
	case Points:
		*l = line{points: s, rows: len(s)}
	case *Points:
		*l = line{points: *s, rows: len(*s)}
	default:
		*l = line{source: source, rows: source.Len()}
	}
}

func (l *line) at(i int) Point {
	if i < len(l.points) {
		return l.points[i]
	}
	return l.source.At(i)
}

// band bounds a row's value minus that of its candidates. The difference of two
// arbitrary values can overflow, so it is never taken to test them.
type band struct{ low, high column.Int128 }

// below reports whether other is too small to be a candidate for own.
func (b *band) below(own, other column.Int128) bool { return other.Add(b.high).Less(own) }

// above reports whether other is too large to be a candidate for own.
func (b *band) above(own, other column.Int128) bool { return own.Less(other.Add(b.low)) }

// distance is only for values that are candidates for each other.
func distance(a, b column.Int128) column.Int128 { return a.Sub(b).Abs() }

// span is the positions from from up to, but not including, to.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// slide moves s to the rows of other that are in the band of value. Values must
// come in rising order, so that neither end ever moves back.
func (s *span) slide(other *line, b *band, value column.Int128) {
	for s.from < other.rows && b.below(value, other.at(s.from).Value) {
		s.from++
	}
	s.to = max(s.to, s.from)
	for s.to < other.rows && !b.above(value, other.at(s.to).Value) {
		s.to++
	}
}

// block is a span of each line.
type block [2]span

// nextSet moves set on to the next rows that the band connects, and reports
// whether there are any. Such a set is always one unbroken span of each line.
func (p *Pairer) nextSet(set *block) bool {
	left, right, band := &p.lines[leftSide], &p.lines[rightSide], &p.bands[leftSide]
	i, j := set[leftSide].to, set[rightSide].to
	var l, r column.Int128
	for {
		if i == left.rows || j == right.rows || p.stopped(1) {
			return false
		}
		l, r = left.at(i).Value, right.at(j).Value
		if band.below(l, r) {
			j++
		} else if band.above(l, r) {
			i++
		} else {
			break
		}
	}
	set[leftSide].from, set[rightSide].from = i, j

	// l and r are the last values taken in, and are candidates for each other.
	i, j = i+1, j+1
	for grew := true; grew; {
		for ; j < right.rows && !p.stopped(1); j++ {
			next := right.at(j).Value
			if band.above(l, next) {
				break
			}
			r = next
		}
		for grew = false; i < left.rows && !p.stopped(1); i++ {
			next := left.at(i).Value
			if band.below(next, r) {
				break
			}
			l, grew = next, true
		}
	}
	set[leftSide].to, set[rightSide].to = i, j
	return !p.halted
}
