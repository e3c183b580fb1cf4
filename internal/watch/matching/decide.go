package matching

import (
	"sort"

	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// decide runs a node's steps over the buckets that need it, freezes the matches that are due, and tells the next nodes what has changed.
func (t *task) decide(n *node, w *work) {
	j := &t.judge
	j.begin(n, w)
	for i := range w.buckets {
		b := &w.buckets[i]
		items := w.items[b.from:b.to]
		switch t.prune(n, items); {
		case !b.dirty && !b.due:
			b.to = b.from
		case !b.dirty && len(items) == 2 && items[0].State == hold.Waits && items[1].State == hold.Waits && (n.pass >= 0 || !t.Wanted):
			j.match(n.pass, b.from, b.from+1) // they can only be matched with each other
		default:
			j.enter(b)
		}
	}
	j.run()
	t.completeRoutes(n, w)
	for _, m := range j.matches {
		if members := j.members[m.from:m.to]; t.isRipe(n, m.pass, members) {
			t.freeze(n, m.pass, members)
		}
	}
	for _, b := range w.buckets {
		items := w.items[b.from:b.to]
		t.prune(n, items)
		for i := range items {
			if it := &items[i]; it.gone {
				continue
			} else if it.frozen != 0 {
				n.table.Keep(&it.Item, it.frozen)
			} else if !it.is(isFrozen) {
				t.pass(n, it, !b.shrunk && !n.swayed)
			}
		}
	}
}

// pass acts on the verdict on a row that stays in play.
func (t *task) pass(n *node, it *item, keepsTaken bool) {
	was, state := it.State&whereBits, it.where
	if was != it.where {
		t.withdraw(n, it)
	}
	if it.own != "" || it.amended != "" {
		state |= hasNote
	}
	if rankOf(it.own) == rankTaken {
		state |= hasTaken
	}
	switch {
	case it.rests:
		state = stays
	case it.where == stays:
		state = hold.Waits
	case was == it.where && it.is(hasTaken) && it.own == "" && keepsTaken:
		state = it.State // the counterpart has only frozen
	case was != it.where || (state|it.State)&hasNote != 0:
		e := it.entry
		if e.note = better(e.note, it.own); it.amended != "" {
			e.record = it.amended
		}
		t.put(t.sentTo(n, &e, it.where), e)
	}
	n.table.Keep(&it.Item, state)
}

func (t *task) freeze(n *node, pass int, members []int) {
	if t.Figures.Matches++; t.Wanted && t.matches != nil {
		t.emit(pass, members)
	}
	for _, i := range members {
		it := &t.work.items[i]
		t.withdraw(n, it)
		if t.settle(n, &it.entry, matched); n.swayed {
			it.frozen = wasMatched
		} else {
			t.remove(n, it)
		}
	}
}

// prune lets go of the frozen rows that are more than a window from every row in play. The others may be of
// one connected set with such a row, whose fate must not turn on which of the set fell due first.
func (t *task) prune(n *node, items []item) {
	if !n.swayed {
		return
	}
	times := t.judge.times[:0]
	for i := range items {
		if it := &items[i]; !it.gone && it.frozen == 0 && !it.is(isFrozen) {
			times = append(times, it.time)
		}
	}
	t.judge.times = times
	for i := 0; i < len(items) && len(times) < len(items); i++ {
		it := &items[i]
		if at := sort.Search(len(times), func(at int) bool { return times[at] >= it.time-t.window }); at == len(times) || times[at] > it.time+t.window {
			t.remove(n, it)
		}
	}
}

// settleLeft hears of rows that the node left, and that a later one is done with.
func (t *task) settleLeft(n *node) {
	w := &t.work
	for _, first := range t.piles.sort(n.settled) {
		w.load(n, n.settled[first].hash)
		for i := first; i >= 0; i = n.settled[i].next {
			if it := w.find(0, word(n.settled[i].body[idAt:])); it != nil && n.swayed {
				if it.frozen = isFrozen; n.settled[i].kind == matched {
					it.frozen = wasMatched
				}
			} else if it != nil {
				t.remove(n, it)
			}
		}
		if n.swayed {
			w.close(bucket{})
			t.prune(n, w.items)
			for i := range w.items {
				if it := &w.items[i]; it.frozen != 0 && !it.gone {
					n.table.Keep(&it.Item, it.frozen)
				}
			}
		}
		w.reset()
	}
}
