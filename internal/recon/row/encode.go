package row

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// Encoder packs rows into records. It serves one worker.
type Encoder struct {
	packer
	records []string
}

// Encode returns a record for each of the given rows, valid until the next call.
// The prefix is the leading one or longer. A null text must be "".
func (e *Encoder) Encode(l *Layout, prefix Prefix, b *column.Batch, rows []int32) []string {
	orders := b.Cols[l.Order].Ints
	e.records = e.pack(e.records, len(rows), func(lo int, at []int) {
		rows := rows[lo:][:len(at)]
		for i := range at {
			at[i] += headerBytes
		}
		for _, slot := range l.slots[:l.lead] {
			e.put(&b.Cols[slot], rows, at)
		}
		for i, r := range rows {
			start := e.starts[i]
			lead := at[i] - start
			if lead >= 1<<leadBits {
				lead = 0
			}
			if start+headerBytes <= len(e.buffer) {
				binary.LittleEndian.PutUint64(e.buffer[start:], uint64(orders[r])<<leadBits|uint64(lead))
			}
		}
		for _, slot := range l.slots[l.lead:prefix] {
			e.put(&b.Cols[slot], rows, at)
		}
	})
	return e.records
}

// EncodeKeyed returns, for each row that has the keyer's key, a record of that
// key and a prefix of the row, which Split takes apart.
func (e *Encoder) EncodeKeyed(k *Keyer, l *Layout, prefix Prefix, b *column.Batch) []string {
	orders, values := b.Cols[l.Order].Ints, k.packable()
	e.records = e.pack(e.records, len(k.keyed), func(lo int, at []int) {
		rows := k.keyed[lo:][:len(at)]
		for i := range at {
			at[i] += keyLengthBytes
		}
		for _, v := range values {
			e.put(v, rows, at)
		}
		for i, r := range rows {
			start, end := e.starts[i], at[i]
			if at[i] += headerBytes; end+headerBytes <= len(e.buffer) {
				binary.LittleEndian.PutUint32(e.buffer[start:], uint32(end-start))
				binary.LittleEndian.PutUint64(e.buffer[end:], uint64(orders[r])<<leadBits)
			}
		}
		for _, slot := range l.slots[:prefix] {
			e.put(&b.Cols[slot], rows, at)
		}
	})
	return e.records
}

const keyLengthBytes = 4

// Split returns the parts of a keyed record.
func Split(keyed string) (key, record string) {
	end := binary.LittleEndian.Uint32(wire.Bytes(keyed))
	return keyed[keyLengthBytes:end], keyed[end:]
}

// HashKey returns the hash by which a key is sorted, and a keyed record partitioned.
func HashKey(key string) uint64 { return xxh3.HashString(key) }
