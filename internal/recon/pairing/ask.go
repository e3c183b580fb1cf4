package pairing

import (
	"iter"

	"github.com/tieout/tieout/internal/column"
)

const (
	// DefaultCandidates stands in for a Rule.MaxCandidates below 1.
	DefaultCandidates = 1000
	// MostCandidates caps Rule.MaxCandidates, so that one row's candidates always
	// fit in the scratch space with room to spare.
	MostCandidates = 1 << 16

	// batchPairs is how many pairs the Judge gets at once: enough to hide the cost
	// of a call, and few enough to stay in the cache.
	batchPairs = 2048
)

// search is what the Judge is asked about one row. From one row to the next, no
// end of either span moves back.
type search struct {
	row   int
	reach span // the other side's rows that are in the band
	asked span // those of them that the limit on candidates leaves
	spare int  // from here to the end of their set, how many they outnumber ours by
}

func (s *search) cutShort() bool { return s.asked != s.reach }

// answer is the Judge's word on part of a search. A search that straddles
// batches comes in several parts, one after another.
type answer struct {
	search
	part      span
	ok        []bool // for each row of part
	distances []column.Int128
}

func (a *answer) first() bool { return a.part.from == a.asked.from }
func (a *answer) last() bool  { return a.part.to == a.asked.to }

// batch holds the arguments of one call of the Judge.
type batch struct {
	rows      [2][]int32
	ok        []bool
	distances []column.Int128
}

func (b *batch) len() int { return len(b.rows[leftSide]) }

func (b *batch) reset() {
	b.rows[leftSide], b.rows[rightSide] = b.rows[leftSide][:0], b.rows[rightSide][:0]
}

func (b *batch) add(side, row, other int) {
	b.rows[side] = append(b.rows[side], int32(row))
	b.rows[1-side] = append(b.rows[1-side], int32(other))
}

func (b *batch) judge(rule *Rule) {
	b.ok = resize(b.ok, b.len())
	b.distances = resize(b.distances, b.len()*rule.Distances)
	clear(b.ok)
	rule.Judge(b.rows[leftSide], b.rows[rightSide], b.ok, b.distances)
}

// asker puts one side's searches to the Judge, in the order of its line.
type asker struct {
	side    int
	limit   int
	set     block // the rows that the band connects to the current one
	current search
	unasked span // of the current search
	cut     int  // searches cut short
	batch   batch
	answers []answer
}

// ask yields the answers for each row of side that has any row in its band, and
// then tells the sink how many searches were cut short.
func (p *Pairer) ask(side int) iter.Seq[*answer] {
	return func(yield func(*answer) bool) {
		a := &p.asker
		a.side, a.limit, a.cut = side, p.rule.candidates(), 0
		a.set, a.current, a.unasked = block{}, search{}, span{}
		for more := true; more; {
			more = p.askBatch()
			for i := range a.answers {
				if p.halted || !yield(&a.answers[i]) {
					return
				}
			}
		}
		if a.cut > 0 {
			p.sink.CutShort(a.cut)
		}
	}
}

// candidates is the limit in force on the rows asked about for each row.
func (r *Rule) candidates() int {
	if r.MaxCandidates < 1 {
		return DefaultCandidates
	}
	return min(r.MaxCandidates, MostCandidates)
}

// askBatch refills the asker's answers, and reports whether more may follow.
func (p *Pairer) askBatch() bool {
	a, b := &p.asker, &p.asker.batch
	b.reset()
	a.answers = a.answers[:0]
	for b.len() < batchPairs && (a.unasked.len() > 0 || p.nextSearch()) {
		part := span{a.unasked.from, min(a.unasked.to, a.unasked.from+batchPairs-b.len())}
		a.unasked.from = part.to
		a.answers = append(a.answers, answer{search: a.current, part: part})
		for j := part.from; j < part.to; j++ {
			b.add(a.side, a.current.row, j)
		}
	}
	if b.len() == 0 || p.stopped(b.len()) {
		return false
	}
	b.judge(p.rule)
	at, width := 0, p.rule.Distances
	for i := range a.answers {
		end := at + a.answers[i].part.len()
		a.answers[i].ok, a.answers[i].distances = b.ok[at:end], b.distances[at*width:end*width]
		at = end
	}
	return b.len() == batchPairs
}

// nextSearch moves on to the next row that has any row in its band. If it has
// too many, the search centres on the row of the same rank in the connected set,
// which is where the partner lies when two files are in the same order.
func (p *Pairer) nextSearch() bool {
	a, s := &p.asker, &p.asker.current
	own, other := &a.set[a.side], &a.set[1-a.side]
	if s.row++; s.row >= own.to {
		if !p.nextSet(&a.set) {
			return false
		}
		s.row, s.reach = own.from, span{other.from, other.from}
	}
	s.reach.slide(&p.lines[1-a.side], &p.bands[a.side], p.lines[a.side].at(s.row).Value)
	s.asked = s.reach
	if s.reach.len() > a.limit {
		rank := int64(2*(s.row-own.from)+1) * int64(other.len()) / int64(2*own.len())
		from := max(s.reach.from, min(other.from+int(rank)-a.limit/2, s.reach.to-a.limit))
		s.asked = span{from, from + a.limit}
		a.cut++
	}
	s.spare = (other.to - s.asked.from) - (own.to - s.row)
	a.unasked = s.asked
	return true
}
