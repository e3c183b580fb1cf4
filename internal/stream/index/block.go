package index

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

const (
	// format covers blocks, the tables that hold them, and the checksum itself.
	format = 1
	// A block is a hash of the rest, the format, a head of five numbers, the time of its making, and entries.
	headBytes = 8 + 1 + 5*8 + 8
	// blockBytes is well under the size of message that Kafka takes by default.
	blockBytes = 128 << 10
	// newSource is set in an entry's first byte, beside its operation, if a source's name follows.
	newSource = 0x80
)

var errDamaged = errors.New("a block of the checksum index is damaged")

func laterFormat(found int) error {
	return &fault.Error{Problem: fmt.Sprintf("the checksum index has format %d, and this release knows up to %d", found, format), Mend: "upgrade Tieout"}
}

// entry is one change. Its key is the namespace or a null, and then the key's values as JSON spells them.
type entry struct {
	source    string
	time, seq int64
	op        change.Op
	key       change.Row
	sum       Sum
	// published is by the capture's clock, and no later than the time from which the bus counts its retention.
	published int64
}

// head sums up some entries of one slice.
type head struct {
	slice       int64 // its start
	first, last int64 // the least and the greatest time
	count       int64
	sum         Sum
}

func (h *head) add(more head) {
	if h.count == 0 {
		*h = more
		return
	}
	h.first, h.last, h.count, h.sum = min(h.first, more.first), max(h.last, more.last), h.count+more.count, h.sum+more.sum
}

// builder makes blocks. Each entry is told as its difference from the one before.
type builder struct {
	head
	body      []byte
	source    []byte
	time, seq int64
}

func (b *builder) full() bool { return len(b.body) >= blockBytes }

func (b *builder) add(slice int64, e *entry) {
	body := append(b.body, byte(e.op))
	if string(b.source) != e.source {
		body[len(body)-1] |= newSource
		body, b.source = change.Append(body, e.source), append(b.source[:0], e.source...)
	}
	body = binary.AppendVarint(binary.AppendVarint(body, e.time-b.time), e.seq-b.seq)
	b.body = binary.LittleEndian.AppendUint64(change.Append(body, e.key), uint64(e.sum))
	b.time, b.seq = e.time, e.seq
	b.head.add(head{slice, e.time, e.time, 1, e.sum})
}

// seal returns the block in bytes of its own, and starts another.
func (b *builder) seal(published int64) []byte {
	block := append(make([]byte, 8, headBytes+len(b.body)), format)
	for _, n := range [...]int64{b.slice, b.first, b.last, b.count, int64(b.sum), published} {
		block = binary.LittleEndian.AppendUint64(block, uint64(n))
	}
	block = append(block, b.body...)
	binary.LittleEndian.PutUint64(block, xxh3.Hash(block[8:]))
	*b = builder{body: b.body[:0], source: b.source[:0]}
	return block
}

func headOf(block []byte) (head, error) {
	switch {
	case len(block) < headBytes || binary.LittleEndian.Uint64(block) != xxh3.Hash(block[8:]):
		return head{}, errDamaged
	case block[8] != format:
		return head{}, laterFormat(int(block[8]))
	}
	number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(block[9+8*i:])) }
	return head{number(0), number(1), number(2), number(3), Sum(number(4))}, nil
}

// visitor has an entry only during the call.
type visitor func(*entry) error

// eachEntry visits the entries of a block, which it trusts once its hash is right.
func eachEntry(block []byte, visit visitor) error {
	if _, err := headOf(block); err != nil {
		return err
	}
	e := entry{published: int64(binary.LittleEndian.Uint64(block[headBytes-8:]))}
	var cell change.Cell
	for rest := change.Row(block[headBytes:]); len(rest) > 0; {
		first := rest[0]
		if e.op, rest = change.Op(first&^newSource), rest[1:]; first&newSource != 0 {
			cell, rest = rest.Next()
			e.source = column.String(cell)
		}
		later, n := binary.Varint(rest)
		further, m := binary.Varint(rest[n:])
		cell, rest = rest[n+m:].Next()
		e.time, e.seq, e.key = e.time+later, e.seq+further, change.Row(cell)
		e.sum, rest = Sum(binary.LittleEndian.Uint64(rest)), rest[8:]
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}

// floor returns the start of the slice of some width that holds a time.
func floor(time, width int64) int64 { return time - (time%width+width)%width }
