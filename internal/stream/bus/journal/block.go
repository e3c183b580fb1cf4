package journal

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/minio/minlz"
	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/bus"
)

const (
	// blockBytes is the size at which a block is closed, before compression.
	blockBytes = 1 << 20
	// recordBytes is about what a record costs a reader besides its value.
	recordBytes = 96
	// headBytes holds a checksum of the rest, and the number of records.
	headBytes = 8 + 4
)

var errDamaged = errors.New("its bytes are not those that were written")

// block is some records of one stream and one commit.
type block struct {
	stream      string
	count, size int
	newest      int64
	data        []byte
}

// scratch is shared, so that an idle writer holds no memory.
type scratch struct{ plain, packed []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// pack returns the records as blocks, and the highest partition that they use in each stream.
func pack(records []bus.Record) (blocks []block, highest map[string]int32) {
	if len(records) == 0 {
		return nil, nil
	}
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	highest = map[string]int32{}
	for first := range records {
		stream := records[first].Stream
		if first > 0 && stream == records[first-1].Stream {
			continue
		}
		if _, done := highest[stream]; !done {
			blocks, highest[stream] = room.packStream(blocks, stream, records[first:])
		}
	}
	return blocks, highest
}

func (s *scratch) packStream(blocks []block, stream string, records []bus.Record) (_ []block, highest int32) {
	b, plain, previous := block{stream: stream}, s.plain[:0], int64(0)
	for i := range records {
		r := &records[i]
		if r.Stream != stream {
			continue
		}
		if highest = max(highest, r.Partition); r.Order == bus.Barrier && len(r.Value) == 0 {
			continue
		}
		plain = binary.AppendUvarint(plain, uint64(r.Partition)<<2|uint64(r.Order))
		plain = binary.AppendUvarint(plain, uint64(r.Time-previous))
		plain = append(binary.AppendUvarint(plain, uint64(len(r.Value))), r.Value...)
		previous, b.newest = r.Time, max(b.newest, r.Time)
		b.count++
		if b.size += len(r.Value) + recordBytes; b.size >= blockBytes {
			blocks = append(blocks, s.seal(b, plain))
			b, plain, previous = block{stream: stream}, plain[:0], 0
		}
	}
	if b.count > 0 {
		blocks = append(blocks, s.seal(b, plain))
	}
	if s.plain = plain; cap(plain) > 4*blockBytes {
		*s = scratch{}
	}
	return blocks, highest
}

func (s *scratch) seal(b block, plain []byte) block {
	b.data = make([]byte, headBytes)
	// Only a large record takes more than one piece.
	for piece := range slices.Chunk(plain, minlz.MaxBlockSize) {
		s.packed, _ = minlz.Encode(s.packed[:cap(s.packed)], piece, minlz.LevelFastest) // it refuses only a larger piece
		b.data = append(binary.AppendUvarint(b.data, uint64(len(s.packed))), s.packed...)
	}
	binary.LittleEndian.PutUint32(b.data[8:], uint32(b.count))
	binary.LittleEndian.PutUint64(b.data, xxh3.Hash(b.data[8:]))
	return b
}

// countOf checks a block's data, and returns the number of its records.
func countOf(data []byte) (int, error) {
	if len(data) < headBytes || binary.LittleEndian.Uint64(data) != xxh3.Hash(data[8:]) {
		return 0, errDamaged
	}
	return int(binary.LittleEndian.Uint32(data[8:])), nil
}

func decompress(pieces []byte) (plain []byte, err error) {
	for len(pieces) > 0 && err == nil {
		size, n := binary.Uvarint(pieces)
		if n <= 0 || size > uint64(len(pieces)-n) {
			return nil, errDamaged
		}
		plain, err = minlz.AppendDecoded(plain, pieces[n:][:size])
		pieces = pieces[n:][size:]
	}
	return plain, err
}

// unpack adds the records of checked data that are not timed before since.
func unpack(records []bus.Record, data []byte, stream string, offset, since int64) ([]bus.Record, error) {
	plain, err := decompress(data[headBytes:])
	if err != nil {
		return nil, errDamaged
	}
	for at := int64(0); len(plain) > 0; offset++ {
		var fields [3]uint64
		for i := range fields {
			field, n := binary.Uvarint(plain)
			if n <= 0 {
				return nil, errDamaged
			}
			fields[i], plain = field, plain[n:]
		}
		route, step, size := fields[0], fields[1], fields[2]
		if size > uint64(len(plain)) {
			return nil, errDamaged
		}
		if at += int64(step); since == 0 || at >= since {
			records = append(records, bus.Record{
				Stream: stream, Partition: int32(route >> 2), Order: bus.Order(route & 3),
				Time: at, Value: slices.Clip(plain[:size]), Offset: offset,
			})
		}
		plain = plain[size:]
	}
	return records, nil
}
