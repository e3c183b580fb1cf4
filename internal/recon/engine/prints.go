package engine

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// A print is a hash of a record's content, and then the record's order.
const printSize = 16

// addPrints adds one column of some rows to their hashes.
func addPrints(hashes []uint64, v *column.Vector, slot int, rows []int32) {
	salt := row.Mix(uint64(slot) + 1)
	hashes, nulls := hashes[:len(rows)], v.Nulls
	if v.Type.Kind == column.Text {
		for i, r := range rows {
			if (int(r) >= len(nulls) || !nulls[r]) && v.Texts[r] != "" {
				hashes[i] += xxh3.HashStringSeed(v.Texts[r], salt)
			}
		}
		return
	}
	for i, r := range rows {
		if int(r) < len(nulls) && nulls[r] {
			continue
		}
		hash := row.Mix(salt ^ uint64(v.Ints[r]))
		if len(v.High) != 0 && v.High[r] != v.Ints[r]>>63 {
			hash = row.Mix(hash + uint64(v.High[r]))
		}
		hashes[i] += hash
	}
}

func (w *worker) sendPrint(to *exchange.Set, hash uint64, order int64) {
	w.record = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(w.record[:0], hash), uint64(order))
	to.Writer(w.id).Add(to.ByHash(hash), column.String(w.record))
}

func parsePrint(print string) (hash uint64, order int64) {
	b := wire.Bytes(print)
	return binary.LittleEndian.Uint64(b), int64(binary.LittleEndian.Uint64(b[8:printSize]))
}

// sortPrints sorts a partition of prints by hash and order, less most of those that are alone.
func (w *worker) sortPrints(prints *exchange.Set, p int) *exchange.Sorted {
	return w.sortRepeated(prints, p, func(print string) uint64 {
		hash, _ := parsePrint(print)
		return hash
	}, func(print string) (string, int64, string) {
		_, order := parsePrint(print)
		return print[:8], order, print
	})
}
