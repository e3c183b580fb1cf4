// Package subset finds a few numbers that add up to a target.
//
// It takes the smallest subset that fits, then the closest, then the earliest.
// For each size it meets in the middle: it tabulates the sums of every tail of a
// subset, goes through the heads in order, and looks up what each lacks. Work is
// counted in steps, so that the answer never depends on the machine.
package subset

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
)

// MostCandidates is how many weights a problem may have.
const MostCandidates = 1 << 16

// Largest bounds the size of each weight and of the target, so that no sum overflows.
var Largest = column.Pow10(36)

// judgeSteps is about what a call of a Judge costs.
const judgeSteps = 32

// Problem asks for 1 to Most of the Weights, which are in order, with a sum from Low to High.
type Problem struct {
	Weights   []column.Int128
	Low, High column.Int128
	Most      int // at most 32
	// Aim is the sum from which a subset's distance is measured.
	Aim column.Int128
	// Sole asks only whether no subset fits, one, or several.
	Sole bool

	// Judge, if there is one, has the last word on a subset, and gives its Distances, the weightiest first.
	Judge     func(members []int, distances []column.Int128) bool
	Distances int
	Aimed     bool // the Judge's first distance is that from Aim
}

// Answer is valid until the next search.
type Answer struct {
	Members   []int // positions among the weights, ascending; none if nothing fits
	Distances []column.Int128
	Several   bool // only if Sole was asked
}

// Compare orders two answers that have members, by size and distances.
func (a *Answer) Compare(b *Answer) int {
	if len(a.Members) != len(b.Members) {
		return len(a.Members) - len(b.Members)
	}
	return slices.CompareFunc(a.Distances, b.Distances, column.Int128.Cmp)
}

// Searcher keeps its scratch from one search to the next. It serves one worker.
type Searcher struct {
	// Steps is how many are left. If a search leaves it negative, its answer means nothing.
	Steps int64
	// Interrupted, if set, is asked now and then, and ends a search as running out of steps does.
	Interrupted func() bool

	*Problem
	places           []int // of the weights that can be in a subset
	weights, ordered []column.Int128
	lowest, highest  []column.Int128 // the sums that so many weights can have
	table            table
	unpolled         int64 // steps since Interrupted was last asked

	low, high   column.Int128 // the sums still worth a look
	chosen      []int         // the head
	trial, best Answer
	done        bool
}

// Search solves a problem, as far as the steps go.
func (s *Searcher) Search(p *Problem) Answer {
	s.Problem, s.low, s.high, s.done = p, p.Low, p.High, false
	s.best.Members, s.best.Several, s.table.size = s.best.Members[:0], false, -1
	s.narrow()
	for size := 1; size <= min(p.Most, len(s.weights)) && !s.stopped(); size++ {
		if p.High.Less(s.lowest[size]) || s.highest[size].Less(p.Low) {
			continue
		}
		tail, entries := tailFor(len(s.weights), size)
		if tail != s.table.size {
			if s.spend(entries); s.Steps < 0 {
				break
			}
			s.table.fill(s.weights, tail)
		}
		s.chosen = column.Sized(s.chosen, size-tail)
		s.walk(0, 0, column.Int128{})
		s.done = s.done || len(s.best.Members) > 0 && !p.Sole
	}
	return s.best
}

func (s *Searcher) stopped() bool { return s.done || s.Steps < 0 }

func (s *Searcher) spend(steps int64) {
	const pollSteps = 1 << 16
	s.Steps -= steps
	if s.unpolled += steps; s.unpolled >= pollSteps {
		s.poll()
	}
}

func (s *Searcher) poll() {
	if s.unpolled = 0; s.Interrupted != nil && s.Interrupted() {
		s.Steps = -1
	}
}

// narrow leaves out the weights that no others could bring to the target.
func (s *Searcher) narrow() {
	s.bound(s.Weights)
	others := min(s.Most, len(s.lowest))
	least := slices.MinFunc(s.lowest[:others], column.Int128.Cmp)
	most := slices.MaxFunc(s.highest[:others], column.Int128.Cmp)
	s.places, s.weights = s.places[:0], s.weights[:0]
	for i, w := range s.Weights {
		if !s.High.Less(w.Add(least)) && !w.Add(most).Less(s.Low) {
			s.places, s.weights = append(s.places, i), append(s.weights, w)
		}
	}
	if len(s.weights) < len(s.Weights) {
		s.bound(s.weights)
	}
}

func (s *Searcher) bound(weights []column.Int128) {
	s.ordered = append(s.ordered[:0], weights...)
	slices.SortFunc(s.ordered, column.Int128.Cmp)
	s.lowest, s.highest = append(s.lowest[:0], column.Int128{}), append(s.highest[:0], column.Int128{})
	for i := range min(s.Most, len(weights)) {
		s.lowest = append(s.lowest, s.lowest[i].Add(s.ordered[i]))
		s.highest = append(s.highest, s.highest[i].Add(s.ordered[len(weights)-1-i]))
	}
}

// walk chooses the head's members from depth on, among the weights from the given one on.
func (s *Searcher) walk(depth, from int, sum column.Int128) {
	rest := len(s.chosen) - depth - 1 + s.table.size
	for i := from; i < len(s.weights)-rest && !s.stopped(); i++ {
		s.spend(1)
		head := sum.Add(s.weights[i])
		if s.high.Less(head.Add(s.lowest[rest])) || head.Add(s.highest[rest]).Less(s.low) {
			continue
		}
		if s.chosen[depth] = i; depth < len(s.chosen)-1 {
			s.walk(depth+1, i+1, head)
		} else if at := s.table.seek(s.low.Sub(head)); s.reaches(at, head) {
			s.complete(at, head)
		}
	}
}

func (s *Searcher) reaches(at int, head column.Int128) bool {
	return at < len(s.table.entries) && !s.high.Less(head.Add(s.table.entries[at].sum))
}

// complete tries the tails from an entry on that fit the head, and start after it.
func (s *Searcher) complete(at int, head column.Int128) {
	last := s.chosen[len(s.chosen)-1]
	var end int
	for ; s.reaches(at, head) && !s.stopped(); at = end {
		s.spend(1)
		sum := head.Add(s.table.entries[at].sum)
		if at, end = s.table.after(at, last); sum.Less(s.low) {
			continue
		}
		for ; at < end && !s.stopped(); at++ {
			if s.try(at, sum) && !s.Sole && s.settlesItsSum() {
				break
			}
		}
	}
	if s.Sole || len(s.best.Members) == 0 {
		return
	}
	// A later head loses a tie, so it has to come closer.
	if s.done = s.isUnbeatable(); s.isAimed() && s.settlesItsSum() {
		s.keepWithin(s.best.Distances[0].Sub(column.Int(1)))
	}
}

// try reports whether the head and a tail fit.
func (s *Searcher) try(entry int, sum column.Int128) bool {
	t := &s.trial
	t.Members = t.Members[:0]
	for _, i := range s.chosen {
		t.Members = append(t.Members, s.places[i])
	}
	for _, i := range s.table.members(entry) {
		t.Members = append(t.Members, s.places[i])
	}
	distance := sum.Sub(s.Aim).Abs()
	if s.Judge == nil {
		t.Distances = append(t.Distances[:0], distance)
	} else {
		s.spend(judgeSteps)
		if t.Distances = column.Sized(t.Distances, s.Distances); !s.Judge(t.Members, t.Distances) {
			return false
		}
	}
	if len(s.best.Members) > 0 {
		if s.Sole {
			s.best.Several, s.done = true, true
			return true
		}
		if c := t.Compare(&s.best); c > 0 || c == 0 && slices.Compare(t.Members, s.best.Members) > 0 {
			return true
		}
	}
	s.best, s.trial = s.trial, s.best
	if !s.Sole && s.isAimed() {
		s.keepWithin(distance)
	}
	return true
}

func (s *Searcher) keepWithin(distance column.Int128) {
	s.low = slices.MaxFunc([]column.Int128{s.low, s.Aim.Sub(distance)}, column.Int128.Cmp)
	s.high = slices.MinFunc([]column.Int128{s.high, s.Aim.Add(distance)}, column.Int128.Cmp)
}

func (s *Searcher) isAimed() bool { return s.Judge == nil || s.Aimed }

// settlesItsSum reports whether a subset that fits beats all later ones of the same sum.
func (s *Searcher) settlesItsSum() bool {
	return s.Judge == nil || s.Distances == 0 || s.Distances == 1 && s.Aimed
}

// isUnbeatable reports whether no subset can be closer than the best.
func (s *Searcher) isUnbeatable() bool {
	for i, distance := range s.best.Distances {
		var least column.Int128
		if i == 0 && s.isAimed() {
			least = slices.MaxFunc([]column.Int128{least, s.Low.Sub(s.Aim), s.Aim.Sub(s.High)}, column.Int128.Cmp)
		}
		if distance != least {
			return false
		}
	}
	return true
}
