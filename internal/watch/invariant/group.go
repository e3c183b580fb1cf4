package invariant

import (
	"slices"

	"github.com/tieout/tieout/internal/wire"
)

// mostShown is how many of a set's latest changes a group keeps as evidence.
const mostShown = 8

// group is the members of all sets that have one key. Times are 0 for none.
type group struct {
	key string
	// tallies are by measure, and evidence by set.
	tallies  []tally
	evidence [][]string
	// verdict is that of a lone group's member.
	verdict string

	// last is the time of its latest entry, and changed that of the latest change that it still counts.
	last, changed int64
	// unjudged says that more entries may come with the time last.
	unjudged bool
	// since is when it began to fail, and failed has a bit for each check that does.
	since, failed int64
	// told is its violation as the latest notice gave it, and shown as it has been published. They are zero if it has none.
	told, shown telling
	// stale is the time of the first transaction since it was told.
	stale int64
	// The notices that are stored are numbered from firstNotice up to endNotice. The first has these times.
	firstNotice, endNotice int64
	noticeAt, noticeSpoils int64
	// due and doubt are its times in the agendas.
	due, doubt int64

	// The rest last for one round.
	isStored bool
	entries  []*entry
	notices  []notice
}

// telling is a violation as it was described at one time. Detail is a hash.
type telling struct{ Since, Failed, Detail, At int64 }

func (g *group) isViolated() bool { return g.told.Since != 0 }

func (g *group) numbers() [19]*int64 {
	return [...]*int64{
		&g.last, &g.changed, &g.since, &g.failed, &g.stale,
		&g.told.Since, &g.told.Failed, &g.told.Detail, &g.told.At, &g.shown.Since, &g.shown.Failed, &g.shown.Detail, &g.shown.At,
		&g.firstNotice, &g.endNotice, &g.noticeAt, &g.noticeSpoils, &g.due, &g.doubt,
	}
}

func (g *group) isLone() bool { return g.key[0] == loneGroup }

func (g *group) isEmpty() bool {
	return !slices.ContainsFunc(g.tallies[:len(g.evidence)], func(t tally) bool { return t.n != 0 })
}

func (k *task) groupKey(key string) []byte {
	k.key = append(append(k.key[:0], groupSpace), key...)
	return k.key
}

// under returns the start of the keys that belong to a group in some space.
func under(dst []byte, space byte, g *group) []byte {
	return wire.AppendText(append(dst, space), g.key)
}

func (k *task) load(key string) *group {
	g := &group{key: key, tallies: make([]tally, len(k.measures)), evidence: make([][]string, len(k.sets))}
	stored := k.State.Get(k.groupKey(key))
	if g.isStored = stored != nil; !g.isStored {
		return g
	}
	r := reader(stored)
	for _, n := range g.numbers() {
		*n = r.Int()
	}
	g.unjudged, g.verdict = r.Bool(), r.Text()
	for i := range g.tallies {
		g.tallies[i].read(r, k.measures[i].aggregate)
	}
	for i := range g.evidence {
		g.evidence[i] = make([]string, r.Int())
		for n := range g.evidence[i] {
			g.evidence[i][n] = r.Text()
		}
	}
	return g
}

// save stores a group, or forgets one that has nothing left.
func (k *task) save(g *group) {
	due, doubt := k.timesOf(g)
	gone := g.since == 0 && g.firstNotice == g.endNotice && g.isEmpty()
	if gone {
		due, doubt = 0, 0
	}
	k.due.move(g.key, g.due, due)
	k.doubts.move(g.key, g.doubt, doubt)
	if g.due, g.doubt = due, doubt; gone {
		if g.isStored {
			k.State.Delete(k.groupKey(g.key))
		}
		return
	}
	b := k.value[:0]
	for _, n := range g.numbers() {
		b = wire.AppendInt(b, *n)
	}
	b = wire.AppendText(wire.AppendBool(b, g.unjudged), g.verdict)
	for i := range g.tallies {
		b = g.tallies[i].append(b, k.measures[i].aggregate)
	}
	for _, changes := range g.evidence {
		b = wire.AppendInt(b, len(changes))
		for _, c := range changes {
			b = wire.AppendText(b, c)
		}
	}
	k.value = b
	k.State.Set(k.groupKey(g.key), b)
}

// apply adds a member to a group, or takes one away.
func (k *task) apply(g *group, e *entry) {
	s, sign := k.sets[e.set], int64(1)
	if e.kind == leaves {
		sign = -1
	}
	g.tallies[s.index].n += sign
	if s.feed.changes {
		g.changed = g.last
	}
	if shown := g.evidence[s.index]; e.evidence != "" && (len(shown) == 0 || shown[len(shown)-1] != e.evidence) {
		if len(shown) == mostShown {
			shown = slices.Delete(shown, 0, 1)
		}
		g.evidence[s.index] = append(shown, e.evidence)
	}
	if sign < 0 && g.isEmpty() { // as if it had been forgotten, which it is if the round ends here
		clear(g.evidence)
	}
	if g.isLone() {
		g.verdict = e.values
		return
	}
	values := wire.Reader(e.values)
	for _, slot := range s.measures {
		k.count(g, slot, &values, sign)
	}
}

// forgetChanges leaves a group only its rows.
func (k *task) forgetChanges(g *group) {
	for slot, m := range k.measures {
		if m.set.feed.changes {
			if m.aggregate == distinct && g.tallies[slot].n > 0 {
				k.emptyBag(g, slot)
			}
			g.tallies[slot], g.evidence[m.set.index] = tally{}, nil
		}
	}
	if g.changed = 0; g.isEmpty() {
		clear(g.evidence)
	}
}
