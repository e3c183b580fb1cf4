package clean

import (
	"math/bits"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// applyLookup sends each row to the branch of its key.
func (c *Cleaner) applyLookup(l *lookup, rows []int32) {
	keys := c.eval.Eval(l.key, c.in, rows)
	start := len(c.routed) // lookups nest, so this is a stack
	c.branches = column.Sized(c.branches, len(rows))
	l.findAll(keys, rows, c.branches)
	c.eval.ResetKeepingTexts()
	cols := c.batch.Cols
	for n, i := range c.branches {
		if i == noBranch {
			continue
		}
		b, r := &l.branches[i], rows[n]
		for s := range b.stores {
			if s := &b.stores[s]; s.value.Text != "" && len(cols[s.slot].Nulls) == 0 {
				cols[s.slot].Texts[r] = s.value.Text
			} else {
				cols[s.slot].Set(int(r), s.value)
			}
		}
		if b.ops != nil {
			c.routed = append(c.routed, int64(i)<<32|int64(r))
		}
	}
	routed := c.routed[start:]
	slices.Sort(routed)
	for len(routed) > 0 {
		i, list := routed[0]>>32, c.borrow()
		for ; len(routed) > 0 && routed[0]>>32 == i; routed = routed[1:] {
			list = append(list, int32(routed[0]))
		}
		c.giveBack(c.run(l.branches[i].ops, list))
	}
	c.routed = c.routed[:start]
}

const noBranch = -1

// findAll gives each row's branch.
func (l *lookup) findAll(keys *column.Vector, rows, branches []int32) {
	texts, nulls := keys.Texts, keys.Nulls
	for n, r := range rows {
		if int(r) < len(texts) && (int(r) >= len(nulls) || !nulls[r]) {
			if word, ok := wire.Word(texts[r]); ok {
				branches[n] = l.short.find(word)
				continue
			}
		}
		i, ok := l.find(keys.Value(int(r)))
		if branches[n] = i; !ok {
			branches[n] = noBranch
		}
	}
}

// shortTexts finds the branches of codes, which mostly fit in a word, several
// times faster than a map does.
type shortTexts struct {
	slots []shortText // a power of two of them, mostly empty
	shift int
}

type shortText struct {
	word   uint64 // 0 if empty
	branch int32
}

func newShortTexts(texts map[string]int32) shortTexts {
	size := bits.Len(uint(4*len(texts) + 1))
	t := shortTexts{make([]shortText, 1<<size), 64 - size}
	for i := range t.slots {
		t.slots[i].branch = noBranch
	}
	for text, branch := range texts {
		if word, ok := wire.Word(text); ok {
			*t.slot(word) = shortText{word, branch}
		}
	}
	return t
}

func (t *shortTexts) slot(word uint64) *shortText {
	for i := int((word ^ word>>29) * 0x9e3779b97f4a7c15 >> (t.shift & 63)); ; i = (i + 1) & (len(t.slots) - 1) {
		if s := &t.slots[i]; s.word == word || s.word == 0 {
			return s
		}
	}
}

func (t *shortTexts) find(word uint64) int32 { return t.slot(word).branch }
