package cell

import (
	"encoding/binary"
	"math/bits"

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
// 2026-01-31, and appends the indexes of the others to rest. Those are for Parse.
func (p *Parser) ReadPlain(dst []int64, cells Spans, rest []int32) []int32 {
	switch {
	case p.Type.IsNumber() && p.Type.Scale <= plainDigits-8:
		return p.plainNumbers(dst, cells, rest)
	case p.Type.Kind == column.Date && p.Layout == nil:
		return plainDates(dst, cells, rest)
	}
	for i := range dst {
		rest = append(rest, int32(i))
	}
	return rest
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

// notDigits flags the bytes of w that are above 9.
func notDigits(w uint64) uint64 {
	return (w&(0x7f*eachByte) + 0x76*eachByte | w) & (0x80 * eachByte)
}

// plainMark returns the decimal mark to expect, and the number of decimal
// places, if any, at which it could be a thousands mark instead.
func (p *Parser) plainMark() (mark byte, doubtful int) {
	switch {
	case p.Mark != 0:
		return p.Mark, -1
	case p.pointIsSafe:
		return '.', -1
	}
	return '.', 3
}

func (p *Parser) plainNumbers(dst []int64, cells Spans, rest []int32) []int32 {
	mark, doubtful := p.plainMark()
	data, scale := cells.Data, int(p.Type.Scale)
	for i, at := 0, 0; i < len(dst); i, at = i+1, at+cells.Stride {
		start, end := int(cells.Edges[at])+1, int(cells.Edges[at+1])
		minus := 0
		if data[start] == '-' {
			minus = 1
		}
		if n := end - start - minus; uint(n-1) < 8 {
			// The last eight bytes as digits, with zeros in place of what precedes the number.
			unused := uint(8-n) * 8 & 63
			w := (binary.LittleEndian.Uint64(data[end-8:end]) ^ zeroDigits) >> unused << unused
			places, ok := 0, true
			if others := notDigits(w); others != 0 {
				shift := uint(bits.TrailingZeros64(others)) & 56
				places = 7 - int(shift/8)
				ok = others&(others-1) == 0 && byte(w>>shift) == mark^'0' && uint(places-1) < uint(scale) && places != doubtful
				below := uint64(1)<<shift - 1
				w = w&below<<8 | w&(^below<<8)
			}
			if ok {
				w = (w * (1 + 10<<8) >> 8) & 0x00ff00ff00ff00ff
				w = (w * (1 + 100<<16) >> 16) & 0x0000ffff0000ffff
				w = w * (1 + 10000<<32) >> 32
				dst[i] = (int64(w)*powersOfTen[scale-places] ^ int64(-minus)) + int64(minus)
				continue
			}
		} else if v, ok := p.plainNumber(column.String(data[start:end])); ok {
			dst[i] = v
			continue
		}
		rest = append(rest, int32(i))
	}
	return rest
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
