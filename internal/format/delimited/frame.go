package delimited

import "math/bits"

// framing is what a pass over a stretch of text has found.
type framing struct {
	records  int   // line ends outside quotes
	hidden   int   // line ends inside them
	inQuotes bool  // at the end of the stretch
	strays   []int // positions of text that follows a closing quote, in order
}

func (f *framing) reset() { *f = framing{strays: f.strays[:0]} }

// frame works out which cuts from one position to another are inside quotes,
// and unmarks them. A record must start at from.
//
// In well-formed text every quote flips between inside and outside, and a
// running XOR settles a whole word at once. That holds as long as each quote
// that it takes for an opening one starts a cell or doubles another. Where one
// does not (5" disk), the word's quotes are judged one by one.
func (b *buffer) frame(f *framing, from, to int) {
	if from >= to {
		return
	}
	first, last := from/wordSize, (to-1)/wordSize
	words := b.marks[:last+1]
	var inside uint64 // all ones within quotes
	closed := -1      // the position of the latest closing quote
	records := 0
	for w := first; w < len(words); w++ {
		if inside == 0 && w > first {
			skipped, ends := skipUnquoted(words[w:last])
			w, records = w+skipped, records+ends
		}
		m := &words[w]
		own := ^uint64(0)
		if w == first {
			own = bitsFrom(from)
		}
		if w == last {
			own &= ^uint64(0) >> (uint(-to) % wordSize)
		}
		if quotes := m.quotes & own; quotes|inside != 0 {
			base := w * wordSize
			quoted := runningXOR(quotes) ^ inside
			mayOpen := (m.cuts | quotes) << 1
			if closed == base-1 || b.isCut(b.data[base-1]) {
				mayOpen |= 1
			}
			if quotes&quoted&^mayOpen != 0 {
				quotes = b.realQuotes(base, quotes, inside != 0, from, closed)
				quoted = runningXOR(quotes) ^ inside
			}
			closing := quotes &^ quoted
			if closing != 0 {
				closed = base + bits.Len64(closing) - 1
			}
			for doubtful := closing &^ ((m.cuts | m.quotes) >> 1); doubtful != 0; doubtful &= doubtful - 1 {
				b.checkClosing(f, lowest(w, doubtful))
			}
			inside = uint64(int64(quoted) >> 63)
			quoted &= own
			f.hidden += bits.OnesCount64(m.ends & quoted)
			m.cuts &^= quoted
			m.ends &^= quoted
		}
		records += bits.OnesCount64(m.ends & own)
	}
	f.records += records
	f.inQuotes = inside != 0
}

// skipUnquoted counts the words before the first quote, and their line ends.
// Kept apart, the loop has the registers to itself.
//
//go:noinline
func skipUnquoted(words []marks) (skipped, ends int) {
	for i := range words {
		if words[i].quotes != 0 {
			return i, ends
		}
		ends += bits.OnesCount64(words[i].ends)
	}
	return len(words), ends
}

// runningXOR sets each bit to the XOR of itself and all lower bits: the
// carry-less product of x and all ones.
func runningXOR(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// realQuotes returns the quotes of the word at base, less those that are only
// text because they stand in the middle of an unquoted cell.
func (b *buffer) realQuotes(base int, quotes uint64, inside bool, from, closed int) uint64 {
	for rest := quotes; rest != 0; rest &= rest - 1 {
		at := base + bits.TrailingZeros64(rest)
		switch {
		case inside:
			inside, closed = false, at
		case at == closed+1 || b.startsCell(at, from):
			inside = true
		default:
			quotes &^= rest & -rest
		}
	}
	return quotes
}

func (b *buffer) startsCell(at, from int) bool {
	for at > from && b.isPadding(b.data[at-1]) {
		at--
	}
	return at == from || b.isCut(b.data[at-1])
}

// checkClosing notes any text between a closing quote and the end of its cell.
func (b *buffer) checkClosing(f *framing, at int) {
	if at++; b.data[at] == '"' {
		return // doubled
	}
	for b.isPadding(b.data[at]) {
		at++
	}
	if !b.isCut(b.data[at]) {
		f.strays = append(f.strays, at)
	}
}
