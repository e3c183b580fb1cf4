package engine

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
)

// PostgreSQL spends much of a COPY on parsing numbers and times. Its binary format moves that work to this side.
const binaryHeader, binaryTrailer = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", "\xff\xff"

// packer adds the binary form of a value in COPY's text. It takes only the usual spellings, and leaves the rest to the server.
type packer func(dst, text []byte) (_ []byte, ok bool)

// packersFor returns nil if any of the columns has a type whose binary form is not known here.
func packersFor(columns []Column) (all []packer) {
	for _, c := range columns {
		base, _, _ := strings.Cut(sizes.ReplaceAllString(c.Declared, ""), " collate ")
		p := packers[base]
		switch base {
		case "date":
			p = new(calendar).packDate
		case "timestamp", "timestamp without time zone", "timestamptz", "timestamp with time zone":
			p = new(calendar).packMoment
		}
		if p == nil {
			return nil
		}
		all = append(all, p)
	}
	return all
}

var packers = map[string]packer{
	"smallint": packInteger(2), "integer": packInteger(4), "bigint": packInteger(8), "numeric": packDecimal,
	"text": packText, "character varying": packText, "character": packText, "json": packText,
	"jsonb": func(dst, text []byte) ([]byte, bool) { return packText(append(dst, 1), text) },
	"real": func(dst, text []byte) ([]byte, bool) {
		x, ok := usualFloat(text, 32)
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(x))), ok
	},
	"double precision": func(dst, text []byte) ([]byte, bool) {
		x, ok := usualFloat(text, 64)
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(x)), ok
	},
	"boolean": func(dst, text []byte) ([]byte, bool) {
		if string(text) == "true" {
			return append(dst, 1), true
		}
		return append(dst, 0), string(text) == "false"
	},
	"bytea": func(dst, text []byte) ([]byte, bool) {
		digits, marked := bytes.CutPrefix(text, []byte(`\\x`))
		dst, err := hex.AppendDecode(dst, digits)
		return dst, marked && err == nil
	},
	"uuid": func(dst, text []byte) ([]byte, bool) {
		if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
			return dst, false
		}
		for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
			var err error
			if dst, err = hex.AppendDecode(dst, group); err != nil {
				return dst, false
			}
		}
		return dst, true
	},
}

// packRows adds the binary form of whole rows of COPY's text.
func packRows(dst, text []byte, packers []packer) (_ []byte, ok bool) {
	for len(text) > 0 {
		dst = binary.BigEndian.AppendUint16(dst, uint16(len(packers)))
		for i, pack := range packers {
			ending := byte('\t')
			if i == len(packers)-1 {
				ending = '\n'
			}
			end := bytes.IndexByte(text, ending)
			value := text[:end]
			if text, dst = text[end+1:], append(dst, 0xff, 0xff, 0xff, 0xff); string(value) == `\N` {
				continue
			}
			start := len(dst)
			if dst, ok = pack(dst, value); !ok {
				return dst, false
			}
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst, true
}

var unescaped = [256]byte{'\\': '\\', 't': '\t', 'n': '\n', 'r': '\r'}

func packText(dst, text []byte) ([]byte, bool) {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 {
			return append(dst, text...), true
		} else if unescaped[text[at+1]] == 0 {
			return dst, false
		}
		dst, text = append(append(dst, text[:at]...), unescaped[text[at+1]]), text[at+2:]
	}
}

func packInteger(width int) packer {
	return func(dst, text []byte) ([]byte, bool) {
		n, err := strconv.ParseInt(column.String(text), 10, 8*width)
		return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*width))[:len(dst)+width], err == nil
	}
}

// usualFloat leaves out what Go reads in its own way: hexadecimals, names, and what is so small that it becomes zero.
func usualFloat(text []byte, bits int) (x float64, ok bool) {
	x, err := strconv.ParseFloat(column.String(text), bits)
	return x, err == nil && len(bytes.Trim(text, "0123456789.eE+-")) == 0 && (x != 0 || !bytes.ContainsAny(text, "123456789"))
}

// packDecimal gives the count of its digits in base 10,000, the power of the first, its sign, its places, and those digits.
func packDecimal(dst, text []byte) ([]byte, bool) {
	const longest, minus = 1000, 0x4000
	var sign, digit uint16
	if len(text) > 0 && text[0] == '-' {
		sign, text = minus, text[1:]
	}
	point, places := bytes.IndexByte(text, '.'), 0
	if point < 0 {
		point = len(text)
	} else {
		places = len(text) - point - 1
	}
	if point == 0 || len(text) > longest {
		return dst, false
	}
	before := (point + 3) / 4
	for _, word := range [...]uint16{uint16(before + (places+3)/4), uint16(before - 1), sign, uint16(places)} {
		dst = binary.BigEndian.AppendUint16(dst, word)
	}
	filled := 4*before - point
	for i, b := range text {
		if i == point {
			continue
		} else if b-'0' > 9 {
			return dst, false
		}
		if digit, filled = 10*digit+uint16(b-'0'), filled+1; filled == 4 {
			dst, digit, filled = binary.BigEndian.AppendUint16(dst, digit), 0, 0
		}
	}
	if filled > 0 {
		dst = binary.BigEndian.AppendUint16(dst, digit*[...]uint16{1: 1000, 100, 10}[filled])
	}
	return dst, true
}

// calendar remembers the last date of a column, since rows near each other are mostly of one day.
type calendar struct {
	text []byte
	day  int64
}

// dayOf counts from 2000-01-01, as PostgreSQL does.
func (c *calendar) dayOf(text []byte) (day int64, ok bool) {
	const secondsTo2000, secondsOfDay = 946_684_800, 86_400
	if c.text == nil || !bytes.Equal(text, c.text) {
		t, err := time.Parse(time.DateOnly, column.String(text))
		if err != nil || t.Year() < 1 {
			return 0, false
		}
		c.text, c.day = append(c.text[:0], text...), (t.Unix()-secondsTo2000)/secondsOfDay
	}
	return c.day, true
}

func (c *calendar) packDate(dst, text []byte) ([]byte, bool) {
	day, ok := c.dayOf(text)
	return binary.BigEndian.AppendUint32(dst, uint32(day)), ok
}

// packMoment serves with a zone and without, since the session is in UTC.
func (c *calendar) packMoment(dst, text []byte) ([]byte, bool) {
	const whole, finest = len(time.DateTime), len(time.DateTime + ".000000")
	text = bytes.TrimSuffix(text, []byte("Z"))
	if len(text) < whole || len(text) > finest || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' || len(text) > whole && text[whole] != '.' {
		return dst, false
	}
	n, ok := c.dayOf(text[:10])
	for i, limit := range [...]int64{24, 60, 60} {
		tens, units := text[11+3*i]-'0', text[12+3*i]-'0'
		part := 10*int64(tens) + int64(units)
		n, ok = n*limit+part, ok && units <= 9 && part < limit
	}
	for i := whole + 1; i < finest; i++ {
		if n *= 10; i < len(text) {
			n, ok = n+int64(text[i]-'0'), ok && text[i]-'0' <= 9
		}
	}
	return binary.BigEndian.AppendUint64(dst, uint64(n)), ok
}
