package row

import (
	"encoding/binary"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// Amend appends to dst a record with another value in one of its leading columns.
func (l *Layout) Amend(dst []byte, record string, slot int, v column.Value) []byte {
	from, to := headerBytes, headerBytes
	for _, s := range l.slots {
		if from = to; l.types[s].Kind == column.Text {
			_, to = textAt(record, from)
		} else if to++; record[from] != nullNumber {
			to += int(record[from])
		}
		if s == slot {
			break
		}
	}
	start := len(dst)
	dst = appendValue(append(dst, record[:from]...), v, l.types[slot].Kind == column.Text)
	if lead := int(binary.LittleEndian.Uint16(wire.Bytes(record))); lead != 0 {
		if lead += len(dst) - start - to; lead >= 1<<leadBits {
			lead = 0
		}
		binary.LittleEndian.PutUint16(dst[start:], uint16(lead))
	}
	return append(dst, record[to:]...)
}

func appendValue(dst []byte, v column.Value, isText bool) []byte {
	var head [1 + wideNumber]byte
	return append(append(dst, head[:putHead(&head, v, isText)]...), v.Text...)
}
