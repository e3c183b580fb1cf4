// Package hold keeps a live plan's rows durable at less than the cost of a key for each.
//
// A Table's entries are appended to blocks, which are in memory and in the store, and are found through an
// index that is only in memory. A round writes the bytes that it appended, compressed, and a byte for each entry of the
// blocks that it touched. When memory is short, the oldest blocks keep only their part of the index, and are read
// back in pieces. When even the index is too much, the oldest entries go cold: each then has a key of its own.
package hold

import (
	"encoding/binary"
	"math"

	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// Item is an entry. Its Data starts with a hash and a time, as Head writes them, and lasts until Flush.
type Item struct {
	Data []byte
	// State is Waits, and the low six bits are the caller's.
	State uint8

	at     ref
	serial uint64 // of a cold one
}

// Waits asks that Due name the item once its time has come.
const Waits = 0x80

const alive = 0x40

// Head starts an item's data.
func Head(dst []byte, hash uint64, time int64) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, hash), uint64(time))
}

func hashOf(data []byte) uint64 { return binary.LittleEndian.Uint64(data) }
func timeOf(data []byte) int64  { return int64(binary.LittleEndian.Uint64(data[8:])) }

// ref is a block's slot, which is never 0, and a place in the block.
type ref uint32

// Table is items by hash. Several may share one.
type Table struct {
	pool   *Pool
	state  job.State
	prefix []byte
	key    []byte

	slots  []*block
	vacant []ref
	blocks []*block // the oldest first
	// Items come into young. Those that outlive their block move to old, so that they do not keep the blocks of others alive.
	young, old *block
	heads      []ref
	hot        int
	bytes      int64 // of its blocks
	cold
}

func (t *Table) find(at ref) (*block, int) { return t.slots[at>>placeBits], int(at % blockItems) }

func (t *Table) linkAt(at ref) *link { return &t.slots[at>>placeBits].links[at%blockItems] }

func (t *Table) head(tag uint32) *ref { return &t.heads[tag&uint32(len(t.heads)-1)] }

// Expect brings into the processor's cache what loading some hashes will read, so that their misses overlap.
func (t *Table) Expect(hashes []uint64) {
	var firsts [Expected]ref
	for i, hash := range hashes {
		firsts[i] = *t.head(uint32(hash))
	}
	for i, at := range firsts[:len(hashes)] {
		if at != 0 && t.linkAt(at).tag != uint32(hashes[i]) {
			firsts[i] = t.linkAt(at).next
		}
	}
	for i, at := range firsts[:len(hashes)] {
		if at == 0 {
			continue
		}
		if b, place := t.find(at); b.data != nil && b.links[place].tag == uint32(hashes[i]) {
			from := int(b.links[place].from)
			wire.Prefetch(b.data[from:min(from+128, len(b.data))])
		}
	}
}

// Expected is the most hashes that Expect takes.
const Expected = 32

// Load appends the items that have a hash.
func (t *Table) Load(dst []Item, hash uint64) []Item {
	for at := *t.head(uint32(hash)); at != 0; {
		b, i := t.find(at)
		l := &b.links[i]
		if l.tag == uint32(hash) {
			if data := t.dataOf(b, i); data != nil && hashOf(data) == hash {
				dst = append(dst, Item{Data: data, State: b.states[i] &^ alive, at: at})
			}
		}
		at = l.next
	}
	if t.count > 0 {
		dst = t.loadCold(dst, hash)
	}
	return dst
}

// Add copies an item in.
func (t *Table) Add(data []byte, state uint8) { t.addTo(&t.young, data, state) }

func (t *Table) addTo(open **block, data []byte, state uint8) {
	b := *open
	if size := len(data) + binary.MaxVarintLen32; b == nil || len(b.states) == cap(b.states) || len(b.data)+size > cap(b.data) {
		t.serial++
		b = t.newBlock(t.serial, size, itemsLike(len(data)))
		if *open = b; open == &t.young {
			b.born = t.pool.round
		}
	}
	from := len(b.data)
	b.data, b.dirty = append(binary.AppendUvarint(b.data, uint64(len(data))), data...), true
	t.enter(b, from, data, state|alive)
}

func (t *Table) enter(b *block, from int, data []byte, state uint8) {
	i := len(b.states)
	b.links = b.links[:i+1]
	l := &b.links[i]
	l.tag, l.time, l.from = uint32(hashOf(data)), timeOf(data), uint32(from)
	if b.states = append(b.states, state); state == 0 {
		return
	}
	if state&Waits != 0 {
		b.due = min(b.due, l.time)
	}
	b.live++
	if t.hot++; t.hot > len(t.heads) {
		t.reindex(2 * len(t.heads))
	} else {
		t.chain(l, b.slot<<placeBits|ref(i))
	}
}

func (t *Table) chain(l *link, at ref) {
	head := t.head(l.tag)
	if l.next, l.prev, *head = *head, 0, at; l.next != 0 {
		t.linkAt(l.next).prev = at
	}
}

func (t *Table) reindex(size int) {
	t.heads = make([]ref, size)
	for _, b := range t.blocks {
		for i, state := range b.states {
			if state != 0 {
				t.chain(&b.links[i], b.slot<<placeBits|ref(i))
			}
		}
	}
}

// Remove takes out an item, if it is stored.
func (t *Table) Remove(item *Item) {
	if item.serial != 0 {
		t.removeCold(item)
	} else if item.at != 0 {
		t.unlink(t.find(item.at))
	}
	item.at, item.serial = 0, 0
}

func (t *Table) unlink(b *block, i int) {
	l := &b.links[i]
	if l.prev != 0 {
		t.linkAt(l.prev).next = l.next
	} else {
		*t.head(l.tag) = l.next
	}
	if l.next != 0 {
		t.linkAt(l.next).prev = l.prev
	}
	b.states[i], b.dirty = 0, true
	b.live--
	t.hot--
}

// Keep gives an item a state, and adds it if it is not stored. It is for once in each loading.
func (t *Table) Keep(item *Item, state uint8) {
	switch {
	case item.at == 0 && item.serial == 0:
		t.Add(item.Data, state)
	case item.State == state:
	case item.serial != 0:
		t.removeCold(item)
		t.Add(item.Data, state)
	default:
		b, i := t.find(item.at)
		if b.states[i], b.dirty = state|alive, true; state&Waits != 0 {
			b.due = min(b.due, b.links[i].time)
		}
	}
}

// Due visits the hashes of up to so many items that wait for a time no later than the given one. It reports whether that was all.
func (t *Table) Due(time int64, most int, visit func(hash uint64)) bool {
	for _, b := range t.blocks {
		if b.due > time {
			continue
		}
		due := int64(math.MaxInt64)
		for i, state := range b.states {
			if state&Waits == 0 {
				continue
			}
			l := &b.links[i]
			if due = min(due, l.time); l.time > time {
				continue
			}
			if most--; most < 0 {
				return false
			}
			if data := t.dataOf(b, i); data != nil {
				visit(hashOf(data))
			}
		}
		b.due = due
	}
	return t.count == 0 || t.dueCold(time, most, visit)
}
