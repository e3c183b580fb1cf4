package pairing

// load measures what a window holds.
type load struct {
	lefts  int // rows that have a candidate
	edges  int // candidates
	rights int // the length of the right line that they cover
}

// windowLoad is the most that a window holds: about 20 MB at worst, and enough
// for a thousand rows that each have a thousand candidates. It shapes results,
// so it must never follow the memory budget. One search must fit in a quarter.
var windowLoad = load{lefts: 1 << 15, edges: 1 << 20, rights: 4 * MostCandidates}

// settleEdges is how many candidates are worth settling at a point that no set
// spans. Settling soon keeps the work in the cache, and the window free.
const settleEdges = 4096

// within reports whether l is at most so many quarters of a full window.
func (l load) within(quarters int) bool {
	return 4*l.lefts <= quarters*windowLoad.lefts &&
		4*l.edges <= quarters*windowLoad.edges &&
		4*l.rights <= quarters*windowLoad.rights
}

func (l *load) add(m load) {
	*l = load{l.lefts + m.lefts, l.edges + m.edges, max(l.rights, m.rights)}
}

// window holds the candidates of a run of left rows until their sets are
// complete. A set that outgrows it is split: its older left rows are settled on
// what is known, and the newer ones stay to be paired with what follows.
type window struct {
	format gapFormat
	lefts  []seeker
	rights []int32 // each left row's candidates, rising
	gaps   []gap   // in step with rights
	covers span    // of the right line
	slots  []int32 // scratch, for each row that covers holds
	sets   []linked

	// Of the split sets, over the whole call:
	splits    bool
	met, used bitmap // right rows
	rows      int    // of both sides
	unpaired  [2]int
}

// seeker is a left row that has a candidate.
type seeker struct {
	row      int32
	from, to int32 // its edges
	parent   int32 // an earlier row of its set; itself in the first
	next     int32 // the following row of its set, or none
	split    bool  // its set is part of one that was split
	stays    bool
}

// pairByJudge is Pair with a Judge.
func (p *Pairer) pairByJudge() {
	w := &p.window
	w.lefts, w.rights, w.gaps, w.covers = w.lefts[:0], w.rights[:0], w.gaps[:0], span{}
	w.format = newGapFormat(p.rule.Distances)
	w.splits, w.rows, w.unpaired = false, 0, [2]int{}
	var row seeker
	for a := range p.ask(leftSide) {
		if a.first() {
			p.makeRoom(&a.search)
			row = seeker{row: int32(a.row), from: int32(len(w.rights))}
		}
		for k, ok := range a.ok {
			switch j := a.part.from + k; {
			case !ok:
			case w.splits && w.used.has(j):
				row.split = true
			default:
				w.rights = append(w.rights, int32(j))
				w.gaps = append(w.gaps, w.format.pack(a.distances[k*w.format.distances:]))
			}
		}
		if a.last() {
			row.to = int32(len(w.rights))
			w.admit(row)
		}
	}
	p.settle(future{frontier: w.covers.to})
	if !w.splits || p.halted {
		return
	}
	// A pair that splitting cost leaves a row of each side unpaired.
	if lost := min(w.unpaired[leftSide], w.unpaired[rightSide]); lost > 0 {
		p.sink.CutShort(lost)
	}
	if p.rule.Distances > 0 {
		p.sink.Approximate(w.rows)
	}
}

// admit adds a left row, unless splitting has used up all its candidates.
func (w *window) admit(row seeker) {
	if row.to > row.from {
		w.lefts = append(w.lefts, row)
	} else if row.split {
		w.rows++
		w.unpaired[leftSide]++
	}
}

// makeRoom readies the window for one more search.
func (p *Pairer) makeRoom(s *search) {
	w, asked := &p.window, s.asked
	after := load{len(w.lefts) + 1, len(w.rights) + asked.len(), asked.to - w.covers.from}
	if !after.within(4) || asked.from >= w.covers.to && len(w.rights) >= settleEdges {
		p.settle(future{asked.from, s.spare})
	}
	if len(w.lefts) == 0 || asked.from < w.covers.from {
		w.covers.from = asked.from
	}
	w.covers.to = asked.to
}

// future is what is known of the left rows that have yet to enter the window.
type future struct {
	frontier int // they have no candidate before this position
	spare    int // right rows from frontier on, less one for each of them
}

// settle pairs the complete sets. It splits open sets only if it must to free a
// quarter of the window, and small ones only if that is not enough.
func (p *Pairer) settle(ahead future) {
	w := &p.window
	if len(w.lefts) == 0 || p.halted {
		return
	}
	w.link(ahead.frontier)
	var open, small load
	for _, s := range w.sets {
		if s.open {
			open.add(s.load)
			if s.rows <= exactRows {
				small.add(s.load)
			}
		}
	}
	newer := w.newerHalf()
	for _, s := range w.sets {
		switch {
		case p.stopped(s.load.edges):
			return
		case !s.open:
			p.settleSet(s.first, int32(len(w.lefts)), false, ahead)
		case open.within(3) || s.rows <= exactRows && small.within(1):
			for i := s.first; i != none; i = w.lefts[i].next {
				w.lefts[i].stays = true
			}
		default:
			p.settleSet(s.first, newer, true, ahead)
		}
	}
	w.compact()
}

// newerHalf returns the first of the latest left rows that half fill a window.
func (w *window) newerHalf() int32 {
	var l load
	for i := len(w.lefts); i > 0; i-- {
		if l.add(w.loadOf(&w.lefts[i-1])); !l.within(2) {
			return int32(i)
		}
	}
	return 0
}

// settleSet pairs the set that starts at left row first. Rows from stay on only
// hold their places against the older ones, and remain in the window.
func (p *Pairer) settleSet(first, stay int32, split bool, ahead future) {
	w, g := &p.window, &p.graph
	if row := &w.lefts[first]; !split && !w.splits && row.next == none && row.to-row.from == 1 {
		p.sink.Pair(int(row.row), int(w.rights[row.from]))
		return
	}
	if split && !w.splits {
		w.splits = true
		w.met.reset(p.lines[rightSide].rows)
		w.used.reset(p.lines[rightSide].rows)
	}
	split = p.loadGraph(first) || split
	g.ahead = ahead
	closest := p.solveGraph()
	if p.halted {
		return
	}
	if split {
		w.meet(g.nodes[rightSide])
	} else if !closest {
		p.sink.Approximate(len(g.nodes[leftSide]) + len(g.nodes[rightSide]))
	}
	for _, n := range g.nodes[leftSide] {
		row := &w.lefts[n.id]
		if n.id >= stay {
			row.stays, row.split = true, true
			continue
		}
		partner := none
		if n.mate != none {
			partner = int(g.nodes[rightSide][n.mate].id)
			p.sink.Pair(int(row.row), partner)
		}
		if split {
			w.retire(partner)
		}
	}
}

// meet counts the right rows of a split set, each once and at first as unpaired.
func (w *window) meet(rights []node) {
	for _, n := range rights {
		if !w.met.has(int(n.id)) {
			w.met.add(int(n.id))
			w.rows++
			w.unpaired[rightSide]++
		}
	}
}

// retire counts a settled left row of a split set, and uses up its partner.
func (w *window) retire(partner int) {
	w.rows++
	if partner == none {
		w.unpaired[leftSide]++
		return
	}
	w.used.add(partner)
	w.unpaired[rightSide]--
}

// compact keeps the rows that stay, with their candidates that are still free.
func (w *window) compact() {
	lefts, edges, lowest := w.lefts, int32(0), w.covers.to
	w.lefts = lefts[:0]
	for _, row := range lefts {
		if !row.stays {
			continue
		}
		from := edges
		for e := row.from; e < row.to; e++ {
			if j := w.rights[e]; !w.splits || !w.used.has(int(j)) {
				w.rights[edges], w.gaps[edges] = j, w.gaps[e]
				edges++
				lowest = min(lowest, int(j))
			}
		}
		row.from, row.to = from, edges
		w.admit(row)
	}
	w.rights, w.gaps, w.covers.from = w.rights[:edges], w.gaps[:edges], lowest
}
