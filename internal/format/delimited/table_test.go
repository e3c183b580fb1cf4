package delimited

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/format"
)

var ledgerFields = fieldsOf("id:text store:text paid:decimal(2) day:date note:text")

// ledger returns a file with the columns of ledgerFields, and some unwanted ones after each.
func ledger(rows, unwanted int) string {
	var b strings.Builder
	write := func(filler string, cells ...string) {
		b.WriteString(strings.Join(cells, strings.Repeat(","+filler, unwanted)+",") + "\n")
	}
	write("other", "id", "store", "paid", "day", "note")
	for i := range rows {
		note := []string{`"say ""hi"", twice"`, "", "ok", "ok", "fine", "ok", "门店"}[i%7]
		write("x1234"[:i%6], fmt.Sprint("E", i), fmt.Sprint("S", i%90), fmt.Sprintf("%d.%02d", i*37%5000-99, i%100), fmt.Sprintf("2026-11-%02d", 1+i%30), note)
	}
	return b.String()
}

func mustOpen(t testing.TB, path string, fields []format.Field, tuning Tuning) format.Table {
	t.Helper()
	table, err := openPath(path, "in.csv", fields, format.Options{}, tuning)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = table.Close() }) // some tests have closed it already
	return table
}

func TestEncodedFilesReadLikeUTF8AndKeepTheirOwnDigest(t *testing.T) {
	text := ledger(600, 1)
	want := read(t, writeFile(t, text), ledgerFields, format.Options{})
	for _, c := range []struct {
		stored encoding.Encoding
		named  string
	}{
		{simplifiedchinese.GB18030, "gb18030"},
		{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), ""},
		{unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "utf-16"},
		{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "utf-16be"},
		{unicode.UTF8BOM, "gb18030"},
	} {
		stored, err := c.stored.NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		got := readEveryWay(t, writeFile(t, stored), ledgerFields, format.Options{Encoding: c.named}, 1001)
		if len(got.records) != 600 || got.String() != want.String() {
			t.Errorf("%v reads differently: %.200s", c.stored, got)
		}
		wantStats := format.Stats{Bytes: int64(len(stored)), Lines: 601, Digest: digest.Of([]byte(stored)), Separator: ",", HeaderLine: 1}
		if !reflect.DeepEqual(got.stats, wantStats) {
			t.Errorf("%v: got %+v, want %+v", c.stored, got.stats, wantStats)
		}
	}
}

func TestLimits(t *testing.T) {
	full := strings.Repeat("x", maxRecord-2)
	for _, c := range []struct {
		name, content string
		records       int
		err           string
	}{
		{"at the limit", "a,b\n1,2\n1," + full + "\n1,2\n", 3, ""},
		{"a byte over", "a,b\n1,2\n1,x" + full + "\n1,2\n", 1, "in.csv:3: this record is longer than the limit of 4 MiB; look for an unclosed quote"},
		{"a byte over at the end", "a,b\n1,x" + full, 0, "in.csv:2: this record is longer"},
		{"an unclosed quote", "a,b\n\"1\n\",2\n1,\"" + strings.Repeat("\"\"\n", maxRecord/2), 1, "in.csv:4: this record is longer"},
		{"an endless header", "a,b" + full, 0, "in.csv:1: this record is longer"},
		{"too many columns", "a" + strings.Repeat(",", maxColumns) + "\n", 0, "in.csv:1: the header has more than the limit of 65536 columns"},
		{"the most columns", strings.Repeat("z,", maxColumns-1) + "a\n" + strings.Repeat(",", maxColumns-1) + "1", 1, ""},
		{"a header too far down", strings.Repeat("title\n", headerLines) + "a\n", 0, `in.csv:1: the header has no column "a"`},
	} {
		for _, size := range []int{0, 61} {
			got := reading{}
			if table, err := openPath(writeFile(t, c.content), "in.csv", fieldsOf("a:text"), format.Options{}, Tuning{BlockSize: size}); err != nil {
				got.err = err
			} else {
				got = drain(t, table, 1+size%2)
			}
			if len(got.records) != c.records || (got.err == nil) != (c.err == "") || got.err != nil && !strings.HasPrefix(got.err.Error(), c.err) {
				t.Errorf("%s, blocks of %d: %d records and %v; want %d and %q", c.name, size, len(got.records), got.err, c.records, c.err)
			}
		}
	}
}

func TestStopLeavesAnUnbrokenRun(t *testing.T) {
	table := mustOpen(t, writeFile(t, "a\n"+strings.Repeat("1\n", 100_000)), fieldsOf("a:integer"), Tuning{BlockSize: 40_000})
	cursors := []format.Cursor{table.Cursor(), table.Cursor()}
	seen := map[int64]bool{}
	next := func(c format.Cursor) bool {
		b, err := c.Next()
		if err != nil || b != nil && b.Batch.Len > blockRows {
			t.Fatalf("got the error %v, or too long a block", err)
		}
		for i := 0; b != nil && i < len(b.Lines); i++ {
			seen[b.Lines[i]] = true
		}
		return b != nil
	}
	for _, c := range cursors {
		next(c)
	}
	table.Stop()
	for _, c := range cursors {
		for next(c) {
		}
	}
	if len(seen) != 39_999 || !seen[2] || !seen[40_000] {
		t.Errorf("saw %d lines, want 2 to 40000", len(seen))
	}
}

func TestBlocksForgetWhatTheReceiverDid(t *testing.T) {
	fields := fieldsOf("skipped:text a:integer")[1:]
	c := mustOpen(t, writeFile(t, "a\n1\n2\n"), fields, Tuning{BlockSize: 4}).Cursor()
	for want := int64(1); want <= 2; want++ {
		b, err := c.Next()
		if err != nil {
			t.Fatal(err)
		}
		cols := b.Batch.Cols
		if len(cols) != 2 || cols[0].Type.Kind != column.None || cols[0].Len() != 0 || cols[1].Value(0) != (column.Value{Number: column.Int(want)}) {
			t.Fatalf("block %d is %+v", want, b.Batch)
		}
		b.Batch.Shape(1, 3)
		for i := range b.Batch.Cols {
			b.Batch.Cols[i].ResetNull(column.Type{Kind: column.Text}, 1)
		}
	}
}

func TestReadingDoesNotAllocate(t *testing.T) {
	c := mustOpen(t, writeFile(t, ledger(30_000, 1)), ledgerFields, Tuning{BlockSize: 16 << 10}).Cursor()
	next := func() {
		if b, err := c.Next(); b == nil || len(b.Bad) > 0 {
			t.Fatal(b, err)
		}
	}
	for range 10 {
		next()
	}
	if allocations := testing.AllocsPerRun(50, next); allocations > 0 {
		t.Errorf("%v allocations a block", allocations)
	}
}

func TestAFileThatChangesSizeIsRefused(t *testing.T) {
	text := ledger(100, 0)
	for _, size := range []int{len(text) - 1, len(text) + 1} {
		path := writeFile(t, text)
		table := mustOpen(t, path, ledgerFields, Tuning{})
		if err := os.Truncate(path, int64(size)); err != nil {
			t.Fatal(err)
		}
		if got := drain(t, table, 2); !errors.Is(got.err, errChanged) {
			t.Errorf("at %d bytes of %d: got %v", size, len(text), got.err)
		}
	}
}

func TestUnreadablePaths(t *testing.T) {
	dir := t.TempDir()
	if err := read(t, filepath.Join(dir, "absent"), nil, format.Options{}).err; !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
	if err := read(t, dir, nil, format.Options{}).err; err == nil || !strings.HasPrefix(err.Error(), "in.csv: the file cannot be read") {
		t.Errorf("a folder: got %v", err)
	}
}

func TestEstimateIsClose(t *testing.T) {
	lines, bytesPerLine := mustOpen(t, writeFile(t, ledger(5000, 9)), ledgerFields, Tuning{}).Estimate()
	if lines < 4500 || lines > 5500 || bytesPerLine < 20 || bytesPerLine > 40 {
		t.Errorf("got %d lines of %d wanted bytes; there are 5001 of about 30", lines, bytesPerLine)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, unwanted := range []int{1, 30} {
		text := ledger(100_000, unwanted)
		path := writeFile(b, text)
		for _, portable := range []bool{false, true} {
			b.Run(fmt.Sprintf("columns=%d/portable=%t", 5+4*unwanted, portable), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					table := mustOpen(b, path, ledgerFields, Tuning{Portable: portable})
					for c, more := table.Cursor(), true; more; {
						block, err := c.Next()
						if more = block != nil; err != nil {
							b.Fatal(err)
						}
					}
					if err := table.Close(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
