package row

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// KeyPart is one of the values that make a key. Empty text counts as null.
type KeyPart struct {
	Expr       *expr.Expr
	NullsEqual bool // otherwise a row has no key if this is null
}

// Exprs returns the expressions of a key's parts.
func Exprs(key []KeyPart) (exprs []*expr.Expr) {
	for _, part := range key {
		exprs = append(exprs, part.Expr)
	}
	return exprs
}

// Keyer works out rows' keys. It serves one worker.
type Keyer struct {
	values  []*column.Vector
	keyed   []int32
	hashes  []uint64
	keys    []string
	parts   []KeyPart
	blanked []*column.Vector
	packer
}

// Eval evaluates a key, and returns those of the rows that have one. Hashes and
// Keys then describe them, until the evaluator is reset.
func (k *Keyer) Eval(ev *expr.Evaluator, parts []KeyPart, in expr.Input, rows []int32) []int32 {
	k.parts, k.values, k.keyed = parts, k.values[:0], append(k.keyed[:0], rows...)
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
		texts, ints, nulls := v.Texts, v.Ints, v.Nulls
		for i, r := range k.keyed {
			var h uint64
			switch {
			case int(r) < len(nulls) && nulls[r]:
			case len(texts) == 0:
				h = uint64(ints[r])
			case texts[r] != "":
				h = xxh3.HashString(texts[r])
			}
			hashes[i] = Mix(hashes[i] + h)
		}
	}
	return hashes
}

// Keys returns each key as bytes that are equal just when the keys are.
func (k *Keyer) Keys() []string {
	values := k.packable()
	k.keys = k.pack(k.keys, len(k.keyed), func(lo int, at []int) {
		for _, v := range values {
			k.put(v, k.keyed[lo:][:len(at)], at)
		}
	})
	return k.keys
}

func (k *Keyer) packable() []*column.Vector {
	for i, v := range k.values {
		if v.Type.Kind == column.Text && len(v.Nulls) != 0 && k.parts[i].NullsEqual {
			k.values[i] = k.blankNulls(i, v)
		}
	}
	return k.values
}

// blankNulls returns a copy of part i in which a null's text is empty.
func (k *Keyer) blankNulls(i int, v *column.Vector) *column.Vector {
	for len(k.blanked) <= i {
		k.blanked = append(k.blanked, new(column.Vector))
	}
	blanked := k.blanked[i]
	blanked.Reset(v.Type, v.Len())
	for _, r := range k.keyed {
		blanked.Texts[r] = v.Value(int(r)).Text
	}
	return blanked
}
