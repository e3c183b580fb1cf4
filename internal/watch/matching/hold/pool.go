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
	spare  [][]byte // for the data of blocks
	made   int      // blocks, in this round
	round  int64    // since it was opened
	packed []byte

	fetched      []*block // that have some pieces in memory for the round
	fetchedBytes int64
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
			data, chunks = append(data, unpack(value)...), append(chunks, piece)
			return true
		}
		b := t.newBlock(binary.BigEndian.Uint64(key), len(data), max(len(value), itemsLike(len(data)/len(value))))
		t.young, b.data, b.pieces, b.stored = b, append(b.data, data...), slices.Clone(chunks), len(data)
		at := 0
		for _, state := range value {
			item, size := itemAt(b.data[at:])
			t.enter(b, at, item, state)
			at += size
		}
		if p.size() > p.Memory {
			t.shed(b)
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

// compact frees the blocks in which some rows have outlived the rest. It gives longer to one that is still emptying.
func (t *Table) compact() {
	var sparse []*block
	t.blocks = slices.DeleteFunc(t.blocks, func(b *block) bool {
		if 2*b.live > len(b.states) || b.dirty && 8*b.live > len(b.states) {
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
		t.addTo(&t.old, item.Data, item.State)
	}
	if len(t.heads) > max(fewestHeads, 8*t.hot) {
		t.reindex(len(t.heads) / 2)
	}
}

func (t *Table) size() int64 { return t.bytes + 4*int64(len(t.heads)) }

func (p *Pool) size() (bytes int64) {
	for _, t := range p.tables {
		if bytes += t.size(); t.count > 0 {
			bytes += p.sieveBytes()
		}
	}
	return bytes
}

func (p *Pool) sieveBytes() int64 { return p.Memory / 4 / int64(len(p.tables)) }

// shed lets go of data until the tables fit. The oldest rows go first: most are breaks, which may never be wanted again.
func (p *Pool) shed() {
	if p.size() <= p.Memory {
		return
	}
	type owned struct {
		*block
		by *Table
	}
	var all []owned
	for _, t := range p.tables {
		for _, b := range t.blocks {
			if b.data != nil && b != t.young && b != t.old {
				all = append(all, owned{b, t})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b owned) int { return cmp.Compare(a.born, b.born) })
	for i := 0; i < len(all) && p.size() > p.Memory; i++ {
		all[i].by.shed(all[i].block)
	}
}

// Flush writes what the round has changed, and brings the tables within the memory.
func (p *Pool) Flush() {
	for _, t := range p.tables {
		t.compact()
		t.write()
	}
	p.shed()
	for p.size() > p.Memory {
		t := slices.MaxFunc(p.tables, func(a, b *Table) int { return cmp.Compare(a.bytes, b.bytes) })
		if len(t.blocks) == 0 {
			break
		}
		b := t.blocks[0]
		t.blocks = slices.Delete(t.blocks, 0, 1)
		t.empty(b, t.addCold)
	}
	for _, t := range p.tables {
		t.writeCount()
	}
	p.dropFetched()
	if keep := min(p.made+p.made/4, int(p.Memory/8/blockBytes)); len(p.spare) > keep {
		p.spare = slices.Delete(p.spare, keep, len(p.spare))
	}
	p.made, p.round = 0, p.round+1
}
