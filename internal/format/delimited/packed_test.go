package delimited

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/format"
)

func succeed[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func gzipped(text string, level int) string {
	var b bytes.Buffer
	w := succeed(gzip.NewWriterLevel(&b, level))
	succeed(io.WriteString(w, text))
	succeed(0, w.Close())
	return b.String()
}

// zipped puts the file between two that are skipped, and must still be hashed.
func zipped(name, text string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, member := range []string{".before", name, "__MACOSX/after"} {
		succeed(io.WriteString(succeed(w.Create(member)), text))
	}
	succeed(0, w.Close())
	return b.String()
}

func packings(text string) map[string]string {
	return map[string]string{
		"gzip":        gzipped(text[:9], 1) + gzipped(text[9:], 1),
		"zstd":        string(succeed(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil)),
		"zip":         zipped("a.csv", text),
		"zip in gzip": gzipped(zipped("a.csv", text), 1),
	}
}

// ambiguous has amounts that only its last row settles.
func ambiguous(rows int) string {
	var b strings.Builder
	b.WriteString("id;paid\n")
	for i := range rows {
		fmt.Fprintf(&b, "%08x;1.250\n", uint32(i)*2654435761)
	}
	return b.String() + "last;2,50\n"
}

var idAndPaid = fieldsOf("id:text paid:decimal(2)")

func TestAPackedFileReadsLikeThePlainOne(t *testing.T) {
	for encoding, text := range map[string]string{"": ambiguous(9000) + "bad\n", "gb18030": ambiguous(5) + "\xc3\xf7;1\n"} {
		opts := format.Options{Encoding: encoding}
		want := read(t, writeFile(t, text), idAndPaid, opts)
		for name, stored := range packings(text) {
			got := readEveryWay(t, writeFile(t, stored), idAndPaid, opts, 1000)
			if got.err != nil || got.String() != want.String() || got.stats.Lines != want.stats.Lines {
				t.Errorf("%s %s: got %d records and %v, want %d", name, encoding, len(got.records), got.err, len(want.records))
			}
			if got.stats.Digest != digest.Of([]byte(stored)) || got.bytes != int64(len(stored)) {
				t.Errorf("%s %s: %+v is not of the %d stored bytes", name, encoding, got.stats, len(stored))
			}
		}
	}
}

func TestAPackedFileIsEstimatedByItsText(t *testing.T) {
	const rows = 100_000
	for name, stored := range packings(ambiguous(rows)) {
		table := mustOpen(t, writeFile(t, stored), idAndPaid, Tuning{})
		if lines, _ := table.Estimate(); lines < rows*0.7 || lines > rows*1.3 {
			t.Errorf("%s: estimated %d lines", name, lines)
		}
		succeed(0, table.Close())
	}
}

func TestADamagedArchiveIsBlamedBeforeItsText(t *testing.T) {
	stored := gzipped(ambiguous(100_000), gzip.NoCompression)
	for _, c := range []struct{ stored, want string }{
		{stored[:len(stored)-20], "cut off"},
		{stored[:len(stored)-1], "cut off"},
		{strings.Replace(stored, "paid", "pain", 1), "damaged"},
		{strings.Replace(stored, "1.250", "1;250", 1), "damaged"},
		{strings.Replace(stored, "1.250", "1.251", 1), "damaged"},
	} {
		got := read(t, writeFile(t, c.stored), idAndPaid, format.Options{})
		if got.err == nil || !strings.HasPrefix(got.err.Error(), "in.csv: the archive is "+c.want) || strings.Contains(got.String(), "bad in.csv") {
			t.Errorf("got %d records and %v, want no bad ones and %s", len(got.records), got.err, c.want)
		}
	}
}

func TestAnArchiveThatGrowsIsRefused(t *testing.T) {
	stored := gzipped(ambiguous(3), 1)
	path := writeFile(t, stored)
	table := mustOpen(t, path, idAndPaid, Tuning{})
	succeed(0, os.WriteFile(path, []byte(stored+stored), 0o600))
	if got := drain(t, table, 1); got.err == nil || !strings.Contains(got.err.Error(), "changed size") {
		t.Errorf("got %v", got)
	}
}

func TestAWorkbookIsNotUnpacked(t *testing.T) {
	got := read(t, writeFile(t, zipped("[Content_Types].xml", "<x/>")), idAndPaid, format.Options{})
	if got.err == nil || !strings.Contains(got.err.Error(), "is a workbook") {
		t.Errorf("got %v", got)
	}
}
