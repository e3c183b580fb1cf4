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
	var ends [stripe]int
	e.records = e.pack(e.records, len(k.keyed), func(lo int, at []int) {
		rows := k.keyed[lo:][:len(at)]
		for i := range at {
			at[i] += keyedBytes
		}
		for _, v := range values {
			e.put(v, rows, at)
		}
		long := false
		for i, r := range rows {
			end := at[i]
			if ends[i], at[i], long = end, end+headerBytes, long || end-e.starts[i] >= keyEndMask; at[i] <= len(e.buffer) {
				binary.LittleEndian.PutUint64(e.buffer[end:], uint64(orders[r])<<leadBits)
			}
		}
		for _, slot := range l.slots[:prefix] {
			e.put(&b.Cols[slot], rows, at)
		}
		for i := range at {
			start := e.starts[i]
			end := ends[i] - start
			if long && end >= keyEndMask {
				if at[i] += 4; at[i] <= len(e.buffer) {
					binary.LittleEndian.PutUint32(e.buffer[at[i]-4:], uint32(end))
				}
			}
			if at[i] <= len(e.buffer) {
				hash := xxh3.Hash(e.buffer[start+keyedBytes : ends[i]])
				binary.LittleEndian.PutUint64(e.buffer[start:], hash&^keyEndMask|uint64(min(end, keyEndMask)))
			}
		}
	})
	return e.records
}

// A keyed record starts with a word: its key's hash, less the low bits, which
// say where the key ends.
const (
	keyedBytes = 8
	keyEndBits = 16
	keyEndMask = 1<<keyEndBits - 1 // also for a longer key, whose end is in the record's last four bytes
)

// KeyedHash returns the hash by which a keyed record is partitioned and sorted.
func KeyedHash(keyed string) uint64 {
	return binary.LittleEndian.Uint64(wire.Bytes(keyed)) &^ keyEndMask
}

// Split returns the parts of a keyed record.
func Split(keyed string) (key, record string) {
	end := int(binary.LittleEndian.Uint16(wire.Bytes(keyed)))
	if end == keyEndMask {
		end = int(binary.LittleEndian.Uint32(wire.Bytes(keyed[len(keyed)-4:])))
	}
	return keyed[keyedBytes:end], keyed[end:]
}

// HashKey returns the hash by which a key is sorted.
func HashKey(key string) uint64 { return xxh3.HashString(key) }
