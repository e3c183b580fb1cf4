package sieve

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/books"
)

// A break's texts become terms: every three bytes in a row, each field with its value, and the key. Each break has a Bloom
// filter of its terms. A block stores those bit by bit, so that one word tests 64 breaks, and has a filter for them all too.
// Of runs of one or two bytes it notes which it has, and only the rare ones become terms.

const (
	bitsForTerm  = 9
	mostBits     = 512 // of one break's filter
	presentBits  = 1 << 16
	shortRuns    = 1 << 14 // two bytes of seven bits
	rareRun      = 24      // in a block
	longestQuery = 64      // further terms narrow nothing
)

type signatures struct {
	bits, probes, words int
	slices              []uint64 // for each bit, a word for every 64 rows
	present             []uint64
	runs, rareRuns      []uint64
}

func mix(n uint64) uint64 {
	n = (n ^ n>>31) * 0x9e3779b97f4a7c15
	n = (n ^ n>>29) * 0xbf58476d1ce4e5b9
	return n ^ n>>32
}

// grams adds every three bytes in a row of a text that is in lower case.
func grams(terms []uint64, text string) []uint64 {
	for i := 2; i < len(text); i++ {
		terms = append(terms, mix(1<<24|uint64(text[i-2])<<16|uint64(text[i-1])<<8|uint64(text[i])))
	}
	return terms
}

// runOf numbers one or two bytes.
func runOf(text string) uint16 {
	if len(text) == 1 {
		return uint16(text[0] & 127)
	}
	return uint16(text[0]&127)<<7 | uint16(text[1]&127)
}

func termsOfRun(run uint16) []uint64 {
	return []uint64{mix(2<<24 | uint64(run)), mix(3<<24 | uint64(run))}
}

func has(set []uint64, n uint16) bool { return set[n/64]>>(n%64)&1 != 0 }

func put(set []uint64, n uint16) { set[n/64] |= 1 << (n % 64) }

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
		e.terms = grams(e.terms, text)
		for i := range len(text) {
			e.short = append(e.short, runOf(text[i:i+1]), runOf(text[i:min(i+2, len(text))]))
		}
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

// termsOf returns those that a wanted break has, and its runs that are too short to have any.
func termsOf(w *Want) (terms []uint64, short []uint16) {
	if w.Key != "" {
		terms = whole(terms, "", w.Key)
	}
	texts := []string{w.Search, w.Key}
	for name, value := range w.Fields {
		terms, texts = whole(terms, name, core(value)), append(texts, core(value))
	}
	for _, text := range texts {
		if text = strings.ToLower(text); len(text) >= 3 {
			terms = grams(terms, text)
		} else if text != "" {
			short = append(short, runOf(text))
		}
	}
	return terms[:min(len(terms), longestQuery)], short
}

func sign(entries []entry) signatures {
	terms, counts := 1, make([]int32, shortRuns)
	for i := range entries {
		terms += len(entries[i].terms)
		for _, run := range entries[i].short {
			counts[run]++
		}
	}
	for _, count := range counts {
		if count <= rareRun {
			terms += 2 * int(count)
		}
	}
	usual := terms/max(len(entries), 1) + 1
	s := signatures{bits: min(usual*bitsForTerm, mostBits), words: (len(entries) + 63) / 64, present: make([]uint64, presentBits/64)}
	s.probes, s.slices = min(max(s.bits*7/10/usual, 1), 4), make([]uint64, s.bits*s.words) // ln 2 of the bits for a term is best, and a term has 16 bits for each
	s.runs, s.rareRuns = make([]uint64, shortRuns/64), make([]uint64, shortRuns/64)
	for row := range entries {
		s.add(row, entries[row].terms)
		for _, run := range entries[row].short {
			if put(s.runs, run); counts[run] <= rareRun {
				put(s.rareRuns, run)
				s.add(row, termsOfRun(run))
			}
		}
	}
	return s
}

func (s *signatures) add(row int, terms []uint64) {
	for _, term := range terms {
		put(s.present, uint16(term))
		put(s.present, uint16(term>>16))
		for probe := range s.probes {
			s.slices[s.start(term, probe)+row/64] |= 1 << (row % 64)
		}
	}
}

// start returns where the words of one of a term's bits begin.
func (s *signatures) start(term uint64, probe int) int {
	return int(uint64(uint16(term>>(16*probe)))*uint64(s.bits)>>16) * s.words
}

func (s *signatures) lacks(term uint64) bool {
	return !has(s.present, uint16(term)) || !has(s.present, uint16(term>>16))
}

// narrow takes out the rows that lack a term or a run, and reports whether any is left.
func (s *signatures) narrow(rows, terms []uint64, short []uint16) bool {
	for _, run := range short {
		if !has(s.runs, run) || has(s.rareRuns, run) && !s.narrow(rows, termsOfRun(run), nil) {
			return false
		}
	}
	if slices.ContainsFunc(terms, s.lacks) {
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
