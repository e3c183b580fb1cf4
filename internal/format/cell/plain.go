package cell

import (
	"encoding/binary"

	"github.com/tieout/tieout/internal/column"
)

// Spans is a column of cells that lie in one buffer. Cell i is
// Data[Edges[i*Stride]+1 : Edges[i*Stride+1]], between the marks that bound it.
type Spans struct {
	Data   []byte // with Margin bytes to spare before and after the cells
	Edges  []int32
	Stride int
}

// Margin lets cells be read a word at a time.
const Margin = 8

// At returns cell i. It shares Data's memory.
func (s *Spans) At(i int) string {
	return column.String(s.Data[s.Edges[i*s.Stride]+1 : s.Edges[i*s.Stride+1]])
}

// ReadPlain fills dst from the cells that are spelled plainly, as -12.50 or
// 2026-01-31, and returns the indexes of the others, which are for Parse. It
// reuses the storage of rest.
func (p *Parser) ReadPlain(dst []int64, cells Spans, rest []int32) []int32 {
	switch {
	case p.Type.IsNumber():
		return p.plainNumbers(dst, cells, rest)
	case p.Type.Kind == column.Date && p.Layout == nil:
		return plainDates(dst, cells, rest[:0])
	}
	return column.AllRows(rest, len(dst))
}

// plainDigits is how many digits always fit in 64 bits.
const plainDigits = 18

var powersOfTen = func() (p [plainDigits + 1]int64) {
	for i := range p {
		p[i] = int64(column.Pow10(i).Lo)
	}
	return p
}()

const (
	eachByte   = 0x0101010101010101
	zeroDigits = '0' * eachByte
)

// notDigits is not 0 if any byte of w is above 9.
func notDigits(w uint64) uint64 {
	return (w + 0x76*eachByte | w) & (0x80 * eachByte)
}

// plainMark returns the decimal mark to expect, and the number of decimal
// places, if any, at which it could be a thousands mark instead.
func (p *Parser) plainMark() (mark byte, doubtful int) {
	switch {
	case p.Mark != 0:
		return p.Mark, -1
	case p.settled != 0:
		return p.settled, -1
	case p.sawComma:
		return ',', 3
	}
	return '.', 3
}

func (p *Parser) plainNumbers(dst []int64, cells Spans, rest []int32) []int32 {
	mark, doubtful := p.plainMark()
	if scale := int(p.Type.Scale); scale <= 6 && scale != doubtful {
		rest = column.Sized(rest, len(dst))
		rest = rest[:shortNumbers(dst, &cells, newMould(scale, mark), rest)]
	} else {
		rest = column.AllRows(rest, len(dst))
	}
	left := rest[:0]
	for _, i := range rest {
		var ok bool
		if dst[i], ok = p.plainNumber(cells.At(int(i))); !ok {
			left = append(left, i)
		}
	}
	return left
}

// mould describes, as a little-endian word, the last eight bytes of a number
// that is written with exactly as many decimal places as its field has.
type mould struct {
	zero     uint64 // 00000.00
	margin   uint64 // what carries into a byte's high bit if it is further from zero than it may be
	whole    uint64 // the bytes before the mark
	fraction uint64 // and after it
	shortest int
}

func newMould(scale int, mark byte) *mould {
	if scale == 0 {
		return &mould{zero: zeroDigits, margin: 0x76 * eachByte, fraction: ^uint64(0), shortest: 1}
	}
	at := 8 * (7 - scale)
	return &mould{
		zero: zeroDigits ^ uint64('0'^mark)<<at, margin: 0x76*eachByte + 9<<at,
		whole: 1<<at - 1, fraction: ^uint64(0) << (at + 8), shortest: scale + 2,
	}
}

// lastBytes[n] selects the last n bytes of a word.
var lastBytes = func() (masks [9]uint64) {
	for n := range masks {
		masks[n] = ^uint64(0) << (64 - 8*n)
	}
	return masks
}()

// shortNumbers reads the numbers that fit the mould, eight digits at once. It
// lists the others in rest, and returns how many there are.
func shortNumbers(dst []int64, cells *Spans, m *mould, rest []int32) (missed int) {
	data, edges, stride := cells.Data, cells.Edges, cells.Stride
	for i := range dst {
		end := int(edges[i*stride+1])
		start := int(edges[i*stride]) + 1
		var minus int64
		if data[start] == '-' {
			minus = 1
		}
		if n := end - start - int(minus); uint(n) <= 8 && n >= m.shortest {
			w := (binary.LittleEndian.Uint64(data[end-8:end]) ^ m.zero) & lastBytes[n]
			if (w+m.margin|w)&(0x80*eachByte) == 0 {
				w = w&m.whole<<8 | w&m.fraction
				w = (w * (1 + 10<<8) >> 8) & 0x00ff00ff00ff00ff
				w = (w * (1 + 100<<16) >> 16) & 0x0000ffff0000ffff
				dst[i] = (int64(w*(1+10000<<32)>>32) ^ -minus) + minus
				continue
			}
		}
		rest[missed] = int32(i)
		missed++
	}
	return missed
}

// plainNumber reads [-]digits[.digits], if it is sure to fit in 64 bits.
func (p *Parser) plainNumber(s string) (int64, bool) {
	negative := s != "" && s[0] == '-'
	if negative {
		s = s[1:]
	}
	mark, doubtful := p.plainMark()
	var v int64
	whole, places := len(s), 0
	for i := range len(s) {
		switch c := s[i]; {
		case isDigit(c):
			v = v*10 + int64(c-'0')
		case c == mark && places == 0 && i < len(s)-1:
			whole, places = i, len(s)-1-i
		default:
			return 0, false
		}
	}
	scale := int(p.Type.Scale)
	if s == "" || places > scale || whole+scale > plainDigits || places == doubtful && whole <= 3 {
		return 0, false
	}
	if negative {
		v = -v
	}
	return v * powersOfTen[scale-places], true
}

func plainDates(dst []int64, cells Spans, rest []int32) []int32 {
	const (
		dashes = 0xff0000ff00000000
		shape  = zeroDigits&^dashes | '-'*eachByte&dashes // 0000-00-
	)
	// Neighbouring rows mostly fall in one month, so keep the last one worked out.
	month, dayZero := uint64(0x0001_0000_0007_0901), int64(-1) // 1970-01-
	for i, at := 0, 0; i < len(dst); i, at = i+1, at+cells.Stride {
		start, end := int(cells.Edges[at])+1, int(cells.Edges[at+1])
		if end-start == len("2026-01-31") {
			s := cells.Data[start : start+10]
			w := binary.LittleEndian.Uint64(s) ^ shape
			tens, units := s[8]-'0', s[9]-'0'
			day := int(tens)*10 + int(units)
			if w == month && units <= 9 && uint(day-1) < 28 {
				dst[i] = dayZero + int64(day)
				continue
			}
			if notDigits(w)|w&dashes == 0 && units <= 9 {
				pairs := w*10 + w>>8
				if n, ok := civilDay(int(byte(pairs))*100+int(byte(pairs>>16)), int(byte(pairs>>40)), day); ok {
					dst[i], month, dayZero = n, w, n-int64(day)
					continue
				}
			}
		}
		rest = append(rest, int32(i))
	}
	return rest
}
