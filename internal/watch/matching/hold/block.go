package hold

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/klauspost/compress/s2"
)

const (
	placeBits  = 10
	blockItems = 1 << placeBits
	blockBytes = 64 << 10
	pieceBytes = 8 << 10 // what it costs to read one item back
)

// link is an item's part of the index.
type link struct {
	time       int64
	tag        uint32 // the low half of its hash
	from       uint32 // in the block's data
	next, prev ref
}

type block struct {
	links  []link
	states []byte
	data   []byte // each item after its length; nil once the block is shed
	live   int
	due    int64 // no item that waits is earlier

	number  uint64
	slot    ref
	pieces  []uint32 // where each stored piece of data starts
	fetched [][]byte // by piece
	stored  int      // bytes
	dirty   bool
	born    int64 // the round in which its items came, or 0 if they have outlived a block
}

func (b *block) size() int64 {
	return int64(cap(b.data) + cap(b.links)*int(unsafe.Sizeof(link{})) + cap(b.states) + int(unsafe.Sizeof(*b)))
}

func itemAt(data []byte) (item []byte, size int) {
	length, used := binary.Uvarint(data)
	return data[used : used+int(length)], used + int(length)
}

func (t *Table) pieceKey(b *block, piece uint32) []byte {
	t.key = binary.BigEndian.AppendUint32(t.keyOf(blockKeys, b.number), piece)
	return t.key
}

// dataOf returns nil only if the store has failed, and so the round.
func (t *Table) dataOf(b *block, i int) (item []byte) {
	from, p := b.links[i].from, t.pool
	if b.data != nil {
		item, _ = itemAt(b.data[from:])
		return item
	}
	piece, isFirst := slices.BinarySearch(b.pieces, from)
	if !isFirst {
		piece--
	}
	if b.fetched == nil || b.fetched[piece] == nil {
		if p.fetchedBytes > max(p.Memory/8, 1<<20) {
			p.dropFetched()
		}
		if b.fetched == nil {
			b.fetched, p.fetched = make([][]byte, len(b.pieces)), append(p.fetched, b)
		}
		if b.fetched[piece] = unpack(t.state.Get(t.pieceKey(b, b.pieces[piece]))); b.fetched[piece] == nil {
			return nil
		}
		p.fetchedBytes += int64(len(b.fetched[piece]))
	}
	item, _ = itemAt(b.fetched[piece][from-b.pieces[piece]:])
	return item
}

// unpack returns nil for a piece that the store failed to give. It checks the others' sums itself.
func unpack(piece []byte) []byte {
	data, _ := s2.Decode(nil, piece)
	return data
}

func (p *Pool) dropFetched() {
	for _, b := range p.fetched {
		b.fetched = nil
	}
	p.fetched, p.fetchedBytes = nil, 0
}

// itemsLike returns how many items to make room for in a block, by the size of one.
func itemsLike(size int) int { return min(blockBytes/size+blockItems/32, blockItems) }

func (t *Table) newBlock(number uint64, size, items int) *block {
	b, p := &block{links: make([]link, 0, items), states: make([]byte, 0, items), number: number, due: math.MaxInt64}, t.pool
	if p.made++; len(p.spare) > 0 && size <= blockBytes {
		last := len(p.spare) - 1
		b.data, p.spare[last], p.spare = p.spare[last], nil, p.spare[:last]
	} else {
		b.data = make([]byte, 0, max(size, blockBytes))
	}
	if n := len(t.vacant); n > 0 {
		b.slot, t.vacant = t.vacant[n-1], t.vacant[:n-1]
	} else {
		b.slot, t.slots = ref(len(t.slots)), append(t.slots, nil)
	}
	t.slots[b.slot], t.blocks, t.bytes = b, append(t.blocks, b), t.bytes+b.size()
	return b
}

func (p *Pool) giveBack(b *block) {
	if cap(b.data) == blockBytes {
		p.spare = append(p.spare, b.data[:0])
	}
	b.data = nil
}

// shed lets go of the data of a block that is written. Nothing more is added to it.
func (t *Table) shed(b *block) {
	if b.data != nil {
		t.bytes -= b.size()
		t.pool.giveBack(b)
		b.links = slices.Clone(b.links)
		t.bytes += b.size()
	}
}

// empty hands on a block's items, and frees it. It must be out of t.blocks.
func (t *Table) empty(b *block, take func(data []byte, state uint8)) {
	for i := 0; b.live > 0; i++ {
		if state := b.states[i]; state != 0 {
			t.unlink(b, i)
			if data := t.dataOf(b, i); data != nil {
				take(data, state&^alive)
			}
		}
	}
	for _, piece := range b.pieces {
		t.state.Delete(t.pieceKey(b, piece))
	}
	if b.stored > 0 {
		t.state.Delete(t.pieceKey(b, statesPiece))
	}
	t.slots[b.slot], t.vacant, t.bytes = nil, append(t.vacant, b.slot), t.bytes-b.size()
	t.pool.giveBack(b)
}

func (t *Table) write() {
	for _, b := range t.blocks {
		if !b.dirty {
			continue
		}
		piece := func(to int) {
			t.pool.packed = s2.Encode(t.pool.packed[:cap(t.pool.packed)], b.data[b.stored:to]) //nolint:staticcheck // its successor refuses over 8 MiB, which one row may be
			t.state.Set(t.pieceKey(b, uint32(b.stored)), t.pool.packed)
			b.pieces, b.stored = append(b.pieces, uint32(b.stored)), to
		}
		if b.stored < len(b.data) {
			for i := range b.links {
				if from := int(b.links[i].from); from >= b.stored+pieceBytes {
					piece(from)
				}
			}
			piece(len(b.data))
		}
		t.state.Set(t.pieceKey(b, statesPiece), b.states)
		b.dirty = false
	}
}
