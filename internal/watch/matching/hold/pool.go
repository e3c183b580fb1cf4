package hold

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/watch/job"
)

// A table's keys, after its prefix.
const (
	blockKeys = 'b' // a block's number, and where a piece of its data starts, or statesPiece
	coldKeys  = 'c' // a hash and a serial number
	dueKeys   = 'd' // a time, a hash and a serial number
	countKey  = 'n'

	statesPiece = math.MaxUint32
)

const fewestHeads = 64

// Pool is tables that share some memory.
type Pool struct {
	State  job.State
	Memory int64

	tables []*Table
	spare  []*block
}

// Open returns the table whose keys have a prefix.
func (p *Pool) Open(prefix []byte) *Table {
	t := &Table{pool: p, state: p.State, prefix: prefix, slots: []*block{nil}, heads: make([]ref, fewestHeads)}
	p.tables = append(p.tables, t)
	t.openCold()
	var data []byte
	var chunks []uint32
	t.scan(blockKeys, func(key, value []byte) bool {
		if piece := binary.BigEndian.Uint32(key[8:]); piece != statesPiece {
			data, chunks = append(data, value...), append(chunks, piece)
			return true
		}
		b := t.newBlock(binary.BigEndian.Uint64(key), len(data))
		b.data, b.chunks, b.stored = append(b.data, data...), append(b.chunks, chunks...), len(data)
		at := 0
		for _, state := range value {
			length, used := binary.Uvarint(b.data[at:])
			t.enter(b, at+used, at+used+int(length), state)
			at += used + int(length)
		}
		data, chunks, t.serial = data[:0], chunks[:0], max(t.serial, b.number)
		return true
	})
	return t
}

func (t *Table) keyOf(kind byte, words ...uint64) []byte {
	t.key = append(append(t.key[:0], t.prefix...), kind)
	for _, w := range words {
		t.key = binary.BigEndian.AppendUint64(t.key, w)
	}
	return t.key
}

// scan gives each key without the table's prefix and its kind.
func (t *Table) scan(kind byte, visit func(key, value []byte) bool, words ...uint64) {
	low := t.keyOf(kind, words...)
	t.state.Scan(low, job.After(bytes.Clone(low)), func(key, value []byte) bool { return visit(key[len(t.prefix)+1:], value) })
}

func (t *Table) pieceKey(b *block, piece uint32) []byte {
	t.key = binary.BigEndian.AppendUint32(t.keyOf(blockKeys, b.number), piece)
	return t.key
}

func (b *block) size() int64 { return int64(cap(b.data) + blockItems*(linkBytes+1)) }

func (t *Table) newBlock(number uint64, room int) (b *block) {
	if spare := t.pool.spare; len(spare) > 0 && room <= blockBytes {
		b, t.pool.spare = spare[len(spare)-1], spare[:len(spare)-1]
	} else {
		b = &block{data: make([]byte, 0, max(room, blockBytes)), states: make([]byte, 0, blockItems)}
	}
	b.number, b.due = number, math.MaxInt64
	if n := len(t.vacant); n > 0 {
		b.slot, t.vacant = t.vacant[n-1], t.vacant[:n-1]
	} else {
		b.slot, t.slots = ref(len(t.slots)), append(t.slots, nil)
	}
	t.slots[b.slot], t.blocks, t.bytes = b, append(t.blocks, b), t.bytes+b.size()
	return b
}

// empty hands on a block's items, and frees it. It must be out of t.blocks.
func (t *Table) empty(b *block, take func(data []byte, state uint8)) {
	for i := 0; b.live > 0; i++ {
		if state := b.states[i]; state != 0 {
			t.unlink(b, i)
			take(b.data[b.links[i].from:b.links[i].to], state&^alive)
		}
	}
	for _, piece := range b.chunks {
		t.state.Delete(t.pieceKey(b, piece))
	}
	if b.stored > 0 {
		t.state.Delete(t.pieceKey(b, statesPiece))
	}
	t.slots[b.slot], t.vacant, t.bytes = nil, append(t.vacant, b.slot), t.bytes-b.size()
	if cap(b.data) == blockBytes {
		b.data, b.states, b.chunks, b.stored = b.data[:0], b.states[:0], b.chunks[:0], 0
		t.pool.spare = append(t.pool.spare, b)
	}
}

// compact frees the blocks in which a few rows have outlived the rest.
func (t *Table) compact() {
	var sparse []*block
	t.blocks = slices.DeleteFunc(t.blocks, func(b *block) bool {
		if 8*b.live > len(b.states) {
			return false
		}
		sparse = append(sparse, b)
		return true
	})
	// Adding may index the blocks anew, which must not find these half gone.
	var survivors []Item
	for _, b := range sparse {
		t.empty(b, func(data []byte, state uint8) {
			survivors = append(survivors, Item{Data: bytes.Clone(data), State: state})
		})
	}
	for _, item := range survivors {
		t.Add(item.Data, item.State)
	}
	if len(t.heads) > max(fewestHeads, 32*t.hot) {
		t.reindex(len(t.heads) / 2)
	}
}

func (t *Table) size() int64 { return t.bytes + 4*int64(len(t.heads)) }

// Flush writes what the round has changed, and brings the tables within the memory.
func (p *Pool) Flush() {
	room := p.Memory - p.Memory/sieveShare
	for _, t := range p.tables {
		t.compact()
		room -= t.size()
	}
	for room < 0 {
		t := slices.MaxFunc(p.tables, func(a, b *Table) int { return cmp.Compare(a.bytes, b.bytes) })
		if len(t.blocks) == 0 {
			break
		}
		b := t.blocks[0]
		t.blocks, room = slices.Delete(t.blocks, 0, 1), room+b.size()
		t.empty(b, t.addCold)
	}
	if keep := max(room, 0) / (2 * blockBytes); int64(len(p.spare)) > keep {
		p.spare = slices.Delete(p.spare, int(keep), len(p.spare))
	}
	for _, t := range p.tables {
		t.write()
	}
}

func (t *Table) write() {
	for _, b := range t.blocks {
		if b.stored < len(b.data) {
			t.state.Set(t.pieceKey(b, uint32(b.stored)), b.data[b.stored:])
			b.chunks, b.stored = append(b.chunks, uint32(b.stored)), len(b.data)
		}
		if b.dirty {
			t.state.Set(t.pieceKey(b, statesPiece), b.states)
			b.dirty = false
		}
	}
	t.writeCount()
}
