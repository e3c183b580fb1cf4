package matching

import (
	"encoding/binary"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// The kinds of message. Each is followed by a node's number, and then by a letter.
const (
	changed   = iota // a change, for the source
	truncated        // the same, for every partition
	put              // an entry, which takes the place of any of its id under its hash
	retracted        // the head of an entry, which is to go
	matched          // the head of an entry that is frozen
	dropped          // the head of one that is out of play, and no break
	lagging          // the sender has left some rows that are due
	curbed           // the time beyond which the sender cannot have rows fall due in this round
	due              // never sent: a node's own reminder of a key
)

const envelopeBytes = 3

// letter is a message for a node.
type letter struct {
	hash uint64
	body string
	kind uint8
	next int32 // with the same hash, once they are sorted into piles
}

func (t *task) envelope(kind uint8, node int) []byte {
	return binary.LittleEndian.AppendUint16(append(t.message[:0], kind), uint16(node))
}

// send takes a message that envelope began. Stored state depends on who owns a hash.
func (t *task) send(message []byte) {
	t.message = message
	if to := int(binary.LittleEndian.Uint64(message[envelopeBytes:]) >> 32 * uint64(t.Count) >> 32); to != t.Index {
		t.turn.Send(to, message)
	} else {
		t.receive(t.mail.Keep(message))
	}
}

// reuseParcels lets go only of room that some unusual round has left.
func (t *task) reuseParcels() {
	for to, last := range t.parcels[t.turn.Step] {
		if cap(last) <= max(4*len(last), int(t.Memory)/32/t.Count) {
			t.turn.Out[to] = last[:0]
		}
	}
}

func (t *task) receive(message string) {
	kind, body := message[0], message[envelopeBytes:]
	switch n := t.nodes[int(message[1])|int(message[2])<<8]; kind {
	case lagging:
		t.lags = true
	case curbed:
		t.horizon, t.isCurbed = min(t.horizon, int64(word(body))), true
	case truncated:
		t.truncates = append(t.truncates, body)
	case matched, dropped:
		n.settled = append(n.settled, letter{hash: word(body), body: body, kind: kind})
	default:
		n.letters = append(n.letters, letter{hash: word(body), body: body, kind: kind})
	}
}

func (t *task) put(to hop, e entry) {
	e.hash = to.hash
	t.send(e.append(t.envelope(put, to.node)))
}

func (t *task) tell(kind uint8, to hop, e *entry) {
	t.send(binary.LittleEndian.AppendUint64(hold.Head(t.envelope(kind, to.node), to.hash, e.time), e.id))
}

// onward returns the first hop of a row's route from some node on.
func (t *task) onward(e *entry, node int) hop {
	if _, rest := e.route.cut(node); rest != "" {
		return rest.first()
	}
	return hop{t.end.number, e.id}
}

// settle tells the nodes that a row has been through that it is done with. A merge passes that on for all its rows.
func (t *task) settle(from *node, e *entry, fate uint8) {
	behind, _ := e.route.cut(min(from.number, t.firstKey))
	last := hop{t.source.number, e.id}
	for ; behind != ""; behind = behind[hopBytes:] {
		if h := behind.first(); h.node < t.firstPass {
			last = h
		} else {
			t.tell(fate, h, e)
		}
	}
	t.tell(fate, last, e)
}

// expect is called for each of some letters in turn, before the items of its hash are loaded.
func (n *node) expect(at, of int, hash func(int) uint64) {
	if at%hold.Expected != 0 {
		return
	}
	var room [hold.Expected]uint64
	hashes := room[:min(of-at, len(room))]
	for i := range hashes {
		hashes[i] = hash(at + i)
	}
	n.table.Expect(hashes)
}

// piles sorts letters by hash, and keeps their order within each.
type piles struct {
	slots  []int32
	firsts []int32
}

// sort returns each pile's first letter. The last of a pile has a next of -1.
func (p *piles) sort(letters []letter) []int32 {
	size := 16
	for size < 2*len(letters) {
		size *= 2
	}
	p.slots, p.firsts = column.Sized(p.slots, size), p.firsts[:0]
	clear(p.slots)
	for i := range letters {
		l := &letters[i]
		at := l.hash & uint64(size-1)
		for p.slots[at] != 0 && letters[p.slots[at]-1].hash != l.hash {
			at = (at + 1) & uint64(size-1)
		}
		if last := p.slots[at]; last == 0 {
			p.firsts = append(p.firsts, int32(i))
		} else {
			letters[last-1].next = int32(i)
		}
		l.next, p.slots[at] = -1, int32(i+1)
	}
	return p.firsts
}
