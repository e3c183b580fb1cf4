package textindex

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/tieout/tieout/internal/likeness"
)

// Builder gathers rows, for one goroutine.
type Builder struct {
	names   *names // nil for substrings
	name    likeness.Name
	added   []added
	texts   []byte
	entries int64
	alike   int // short items with the first one's key, which make few groups
}

// added is an item that has no number yet.
type added struct {
	key        uint64
	value      int64
	id, length uint32
	from, to   uint32 // in texts
}

// NewBuilder returns an empty Builder.
func NewBuilder(t Test) *Builder {
	if t.Least == 0 {
		return &Builder{}
	}
	return &Builder{names: newNames(t.Least)}
}

// Add copies a row. One with an empty text can never be found.
func (b *Builder) Add(key uint64, text string, value int64, id uint32) {
	add := func(from, length, entries int) {
		if len(b.added) > 0 && key == b.added[0].key && length <= likeness.Longest {
			b.alike++
		}
		b.added = append(b.added, added{key, value, id, uint32(length), uint32(from), uint32(len(b.texts))})
		b.entries += int64(entries)
	}
	if b.names == nil {
		if text != "" {
			b.texts = append(b.texts, text...)
			add(len(b.texts)-len(text), len(text), 1)
		}
		return
	}
	for _, form := range b.name.Forms(text) {
		from := len(b.texts)
		for _, c := range form {
			b.texts = utf8.AppendRune(b.texts, c)
		}
		add(from, len(form), b.names.cuts[len(form)].signatures())
	}
}

func (b *Builder) mostGroups() int {
	return len(b.added) - b.alike + min(b.alike, likeness.Longest) + 1
}

// Bytes returns the most memory that the rows so far will take, while building or
// after. It is more than any budget once the index can number no more.
func (b *Builder) Bytes() int64 {
	if max(b.entries, int64(len(b.texts))) > math.MaxInt32 {
		return math.MaxInt64 / 2
	}
	gathered := int64(cap(b.added))*int64(unsafe.Sizeof(added{})) + int64(cap(b.texts))
	numbered := int64(len(b.added))*(4+8+4) + int64(len(b.texts)) + int64(b.mostGroups())*int64(unsafe.Sizeof(group{}))
	filed := tableBytes(b.entries)
	if b.names == nil {
		filed += 8 * int64(prefixWords(len(b.added)))
	}
	// A slice that grows is there twice for a moment, and what was gathered is let go before the filing.
	return max(2*gathered, numbered+max(gathered, filed))
}

// Finish returns the index. The Builder is of no more use.
func (b *Builder) Finish() *Index {
	ix := b.number()
	if b.added, b.texts = nil, nil; b.names != nil {
		ix.fileNames(int(b.entries))
	} else {
		ix.fileSubstrings()
	}
	return ix
}

func (b *Builder) number() *Index {
	slices.SortFunc(b.added, func(x, y added) int {
		switch {
		case x.key != y.key:
			return cmp.Compare(x.key, y.key)
		case x.length != y.length:
			return cmp.Compare(x.length, y.length)
		}
		return cmp.Compare(x.value, y.value)
	})
	n := len(b.added)
	ix := &Index{
		names: b.names, groups: make([]group, 0, b.mostGroups()),
		ids: make([]uint32, n), values: make([]int64, n), starts: make([]uint32, n+1),
	}
	var texts strings.Builder
	texts.Grow(len(b.texts))
	for i, a := range b.added {
		if i == 0 || a.key != b.added[i-1].key || a.length != b.added[i-1].length {
			ix.groups = append(ix.groups, group{a.key, a.length, uint32(i)})
		}
		texts.Write(b.texts[a.from:a.to])
		ix.ids[i], ix.values[i], ix.starts[i+1] = a.id, a.value, uint32(texts.Len())
	}
	ix.texts, ix.groups = texts.String(), append(ix.groups, group{start: uint32(n)})
	return ix
}
