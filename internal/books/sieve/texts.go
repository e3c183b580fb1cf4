package sieve

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/books"
)

// A break's texts become terms: every three bytes in a row, each field with its value, and the key. Each break has a Bloom
// filter of its terms. A block stores those bit by bit, so that one word tests 64 breaks, and has a filter for them all too.

const (
	bitsForTerm  = 6
	mostBits     = 512 // of one break's filter
	presentBits  = 1 << 16
	longestQuery = 64 // further terms narrow nothing
)

type signatures struct {
	bits, probes, words int
	slices              []uint64 // for each bit, a word for every 64 rows
	present             []uint64
}

func mix(n uint64) uint64 {
	n = (n ^ n>>31) * 0x9e3779b97f4a7c15
	n = (n ^ n>>29) * 0xbf58476d1ce4e5b9
	return n ^ n>>32
}

// grams adds every run of so many bytes of a text that is in lower case.
func grams(terms []uint64, text string, length int) []uint64 {
	var last uint64
	for i := range len(text) {
		if last = (last<<8 | uint64(text[i])) & (1<<(8*length) - 1); i+1 >= length {
			terms = append(terms, mix(last|uint64(length)<<32))
		}
	}
	return terms
}

// whole adds two terms for a named value, since it may be sought with no others.
func whole(terms []uint64, name, value string) []uint64 {
	term := xxh3.HashStringSeed(value, xxh3.HashString(name))
	return append(terms, term, mix(term))
}

// core is what all spellings of one number have in common.
func core(value string) string { return strings.Trim(value, "+-0.") }

func (e *entry) describe(shape *books.Shape, cells []string, key, detail, lines string) {
	e.terms, e.short = whole(e.terms[:0], "", key), e.short[:0]
	add := func(text string) {
		text = strings.ToLower(text)
		e.terms, e.short = grams(e.terms, text, 3), grams(grams(e.short, text, 2), text, 1)
	}
	for slot, cell := range cells {
		add(cell)
		e.terms = whole(e.terms, shape.Fields[slot].Name, core(cell))
	}
	if !slices.Contains(cells, key) {
		add(key)
	}
	add(detail)
	add(lines)
}

// termsOf returns those that a wanted break has, and those that its block has.
func termsOf(w *Want) (terms, short []uint64) {
	if w.Key != "" {
		terms = whole(terms, "", w.Key)
	}
	texts := []string{w.Search, w.Key}
	for name, value := range w.Fields {
		terms, texts = whole(terms, name, core(value)), append(texts, core(value))
	}
	for _, text := range texts {
		if text = strings.ToLower(text); len(text) >= 3 {
			terms = grams(terms, text, 3)
		} else if text != "" {
			short = grams(short, text, len(text))
		}
	}
	return terms[:min(len(terms), longestQuery)], short
}

func sign(entries []entry) signatures {
	terms := 1
	for i := range entries {
		terms += len(entries[i].terms)
	}
	usual := terms/max(len(entries), 1) + 1
	s := signatures{bits: min(usual*bitsForTerm, mostBits), words: (len(entries) + 63) / 64, present: make([]uint64, presentBits/64)}
	s.probes, s.slices = max(s.bits*7/10/usual, 1), make([]uint64, s.bits*s.words) // the best number is ln 2 of the bits for a term
	for row := range entries {
		for _, term := range entries[row].terms {
			s.note(term)
			for probe := range s.probes {
				s.slices[s.start(term, probe)+row/64] |= 1 << (row % 64)
			}
		}
		for _, term := range entries[row].short {
			s.note(term)
		}
	}
	return s
}

// start returns where the words of one of a term's bits begin.
func (s *signatures) start(term uint64, probe int) int {
	return int(uint64(uint16(term>>(16*probe)))*uint64(s.bits)>>16) * s.words
}

func (s *signatures) note(term uint64) {
	for _, bit := range [...]uint16{uint16(term), uint16(term >> 16)} {
		s.present[bit/64] |= 1 << (bit % 64)
	}
}

func (s *signatures) lacks(term uint64) bool {
	a, b := uint16(term), uint16(term>>16)
	return s.present[a/64]>>(a%64)&(s.present[b/64]>>(b%64))&1 == 0
}

// narrow takes out the rows that lack a term, and reports whether any is left.
func (s *signatures) narrow(rows []uint64, terms, short []uint64) bool {
	if slices.ContainsFunc(short, s.lacks) || slices.ContainsFunc(terms, s.lacks) {
		return false
	}
	for _, term := range terms {
		for probe := range s.probes {
			var left uint64
			for i, word := range s.slices[s.start(term, probe):][:s.words] {
				rows[i] &= word
				left |= rows[i]
			}
			if left == 0 {
				return false
			}
		}
	}
	return true
}
