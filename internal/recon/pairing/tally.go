package pairing

import "math/bits"

// earliestByJudge is Earliest with a Judge.
func (p *Pairer) earliestByJudge(side int) {
	other := &p.lines[1-side]
	earliest := nobody
	for a := range p.ask(side) {
		for k, ok := range a.ok {
			if ok {
				earliest.offer(a.part.from+k, other.at(a.part.from+k).Order)
			}
		}
		if a.last() && earliest.row != none {
			p.sink.Found(side, a.row, earliest.row, 0)
			earliest = nobody
		}
	}
}

// tally counts a row's candidates.
type tally struct {
	earliest candidate
	count    int
	// Of right rows only:
	suitor int  // its only candidate so far, if that is sure to have no other
	unsure bool // some left row in its band was not asked about it
}

func (t *tally) add(row int, order int64) {
	t.earliest.offer(row, order)
	t.count++
}

// soleByJudge is Sole with a Judge. Only the right rows of the latest search can
// still gain a candidate, so their tallies live in a ring of that length.
func (p *Pairer) soleByJudge() {
	left, right := &p.lines[leftSide], &p.lines[rightSide]
	ring := 1 << bits.Len(uint(min(p.rule.candidates(), right.rows)-1))
	p.tallies = resize(p.tallies, ring)
	var previous search
	var own tally
	var order int64
	for a := range p.ask(leftSide) {
		if a.first() {
			p.closeTallies(span{previous.asked.from, min(previous.asked.to, a.asked.from)}, a.reach.from)
			for j := max(previous.asked.to, a.asked.from); j < a.asked.to; j++ {
				*p.tallyOf(j) = tally{earliest: nobody, suitor: none, unsure: j < previous.reach.to}
			}
			previous, own, order = a.search, tally{earliest: nobody}, left.at(a.row).Order
		}
		for k, ok := range a.ok {
			if ok {
				j := a.part.from + k
				own.add(j, right.at(j).Order)
				p.tallyOf(j).add(a.row, order)
				p.refuseSuitor(j)
			}
		}
		switch {
		case !a.last() || own.count == 0:
		case own.count == 1 && !a.cutShort() && p.tallyOf(own.earliest.row).count == 1:
			p.tallyOf(own.earliest.row).suitor = a.row
		default:
			p.sink.Found(leftSide, a.row, own.earliest.row, own.count)
		}
	}
	if !p.halted {
		p.closeTallies(previous.asked, right.rows)
	}
}

func (p *Pairer) tallyOf(j int) *tally { return &p.tallies[j&(len(p.tallies)-1)] }

// refuseSuitor reports the left row, if any, that was waiting to pair with j.
func (p *Pairer) refuseSuitor(j int) {
	if t := p.tallyOf(j); t.suitor != none {
		p.sink.Found(leftSide, t.suitor, j, 1)
		t.suitor = none
	}
}

// closeTallies decides right rows that will not be asked about again. Those from
// inBand on are in the band of a later left row all the same.
func (p *Pairer) closeTallies(rows span, inBand int) {
	for j := rows.from; j < rows.to; j++ {
		switch t := p.tallyOf(j); {
		case t.suitor != none && !t.unsure && j < inBand:
			p.sink.Pair(t.suitor, j)
		case t.count > 0:
			p.refuseSuitor(j)
			p.sink.Found(rightSide, j, t.earliest.row, t.count)
		}
	}
}
