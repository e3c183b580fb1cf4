package textindex

import (
	"math/bits"

	"github.com/tieout/tieout/internal/wire"
)

// substrings files each row under its whole text. A probe tries, from each place in
// its own, the lengths that there are, and stops when no row begins as that stretch does.
type substrings struct {
	firsts   [256]bool
	prefixes []uint64 // a bit for the first 4, 8, 16 … bytes of each row
}

const shortestPrefix = 4

func prefixWords(items int) int { return items/2 + 1 }

func (s *substrings) prefixBit(hash, key uint64, size int) (word *uint64, bit uint64) {
	h := uint64(sign(hash, salt(key, size, 1)))
	return &s.prefixes[h*uint64(len(s.prefixes))>>32], 1 << (h % 64)
}

func (ix *Index) fileSubstrings() {
	s := &substrings{prefixes: make([]uint64, prefixWords(len(ix.ids)))}
	ix.substrings = s
	ix.table = newTable(ix, len(ix.ids), func(dst []entry, item uint32, key uint64) []entry {
		text := ix.text(item)
		s.firsts[text[0]] = true
		var hash uint64
		for at := range len(text) {
			hash = hash*base + uint64(text[at])
			if size := at + 1; size >= shortestPrefix && size&at == 0 {
				word, bit := s.prefixBit(hash, key, size)
				*word |= bit
			}
		}
		return append(dst, entry{item: item, signature: sign(hash, salt(key, len(text), 0))})
	})
}

func (p *Prober) findSubstrings(key uint64, text string, low, high int64) (work int64) {
	ix := p.ix
	if p.reaches = ix.appendReaches(p.reaches[:0], key, 1, len(text), low, high); len(p.reaches) == 0 {
		return 0
	}
	probe := wire.Bytes(text)
	setHashes(&p.hashes, probe)
	for at, first := range probe {
		if !ix.substrings.firsts[first] {
			continue
		}
		known := shortestPrefix - 1 // some row may begin with this many of the bytes
		for _, r := range p.reaches {
			if at+r.length > len(probe) {
				break
			}
			if size := 1 << (bits.Len(uint(r.length)) - 1); size > known {
				if word, bit := ix.substrings.prefixBit(p.hashes.of(at, size), key, size); *word&bit == 0 {
					break
				}
				known = size
			}
			if s := sign(p.hashes.of(at, r.length), salt(key, r.length, 0)); ix.table.mayHave(s) {
				p.takeEqual(text[at:at+r.length], ix.table.find(s, r.items))
			}
		}
	}
	p.forget()
	return int64(len(p.ids))
}

func (p *Prober) takeEqual(stretch string, entries []entry) {
	for _, e := range entries {
		if p.ix.text(e.item) == stretch {
			if !p.meet(e.item) {
				return // the probe has this stretch twice
			}
			p.ids = append(p.ids, p.ix.ids[e.item])
		}
	}
}
