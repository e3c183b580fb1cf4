package result

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/row"
)

// Names turns a side's places in file order back into files and lines.
type Names struct {
	// Several says that the side has several files, so that names include them.
	Several bool
	// Carried counts the rows of earlier dates, which have the first places. They are named carried:1 and so on.
	Carried int64
	// Last is the last place in file order. Only Order needs it.
	Last int64

	files    []file
	byPrefix map[string]int
	quoted   bool
}

const carriedPrefix = "carried:"

// HeldDetail is the detail of a break that took part in no pass.
const HeldDetail = "held out of the passes by a decision in the books"

// IsPlain reports whether each of the side's own records is named by just its place among them.
func (n *Names) IsPlain() bool { return !n.Several && n.files[0].locator == nil }

type file struct {
	name    string
	prefix  string         // the name as records carry it
	base    int64          // a record's order is this plus its line, or its number
	locator format.Locator // nil if no line has several records
}

// AddFile notes the next file, whose records' orders are above base.
func (n *Names) AddFile(name string, base int64, locator format.Locator) {
	f := file{name: name, base: base, locator: locator}
	if n.Several {
		if f.prefix = percentEncode(name) + ":"; f.prefix == carriedPrefix && n.Carried > 0 {
			f.prefix = "./" + f.prefix
		}
		n.quoted = n.quoted || strings.ContainsAny(f.prefix, `,"`)
		if n.byPrefix == nil {
			n.byPrefix = map[string]int{}
		}
		n.byPrefix[f.prefix] = len(n.files)
	}
	n.files = append(n.files, f)
}

// percentEncode keeps a list of names splittable at white space.
func percentEncode(name string) string {
	var b strings.Builder
	for len(name) > 0 {
		r, size := utf8.DecodeRuneInString(name)
		if r == '%' || unicode.IsSpace(r) || unicode.IsControl(r) || r == utf8.RuneError {
			for i := range size {
				fmt.Fprintf(&b, "%%%02X", name[i])
			}
		} else {
			b.WriteRune(r)
		}
		name = name[size:]
	}
	return b.String()
}

// FileOf returns the position, among the files, of the one that holds a record.
func (n *Names) FileOf(order int64) int {
	if len(n.files) == 1 {
		return 0
	}
	return max(0, sort.Search(len(n.files), func(i int) bool { return n.files[i].base >= order })-1)
}

// Place returns where a record starts.
func (n *Names) Place(order int64) fault.Place {
	if order <= n.Carried {
		return fault.Place{File: n.Name(order)}
	}
	f := &n.files[n.FileOf(order)]
	line, _ := f.locate(order)
	return fault.Place{File: f.name, Line: line}
}

func (f *file) locate(order int64) (line, nth int64) {
	if f.locator == nil {
		return order - f.base, 1
	}
	return f.locator.Locate(order - f.base)
}

// appendPlace adds 17, or 17.2 for the second record on that line.
func (f *file) appendPlace(dst []byte, order int64) []byte {
	line, nth := f.locate(order)
	if dst = appendLine(dst, line); nth > 1 {
		dst = appendLine(append(dst, '.'), nth)
	}
	return dst
}

// Brief names a row for a reader, with only its first record if it has many.
func (n *Names) Brief(lister *row.Lister, order int64, others string) string {
	return string(n.AppendBrief(nil, lister, order, others))
}

// AppendBrief adds what Brief returns.
func (n *Names) AppendBrief(dst []byte, lister *row.Lister, order int64, others string) []byte {
	const most = 6
	dst = n.appendName(dst, order)
	if count := row.Count(others); count > most {
		return fmt.Appendf(dst, " and %d more", count-1)
	} else if count > 1 {
		lister.Each(others, func(order int64) { dst = n.appendName(append(dst, ' '), order) })
	}
	return dst
}

// AppendList adds the names of a row's records, with no quoting. Past about so
// many bytes it only counts them, and reports that the list is not whole.
func (n *Names) AppendList(dst []byte, lister *row.Lister, order int64, others string, most int) (_ []byte, whole bool) {
	end, more := len(dst)+most, 0
	dst = n.appendName(dst, order)
	if others != "" {
		lister.Each(others, func(order int64) {
			if before := len(dst); more > 0 {
				more++
			} else if dst = n.appendName(append(dst, ' '), order); len(dst) > end {
				dst, more = dst[:before], 1
			}
		})
	}
	if more > 0 {
		dst = fmt.Appendf(dst, " and %d more", more)
	}
	return dst, more == 0
}

func (n *Names) appendName(dst []byte, order int64) []byte {
	if order <= n.Carried {
		return appendLine(append(dst, carriedPrefix...), order)
	}
	f := &n.files[n.FileOf(order)]
	return f.appendPlace(append(dst, f.prefix...), order)
}

// WriteCell adds a cell that lists a row's records, and shows each to seen.
func (n *Names) WriteCell(p *Part, lister *row.Lister, order int64, others string, seen func(order int64)) {
	if f := &n.files[0]; others == "" && !n.Several && f.locator == nil && order > n.Carried { // most of a result
		p.Bytes = appendLine(p.Bytes, order-f.base)
		seen(order)
		return
	}
	if n.quoted {
		p.Bytes = append(p.Bytes, '"')
	}
	if n.Several && order > n.Carried && startsFormula(n.files[n.FileOf(order)].prefix) {
		p.Bytes = append(p.Bytes, '\'')
	}
	p.Bytes = n.append(p.Bytes, order)
	seen(order)
	if others != "" {
		lister.Each(others, func(order int64) {
			p.Bytes = n.append(append(p.Bytes, ' '), order)
			p.Relieve()
			seen(order)
		})
	}
	if n.quoted {
		p.Bytes = append(p.Bytes, '"')
	}
}

func (n *Names) append(dst []byte, order int64) []byte {
	if order <= n.Carried {
		return n.appendName(dst, order)
	}
	f := &n.files[n.FileOf(order)]
	return f.appendPlace(appendDoubled(dst, f.prefix), order)
}

// appendLine spells a line's number. It works out eight digits at once, since a
// result is mostly these.
func appendLine(dst []byte, line int64) []byte {
	if line < 1 || line >= 1e8 {
		return strconv.AppendInt(dst, line, 10)
	}
	n := uint64(line)
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	twos := (fours-100*hundreds)<<16 | hundreds
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	digits := (twos-10*tens)<<8 | tens
	zeros := bits.TrailingZeros64(digits) / 8
	dst = binary.LittleEndian.AppendUint64(dst, (digits|0x30303030_30303030)>>(8*zeros))
	return dst[:len(dst)-zeros]
}
