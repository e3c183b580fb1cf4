package row

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/wire"
)

// KeyPart is one of the values that make a key. Empty text counts as null.
type KeyPart struct {
	Expr       *expr.Expr
	NullsEqual bool // otherwise a row has no key if this is null
}

// Keyer works out rows' keys. It serves one worker.
type Keyer struct {
	values []*column.Vector
	keyed  []int32
	hashes []uint64
	keys   []string
	buffer []byte
	at     []int
}

// Eval evaluates a key, and returns those of the rows that have one. Hashes and
// Keys then describe them, until the evaluator is reset.
func (k *Keyer) Eval(ev *expr.Evaluator, parts []KeyPart, in expr.Input, rows []int32) []int32 {
	k.values, k.keyed = k.values[:0], append(k.keyed[:0], rows...)
	for _, part := range parts {
		v := ev.Eval(part.Expr, in, rows)
		k.values = append(k.values, v)
		mayBeEmpty := v.Type.Kind == column.Text && part.Expr.Op != expr.Field
		if part.NullsEqual || len(v.Nulls) == 0 && !mayBeEmpty {
			continue
		}
		kept := k.keyed[:0]
		for _, r := range k.keyed {
			if !Missing(v, int(r)) {
				kept = append(kept, r)
			}
		}
		k.keyed = kept
	}
	return k.keyed
}

// Missing reports whether a value is null, or text that is empty.
func Missing(v *column.Vector, i int) bool {
	return v.IsNull(i) || v.Type.Kind == column.Text && v.Texts[i] == ""
}

// Mix spreads the bits of x, the same way in every process.
func Mix(x uint64) uint64 {
	hi, lo := bits.Mul64(x^0x9e3779b97f4a7c15, 0xd6e8feb86659fd93)
	return (hi ^ lo) * 0xbf58476d1ce4e5b9
}

// Hashes returns a hash of each key, by which to choose a partition.
func (k *Keyer) Hashes() []uint64 {
	k.hashes = column.Sized(k.hashes, len(k.keyed))
	hashes := k.hashes[:len(k.keyed)]
	clear(hashes)
	for _, v := range k.values {
		for i, r := range k.keyed {
			var h uint64
			switch {
			case v.IsNull(int(r)):
			case v.Type.Kind != column.Text:
				h = uint64(v.Ints[r])
			case v.Texts[r] != "":
				h = xxh3.HashString(v.Texts[r])
			}
			hashes[i] = Mix(hashes[i] + h)
		}
	}
	return hashes
}

// Keys returns each key as bytes that are equal just when the keys are.
func (k *Keyer) Keys() []string {
	rows := k.keyed
	k.at, k.keys = column.Sized(k.at, 2*len(rows)), column.Sized(k.keys, len(rows))
	starts, at := k.at[:len(rows)], k.at[len(rows):]
	clear(at)
	fixed := wire.Overrun
	for _, v := range k.values {
		if v.Type.Kind != column.Text {
			fixed += 1 + wideNumber
			continue
		}
		fixed += 5
		for i, r := range rows {
			at[i] += len(v.Texts[r])
		}
	}
	end := 0
	for i, size := range at {
		starts[i], at[i] = end, end
		end += fixed + size
	}
	k.buffer = column.Sized(k.buffer, end)
	for _, v := range k.values {
		switch {
		case v.Type.Kind != column.Text:
			putNumbers(k.buffer, at, v, rows)
		case len(v.Nulls) == 0:
			putTexts(k.buffer, at, v.Texts, rows)
		default:
			for i, r := range rows {
				at[i] = putText(k.buffer, at[i], v.Value(int(r)).Text)
			}
		}
	}
	for i := range rows {
		k.keys[i] = column.String(k.buffer[starts[i]:at[i]])
	}
	return k.keys
}
