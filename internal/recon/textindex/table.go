package textindex

import (
	"iter"
	"slices"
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

// salt tells apart the keys, the lengths, and the pieces of a text.
func salt(key uint64, length, piece int) uint64 {
	h := (key*base + uint64(length)<<8 + uint64(piece) + 1) * stir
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
	entries []uint64 // a signature and then an item, in ascending order
	slots   []slot   // by a signature's high bits, and one more to end the last
}

type slot struct {
	start   uint32 // in entries
	present uint32 // a bit for each signature, by its low bits: most that are absent cost one look
}

const entriesPerSlot = 4

func tableBytes(entries int64) int64 { return 8*entries + 8*(entries/entriesPerSlot+2) }

// newTable goes twice over the entries, which come in order of item, so that it needs no room to sort in.
func newTable(count int, entries iter.Seq2[signature, uint32]) table {
	t := table{make([]uint64, count), make([]slot, count/entriesPerSlot+2)}
	for s := range entries {
		at := t.slot(s)
		t.slots[at].present |= 1 << (s % 32)
		t.slots[at+1].start++
	}
	// Each slot's start is kept one place on, where filling the slot turns it into the next one's.
	var sum uint32
	for i := range t.slots {
		t.slots[i].start, sum = sum, sum+t.slots[i].start
	}
	for s, item := range entries {
		next := &t.slots[t.slot(s)+1].start
		t.entries[*next] = entry(s, item)
		*next++
	}
	for i := range len(t.slots) - 1 {
		slices.Sort(t.entries[t.slots[i].start:t.slots[i+1].start])
	}
	return t
}

func entry(s signature, item uint32) uint64 { return uint64(s)<<32 | uint64(item) }

func (t *table) slot(s signature) int { return int(uint64(s) * uint64(len(t.slots)-1) >> 32) }

func (t *table) mayHave(s signature) bool { return t.slots[t.slot(s)].present>>(s%32)&1 != 0 }

// find returns the entries of a signature for a range of items.
func (t *table) find(s signature, items span) span {
	at := t.slot(s)
	from, to := t.slots[at].start, t.slots[at+1].start
	if first := entry(s, items.from); from < to && t.entries[from] < first {
		skipped, _ := slices.BinarySearch(t.entries[from:to], first)
		from += uint32(skipped)
	}
	if end := entry(s, items.to); from < to && t.entries[to-1] >= end {
		kept, _ := slices.BinarySearch(t.entries[from:to], end)
		to = from + uint32(kept)
	}
	return span{from, to}
}
