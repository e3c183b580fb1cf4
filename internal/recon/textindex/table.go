package textindex

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"

	"github.com/tieout/tieout/internal/wire"
)

// A signature is the hash of a stretch of text, and of where it belongs. It has a
// fixed width, so two that collide do so in an index of any size.
type signature uint32

const (
	base = 0x9e3779b97f4a7c15
	stir = 0xd6e8feb86659fd93
)

// sign joins the hash of a stretch with a salt.
func sign(hash, salt uint64) signature {
	h := (hash ^ salt) * stir
	return signature((h ^ h>>32) * stir >> 32)
}

// salt tells apart the keys, the lengths, and the kinds of signature.
func salt(key uint64, length, kind int) uint64 {
	h := (key*base + uint64(length)<<8 + uint64(kind) + 1) * stir
	return h ^ h>>29
}

// hashes give the hash of any stretch of a text in one step.
type hashes struct{ prefixes, powers []uint64 }

func setHashes[C byte | rune](h *hashes, text []C) {
	if h.powers == nil {
		h.powers = []uint64{1}
	}
	for len(h.powers) <= len(text) {
		h.powers = append(h.powers, h.powers[len(h.powers)-1]*base)
	}
	h.prefixes = slices.Grow(h.prefixes[:0], len(text)+1)[:len(text)+1]
	var sum uint64
	for i, c := range text {
		sum = sum*base + uint64(c)
		h.prefixes[i+1] = sum
	}
}

func (h *hashes) of(at, size int) uint64 { return h.prefixes[at+size] - h.prefixes[at]*h.powers[size] }

// table lists the items under each signature.
type table struct {
	entries []entry // in order
	slots   []slot  // by a signature's high bits, and one more to end the last
}

type entry struct {
	item      uint32
	signature signature
	rest      letters // of a name: those that the signature leaves out
}

func (e entry) order() uint64 { return uint64(e.signature)<<32 | uint64(e.item) }

type slot struct {
	start   uint32 // in entries
	present uint32 // a bit for each signature, by its low bits: most that are absent cost one look
}

const entriesPerSlot = 4

func tableBytes(entries int64) int64 {
	return entries*int64(unsafe.Sizeof(entry{})) + (entries/entriesPerSlot+2)*int64(unsafe.Sizeof(slot{}))
}

// newTable asks twice for the entries of each item, so that it needs no room to sort in.
func newTable(ix *Index, count int, appendEntries func(dst []entry, item uint32, key uint64) []entry) table {
	t := table{make([]entry, count), make([]slot, count/entriesPerSlot+2)}
	// In a tight loop over a batch, the processor waits for many slots at once.
	inBatches := func(file func([]entry)) {
		var batch []entry
		for item, key := range ix.items {
			if batch = appendEntries(batch, item, key); len(batch) >= 512 {
				file(batch)
				batch = batch[:0]
			}
		}
		file(batch)
	}
	inBatches(func(batch []entry) {
		for _, e := range batch {
			at := t.slot(e.signature)
			t.slots[at].present |= 1 << (e.signature % 32)
			t.slots[at+1].start++
		}
	})
	// Each slot's start is kept one place on, where filling the slot turns it into the next one's.
	var sum uint32
	for i := range t.slots {
		t.slots[i].start, sum = sum, sum+t.slots[i].start
	}
	inBatches(func(batch []entry) {
		for _, e := range batch {
			prefetch(t.entries[t.slots[t.slot(e.signature)+1].start:][:1])
		}
		for _, e := range batch {
			next := &t.slots[t.slot(e.signature)+1].start
			t.entries[*next] = e
			*next++
		}
	})
	for i := range len(t.slots) - 1 {
		slices.SortFunc(t.entriesAt(i), func(a, b entry) int { return cmp.Compare(a.order(), b.order()) })
	}
	return t
}

func (t *table) slot(s signature) int { return int(uint64(s) * uint64(len(t.slots)-1) >> 32) }

func (t *table) entriesAt(slot int) []entry {
	return t.entries[t.slots[slot].start:t.slots[slot+1].start]
}

func (t *table) mayHave(s signature) bool { return t.slots[t.slot(s)].present>>(s%32)&1 != 0 }

// find returns the entries of a signature for a range of items.
func (t *table) find(s signature, items span) []entry {
	found := t.entriesAt(t.slot(s))
	if first := (entry{item: items.from, signature: s}).order(); len(found) > 0 && found[0].order() < first {
		found = found[sort.Search(len(found), func(i int) bool { return found[i].order() >= first }):]
	}
	if end := (entry{item: items.to, signature: s}).order(); len(found) > 0 && found[len(found)-1].order() >= end {
		found = found[:sort.Search(len(found), func(i int) bool { return found[i].order() >= end })]
	}
	return found
}

func prefetch[T any](s []T) {
	wire.Prefetch(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0])))
}
