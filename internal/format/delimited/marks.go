package delimited

import (
	"encoding/binary"
	"math/bits"
)

// wordSize is how many bytes one word of marks describes.
const wordSize = 64

// marks describes wordSize bytes, a bit for each.
type marks struct {
	cuts   uint64 // separators and line ends; once framed, only those outside quotes
	ends   uint64 // line ends, likewise
	quotes uint64
}

// dialect is the two bytes that give a file its shape.
type dialect struct {
	separator byte
	lineEnd   byte // LF, or CR in a file that has no others. A CR before LF is white space.
}

// isPadding reports whether c may stand between a quoted cell and its edges.
func (d dialect) isPadding(c byte) bool {
	return (c == ' ' || c == '\t' || c == '\r' || c == '\n') && !d.isCut(c)
}

func (d dialect) isCut(c byte) bool { return c == d.separator || c == d.lineEnd }

// kernels are the two loops that see every byte or every cell. All
// implementations give the same answers.
type kernels struct {
	// classify marks data, which has wordSize bytes for each element of dst,
	// without regard to quoting. It also sets a bit of fussy for each byte that
	// is a quote, white space or not ASCII: a cell with none is its own text.
	classify func(dst []marks, fussy, data []byte, d dialect)
	// index carries out a job.
	index func(job *indexJob)
}

var portable = kernels{classifyPortable, indexPortable}

// usable is every implementation that this processor can run, the fastest last.
var usable = append([]kernels{portable}, accelerated()...)

const (
	eachByte = 0x0101010101010101
	lowBits  = 0x7f * eachByte
	highBits = 0x80 * eachByte
)

func classifyPortable(dst []marks, fussy, data []byte, d dialect) {
	separators, lineEnds := uint64(d.separator)*eachByte, uint64(d.lineEnd)*eachByte
	for i := range dst {
		chunk := (*[wordSize]byte)(data[i*wordSize:])
		var m marks
		var fuss uint64
		for at := 0; at < wordSize; at += 8 {
			w := binary.LittleEndian.Uint64(chunk[at:])
			// Adding lowBits to seven bits sets the eighth unless they are zero.
			low := w & lowBits
			m.cuts = m.cuts>>8 | gather(^((low ^ separators) + lowBits | w))
			m.ends = m.ends>>8 | gather(^((low ^ lineEnds) + lowBits | w))
			m.quotes = m.quotes>>8 | gather(^((low ^ '"'*eachByte) + lowBits | w))
			fuss = fuss>>8 | gather(^(low+(0x7f-'"')*eachByte)|w)
		}
		m.cuts |= m.ends
		dst[i] = m
		binary.LittleEndian.PutUint64(fussy[i*8:], fuss)
	}
}

// gather packs the high bit of each byte of w into the top byte.
func gather(w uint64) uint64 { return w & highBits * 0x0002040810204081 & (0xff << 56) }

// bitsFrom selects, in the word that holds position at, that position and those after it.
func bitsFrom(at int) uint64 { return ^uint64(0) << (uint(at) % wordSize) }

// lowest returns the position of the lowest bit of mask, which belongs to word w.
func lowest(w int, mask uint64) int { return w*wordSize + bits.TrailingZeros64(mask) }
