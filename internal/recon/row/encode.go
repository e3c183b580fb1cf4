package row

import (
	"encoding/binary"

	"github.com/tieout/tieout/internal/column"
)

// Encoder packs rows into records. It serves one worker.
type Encoder struct {
	packer
	records []string
}

// Encode returns a record for each of the given rows, valid until the next call.
// A null text must be "".
func (e *Encoder) Encode(l *Layout, b *column.Batch, rows []int32) []string {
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
		for _, slot := range l.slots[l.lead:] {
			e.put(&b.Cols[slot], rows, at)
		}
	})
	return e.records
}
