package delimited

import (
	"math/bits"

	"github.com/tieout/tieout/internal/column"
)

// headroom is the room kept before a block for the unfinished record of the
// block before. A longer one makes the buffer grow.
const headroom = 16 << 10

// buffer holds one block of text and its marks. A position is an index of data.
type buffer struct {
	dialect
	kernels
	data   []byte  // with a spare word before and two after the text
	marks  []marks // a word for every wordSize bytes of data
	fussy  []byte  // a bit for every byte of data
	origin int     // where a block is read to; at the start of a word
}

func (b *buffer) allocate(before, after int) {
	b.origin = (words(before) + 1) * wordSize
	b.marks = make([]marks, words(b.origin+after)+2)
	b.data = make([]byte, len(b.marks)*wordSize)
	b.fussy = make([]byte, len(b.data)/8)
}

// words returns how many words cover n bytes.
func words(n int) int { return (n + wordSize - 1) / wordSize }

// mark classifies the words that hold from to to, undoing any framing of them.
func (b *buffer) mark(from, to int) {
	first, end := from/wordSize, words(to)
	b.classify(b.marks[first:end], b.fussy[first*8:end*8], b.data[first*wordSize:end*wordSize], b.dialect)
}

// nextEnd returns the position of the first marked line end from from to to, or -1.
func (b *buffer) nextEnd(from, to int) int {
	own := bitsFrom(from)
	for w := from / wordSize; w*wordSize < to; w++ {
		if ends := b.marks[w].ends & own; ends != 0 {
			if at := lowest(w, ends); at < to {
				return at
			}
			break
		}
		own = ^uint64(0)
	}
	return -1
}

// lastEnd returns the position of the last marked line end before to. There must be one.
func (b *buffer) lastEnd(to int) int {
	w := to / wordSize
	ends := b.marks[w].ends &^ bitsFrom(to)
	for ends == 0 {
		w--
		ends = b.marks[w].ends
	}
	return w*wordSize + bits.Len64(ends) - 1
}

func (b *buffer) text(from, to int) string { return column.String(b.data[from:to]) }
