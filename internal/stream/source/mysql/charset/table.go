package charset

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"
)

// table is a set as the server reads it. A code is its bytes as a big-endian number.
type table struct {
	short   [1 << 16]rune   // codes of one and two bytes; 0 for none
	long    map[uint32]rune // of three and four
	codes   map[rune]uint32
	gb18030 bool
}

// GB 18030 numbers the characters beyond U+FFFF in order, from this code of four bytes on.
const firstSupplementary = 0x90

// Learn asks the server for each character of a set whose longest has some bytes.
func Learn(ctx context.Context, db *sql.DB, name string, longest int) (*Charset, error) {
	t := &table{long: map[uint32]rune{}, codes: map[rune]uint32{}, gb18030: name == "gb18030"}
	for b := range rune(256) {
		t.short[b] = private + b
	}
	shapes := [][][2]int{{{0, 0xFF}}}
	if longest > 1 {
		shapes = append(shapes, [][2]int{{0x81, 0xFE}, {0x40, 0xFE}})
	}
	if longest == 3 {
		shapes = append(shapes, [][2]int{{0x8F, 0x8F}, {0xA1, 0xFE}, {0xA1, 0xFE}})
	}
	if t.gb18030 {
		shapes = append(shapes, [][2]int{{0x81, 0x84}, {'0', '9'}, {0x81, 0xFE}, {'0', '9'}})
	}
	for _, shape := range shapes {
		if err := t.learn(ctx, db, question(name, shape)); err != nil {
			return nil, fmt.Errorf("reading the character set %s: %w", name, err)
		}
	}
	return &Charset{Name: name, table: t}, nil
}

// question selects each well-formed code whose bytes lie in some ranges, its UTF-8, and whether that leads back to it.
func question(name string, ranges [][2]int) string {
	var bytes, sources []string
	for i, r := range ranges {
		var numbers []string
		for n := r[0]; n <= r[1]; n++ {
			numbers = append(numbers, "SELECT "+strconv.Itoa(n)+" n")
		}
		bytes, sources = append(bytes, fmt.Sprintf("b%d.n", i)), append(sources, fmt.Sprintf("(%s) b%d", strings.Join(numbers, " UNION ALL "), i))
	}
	code := "CHAR(" + strings.Join(bytes, ",") + ")"
	char := fmt.Sprintf("CONVERT(%s USING `%s`)", code, name)
	return fmt.Sprintf("SELECT %[1]s, CONVERT(%[2]s USING utf8mb4), HEX(CONVERT(CONVERT(%[2]s USING utf8mb4) USING `%[3]s`)) <=> HEX(%[1]s) FROM %[4]s WHERE CHAR_LENGTH(%[2]s) = 1 AND HEX(%[2]s) = HEX(%[1]s)",
		code, char, name, strings.Join(sources, ","))
}

func (t *table) learn(ctx context.Context, db *sql.DB, question string) error {
	rows, err := db.QueryContext(ctx, question)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var raw, text sql.RawBytes
		var usual bool
		if err := rows.Scan(&raw, &text, &usual); err != nil {
			return err
		}
		var code uint32
		for _, b := range raw {
			code = code<<8 | uint32(b)
		}
		r, size := utf8.DecodeRune(text)
		if size == 0 || (r == '?' || r == 0) && code != uint32(r) || r == utf8.RuneError && !t.gb18030 {
			if r = private + rune(code&0xFFFF); code > 0xFFFF {
				r += 0x10000
			}
		}
		if code > 0xFFFF {
			t.long[code] = r
		} else {
			t.short[code] = r
		}
		if _, known := t.codes[r]; usual || !known {
			t.codes[r] = code
		}
	}
	return rows.Err()
}

func (t *table) decode(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := t.short[text[0]], 1
		if text[0] >= 0x80 && len(text) > 1 {
			if wide, n := t.wide(text); wide != 0 {
				r, size = wide, n
			}
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

// wide returns the character of several bytes that text starts with, or 0.
func (t *table) wide(text []byte) (rune, int) {
	switch r := t.short[binary.BigEndian.Uint16(text)]; {
	case r != 0 || len(t.long) == 0 || len(text) < 3:
		return r, 2
	case !t.gb18030 || len(text) < 4:
		return t.long[uint32(text[0])<<16|uint32(binary.BigEndian.Uint16(text[1:]))], 3
	case text[0] < firstSupplementary:
		return t.long[binary.BigEndian.Uint32(text)], 4
	}
	r := 0x10000 + ((rune(text[0]-firstSupplementary)*10+rune(text[1]-'0'))*126+rune(text[2]-0x81))*10 + rune(text[3]-'0')
	if text[1]-'0' > 9 || text[2]-0x81 > 125 || text[3]-'0' > 9 || r > utf8.MaxRune {
		return 0, 0
	}
	return r, 4
}

func (t *table) encode(dst []byte, r rune) ([]byte, bool) {
	code, known := t.codes[r]
	if n := r - 0x10000; !known && t.gb18030 && n >= 0 {
		return append(dst, byte(firstSupplementary+n/12600), byte('0'+n/1260%10), byte(0x81+n/10%126), byte('0'+n%10)), true
	}
	for shift := max(bits.Len32(code)-1, 0) &^ 7; shift >= 0; shift -= 8 {
		dst = append(dst, byte(code>>shift))
	}
	return dst, known
}
