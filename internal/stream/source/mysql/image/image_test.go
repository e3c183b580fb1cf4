package image

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source/mysql/charset"
)

var dialect = Dialect{Charset: func(int) (*charset.Charset, error) { return charset.UTF8, nil }}

// Each sample is the type and size of one column, more metadata, a value, and its spelling or "" if it is damaged.
var samples = [][4]string{
	{"09 00", "01 01 00", "ffffff", "-1"},
	{"08 00", "01 01 80", "ffffffffffffffff", "18446744073709551615"},
	{"f6 02 0e04", "01 01 00", "810dfb38d204d2", "1234567890.1234"},
	{"f6 02 0e04", "01 01 00", "7ef204c72dfb2d", "-1234567890.1234"},
	{"f6 02 0202", "01 01 00", "85", "0.05"},
	{"f6 02 0202", "01 01 00", "ff", ""},
	{"13 01 02", "", "7ffffff6", "-00:00:00.1"},
	{"11 01 06", "", "0000003d000064", "1970-01-01T00:01:01.0001Z"},
	{"12 01 00", "", "8000000000", "0000-00-00 00:00:00"},
	{"fe 02 fe03", "03 01 3f", "01 61", "a\x00\x00"},
	{"0f 02 0001", "03 01 2d", "c800" + strings.Repeat("61", 200), strings.Repeat("a", 200)},
	{"0f 02 0001", "03 01 2d", "0500 61", ""},
	{"8d 02 0a00", "03 01 2d", "02 0061", "a"},
	{"8c 01 01", "03 01 2d", "05 8901 4b0400", "a"},
	{"8c 01 01", "03 01 2d", "05 8902 4b0400", ""},
	{"fe 02 f801", "0b 01 2d 05 05 02 0161 0162", "03", "a,b"},
	{"fe 02 f701", "0b 01 2d 06 05 02 0161 0162", "03", ""},
	{"f5 01 01", "", "0d 00 0100 0c00 0b000100 05ffff 61", `{"a": -1}`},
	{"f5 01 01", "", "09 0b 0000000000001040", "4.0"},
	{"f5 01 01", "", "08 02 0100 0700 020000", ""}, // an array that holds itself
}

func sample(s [4]string) (tableMap, row []byte) {
	tableMap, _ = hex.DecodeString(strings.ReplaceAll("01"+s[0]+"01 04 02 0163"+s[1], " ", ""))
	row, _ = hex.DecodeString(strings.ReplaceAll("00"+s[2], " ", ""))
	return tableMap, row
}

func TestValues(t *testing.T) {
	var d Decoder
	for _, s := range samples {
		tableMap, image := sample(s)
		l, err := Parse(tableMap, dialect)
		if err != nil {
			t.Fatalf("%v: %v", s, err)
		}
		row, rest, err := d.AppendRow(nil, l, image)
		if s[3] == "" {
			if err == nil {
				t.Errorf("%v: read as %q", s, row)
			}
			continue
		}
		if err != nil || len(rest) > 0 || string(row) != string(change.RowOf(s[3])) {
			t.Errorf("%v: got %q, %v", s, row, err)
		}
		if n := testing.AllocsPerRun(10, func() { _, _, _ = d.AppendRow(row[:0], l, image) }); n > 0 && !l.fields[0].compressed {
			t.Errorf("%v: %v allocations", s, n)
		}
	}
}

func FuzzAnyBytesGiveARowOrAnError(f *testing.F) {
	for _, s := range samples {
		tableMap, image := sample(s)
		f.Add(tableMap, image)
	}
	f.Fuzz(func(t *testing.T, tableMap, image []byte) {
		l, err := Parse(tableMap, dialect)
		if err != nil {
			return
		}
		row, rest, err := new(Decoder).AppendRow(nil, l, image)
		if err != nil {
			return
		}
		if change.Row(row).Count() != len(l.Columns) || len(rest) >= len(image) {
			t.Fatalf("got %q for %d columns", row, len(l.Columns))
		}
		for i, cell := range change.Row(row).Cells(nil) {
			if l.Columns[i].Kind == change.JSON && cell != nil && !json.Valid(cell) {
				t.Errorf("%q is not JSON", cell)
			}
		}
	})
}
