package likeness

import "math/bits"

// Pattern is a form that is ready to be compared with many. The zero value needs Set.
type Pattern struct {
	form []rune
	// letters is a hash table of the form's characters, and places has a bit for
	// each place where one stands. A free slot has none.
	letters [patternSlots]rune
	places  [patternSlots][2]uint64
	used    []uint8
}

const patternSlots = 2 * Longest

// Set copies a form, which is not empty.
func (p *Pattern) Set(form []rune) {
	for _, slot := range p.used {
		p.letters[slot], p.places[slot] = 0, [2]uint64{}
	}
	p.form, p.used = append(p.form[:0], form...), p.used[:0]
	for i, c := range form {
		slot := p.slot(c)
		p.letters[slot], p.used = c, append(p.used, slot)
		p.places[slot][i/64] |= 1 << (i % 64)
	}
}

func (p *Pattern) slot(c rune) uint8 {
	slot := uint8(c)
	// One test for "free or c", since which of the two it is cannot be predicted.
	for int64(p.letters[slot])*int64(p.letters[slot]^c) != 0 {
		slot++
	}
	return slot
}

// edits counts the insertions, deletions, replacements and swaps of neighbours that
// turn the pattern into form, none touching a character twice. It is Hyyrö's method:
// a column of the usual table is two sets of bits, the places where it rises and falls.
func (p *Pattern) edits(form []rune) int {
	if len(p.form) > 64 {
		return p.longEdits(form)
	}
	var falls, level, before uint64
	rises := ^uint64(0)
	for _, c := range form {
		here := p.places[p.slot(c)][0]
		level = (^level&here)<<1&before | ((here&rises + rises) ^ rises) | here | falls
		up, down := (falls|^(level|rises))<<1|1, (level&rises)<<1
		rises, falls, before = down|^(level|up), level&up, here
	}
	return len(form) + climb(rises, falls, len(p.form))
}

// longEdits is edits on two words, with the carries between them.
func (p *Pattern) longEdits(form []rune) int {
	var falls, level, before [2]uint64
	rises := [2]uint64{^uint64(0), ^uint64(0)}
	for _, c := range form {
		var swapIn, sumIn, downIn uint64
		upIn := uint64(1)
		for w, here := range p.places[p.slot(c)] {
			swap := ^level[w] & here
			sum, sumOut := bits.Add64(here&rises[w], rises[w], sumIn)
			level[w] = (swap<<1|swapIn)&before[w] | (sum ^ rises[w]) | here | falls[w]
			upOut, downOut := falls[w]|^(level[w]|rises[w]), level[w]&rises[w]
			up, down := upOut<<1|upIn, downOut<<1|downIn
			rises[w], falls[w], before[w] = down|^(level[w]|up), level[w]&up, here
			swapIn, sumIn, upIn, downIn = swap>>63, sumOut, upOut>>63, downOut>>63
		}
	}
	return len(form) + climb(rises[0], falls[0], 64) + climb(rises[1], falls[1], len(p.form)-64)
}

// climb is how much a column gains over its first n places.
func climb(rises, falls uint64, n int) int {
	return bits.OnesCount64(rises<<(64-n)) - bits.OnesCount64(falls<<(64-n))
}
