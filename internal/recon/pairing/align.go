package pairing

import "github.com/tieout/tieout/internal/column"

// pairSink receives the pairs of align.
type pairSink interface{ Pair(left, right int) }

// align makes the most pairs at the least total distance, in a set of any size,
// with O(n log n) steps and no scratch. Pairs come in the order of the lines.
//
// Uncrossing two pairs keeps them in the band and never lengthens them, so the
// only question is which rows to leave out. Pairing greedily leaves out as few
// as possible, though not the best ones. Where it turns from leaving out one
// side's rows to the other's, no largest pairing reaches across the last row
// left out. So the set falls into stretches in which one side pairs in full.
func (p *Pairer) align(set *block, out pairSink) {
	left, right, band := &p.lines[leftSide], &p.lines[rightSide], &p.bands[leftSide]
	next := [2]int{set[leftSide].from, set[rightSide].from}
	end := [2]int{set[leftSide].to, set[rightSide].to}
	start, cut, long := next, next, leftSide
	for next != end {
		if p.stopped(1) {
			return
		}
		var spare int
		if next[leftSide] == end[leftSide] {
			spare = rightSide
		} else if next[rightSide] == end[rightSide] {
			spare = leftSide
		} else if l, r := left.at(next[leftSide]).Value, right.at(next[rightSide]).Value; band.below(l, r) {
			spare = rightSide
		} else if band.above(l, r) {
			spare = leftSide
		} else {
			next[leftSide]++
			next[rightSide]++
			continue
		}
		if spare != long {
			p.alignStretch(start, cut, long, out)
			start, long = cut, spare
		}
		next[spare]++
		cut = next
	}
	p.alignStretch(start, end, long, out)
}

func (p *Pairer) alignStretch(start, end [2]int, long int, out pairSink) {
	short := 1 - long
	s := stretch{p: p, short: short, unused: start[long]}
	s.place(span{start[short], end[short]}, start[long]-start[short], end[long]-end[short], out)
}

// stretch pairs every row of its short side: row i with row i+shift of the long
// side, where shift rises by one at each row that is left out.
type stretch struct {
	p      *Pairer
	short  int
	unused int // rows of the long side before this one are paired or left out
}

// place pairs rows, whose shifts lie between least and most. Total distance is
// a sum of one term for each rise, which depends only on where that rise is. So
// the middle one can be put in its best place alone, and splits the problem.
func (s *stretch) place(rows span, least, most int, out pairSink) {
	switch {
	case rows.len() == 0 || s.p.halted:
	case least == most:
		s.emit(rows, least, out)
	default:
		shift := least + (most-least+1)/2
		at := s.rise(rows, shift)
		s.place(span{rows.from, at}, least, shift-1, out)
		s.place(span{at, rows.to}, shift, most, out)
	}
}

// rise returns the first of rows that should be shifted by shift or more.
//
// It considers only places where the row left out lies between its neighbours
// of the short side, or the band allows no better. One of those is always best;
// another that merely ties, among alike rows, could block the rises beside it.
func (s *stretch) rise(rows span, shift int) int {
	p := s.p
	short, long, band := &p.lines[s.short], &p.lines[1-s.short], p.bands[s.short]
	best, bestOrder := none, int64(0)
	var extra column.Int128 // what rising at i costs beyond rising at best
	afterPrevious := true
	out := long.at(rows.from + shift - 1) // the row that rising at i leaves out
	for i := rows.from; ; i++ {
		var value column.Int128
		var shifted Point
		last := i == rows.to || p.stopped(1)
		if !last {
			value, shifted = short.at(i).Value, long.at(i+shift)
			if band.above(value, shifted.Value) {
				best, afterPrevious, out = none, true, shifted
				continue
			}
			last = band.below(value, out.Value)
		}
		if afterPrevious && (last || out.Value.Less(value)) {
			if best == none || extra.Hi < 0 || extra == (column.Int128{}) && out.Order > bestOrder {
				best, bestOrder, extra = i, out.Order, column.Int128{}
			}
		}
		if last {
			return best
		}
		extra = extra.Add(distance(value, out.Value)).Sub(distance(value, shifted.Value))
		afterPrevious, out = !shifted.Value.Less(value), shifted
	}
}

// emit pairs each of rows with the earliest unused row alike to its partner.
func (s *stretch) emit(rows span, shift int, out pairSink) {
	long := &s.p.lines[1-s.short]
	for i := rows.from; i < rows.to && !s.p.stopped(1); i++ {
		if s.unused < i+shift {
			for value := long.at(i + shift).Value; long.at(s.unused).Value != value; {
				s.unused++
			}
		}
		if s.short == leftSide {
			out.Pair(i, s.unused)
		} else {
			out.Pair(s.unused, i)
		}
		s.unused++
	}
}
