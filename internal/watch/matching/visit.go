package matching

import (
	"encoding/binary"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/watch/matching/hold"
	"github.com/tieout/tieout/internal/wire"
)

// How many rows may fall due at one node in a round. Each at the end may be a finding.
const (
	mostDue      = 1 << 17
	mostDueAtEnd = 1 << 14
)

// mostWithOneKey bounds the rows that are compared for one key of breaks. More mean that the key says little, and they are kept apart.
const mostWithOneKey = 128

// visit applies a node's letters, and has the buckets that they touch decided, along with those that are due.
func (t *task) visit(n *node, decide func(*node, *work)) {
	most := mostDue
	if n.kind == endNode {
		most = mostDueAtEnd
	}
	most, n.overdue = most+n.overdue, 0
	remind := func(hash uint64) { n.letters = append(n.letters, letter{hash: hash, kind: due}) }
	if t.horizon != hold.Never && !n.table.Due(t.horizon, most, remind) {
		t.turn.Broadcast(t.envelope(lagging, n.number))
	}
	w := &t.work
	t.open(n, n.letters, true, decide)
	t.open(n, w.crowd, false, decide)
	n.letters, w.crowd = emptied(n.letters), emptied(w.crowd)
}

func (t *task) open(n *node, letters []letter, mayCrowd bool, decide func(*node, *work)) {
	if len(letters) == 0 {
		return
	}
	w := &t.work
	firsts := t.piles.sort(letters)
	for at, first := range firsts {
		n.expect(at, len(firsts), func(i int) uint64 { return letters[firsts[i]].hash })
		b := bucket{from: w.load(n, letters[first].hash)}
		// A row that moves is retracted by one partition and put by another, in no order.
		for _, kind := range [...]uint8{retracted, put} {
			for i := first; i >= 0; i = letters[i].next {
				if l := &letters[i]; l.kind == kind {
					t.follow(n, &b, l, mayCrowd && n.kind == keyNode)
				} else if l.kind == due {
					b.due = true
				}
			}
		}
		if w.close(b); len(w.items) >= batchRows {
			decide(n, w)
			w.reset()
		}
	}
	decide(n, w)
	w.reset()
}

func (t *task) follow(n *node, b *bucket, l *letter, mayCrowd bool) {
	w, id := &t.work, word(l.body[idAt:])
	switch it := w.find(b.from, id); {
	case it != nil && l.kind == put && !it.is(isFrozen) && string(it.Data) == l.body:
		return
	case it != nil:
		t.withdraw(n, it)
		t.remove(n, it)
		b.dirty, b.shrunk = true, true
	case mayCrowd && l.kind == put && len(w.items)-b.from >= mostWithOneKey:
		t.Crowded = true
		apart := spread(l.hash + id)
		body := t.mail.Alloc(len(l.body))
		copy(body, l.body)
		binary.LittleEndian.PutUint64(body, apart)
		w.crowd = append(w.crowd, letter{hash: apart, body: column.String(body), kind: put})
		return
	case mayCrowd && t.Crowded:
		w.crowd = append(w.crowd, letter{hash: spread(l.hash + id), body: l.body, kind: retracted})
	}
	if l.kind == put {
		w.add(hold.Item{Data: wire.Bytes(l.body)})
		b.dirty = true
	}
}

// sentTo returns the hop for one of the places to which a node sends rows.
func (t *task) sentTo(n *node, e *entry, where uint8) hop {
	switch where {
	case left:
		return t.firstHop(e, n)
	case disagreed:
		return t.onward(e, t.firstKey)
	}
	return hop{t.end.number, e.id}
}

// withdraw takes back what a node has made of a row.
func (t *task) withdraw(n *node, it *item) {
	switch where := it.State & whereBits; {
	case it.is(isOpen) && rankOf(it.note) == rankFailed:
		t.doubtFinding(t.quarantineOf(&it.entry))
	case it.is(isOpen):
		t.Figures.Unmatched--
		t.doubtBreak(&it.entry)
	case n.kind == endNode && it.is(stands):
		t.doubtBreak(&it.entry)
	case where == stays:
	case n.kind == mergeNode:
		t.tell(retracted, t.onward(&it.entry, n.number+1), &it.entry)
	default:
		t.tell(retracted, t.sentTo(n, &it.entry, where), &it.entry)
	}
}
