package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/fault"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func finish(b *bytes.Buffer, w io.WriteCloser, text string) string {
	must(io.WriteString(w, text))
	must(0, w.Close())
	return b.String()
}

func gz(text string) string {
	var b bytes.Buffer
	return finish(&b, gzip.NewWriter(&b), text)
}

func zst(text string) string {
	var b bytes.Buffer
	return finish(&b, must(zstd.NewWriter(&b, zstd.WithEncoderConcurrency(1))), text)
}

// zipWith takes names and contents in turn.
func zipWith(header zip.FileHeader, members ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	for i := 0; i < len(members); i += 2 {
		h, create := header, w.CreateHeader
		if h.Name = members[i]; h.UncompressedSize64 > 0 {
			create = w.CreateRaw
		}
		must(io.WriteString(must(create(&h)), members[i+1]))
	}
	must(0, w.Close())
	return b.String()
}

func zipOf(members ...string) string { return zipWith(zip.FileHeader{Method: zip.Deflate}, members...) }

func rows(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "%08d,%08x\n", i, uint32(i)*2654435761)
	}
	return b.String()
}

func unpack(stored, name string, member func(string) bool) (Content, string, error) {
	c, err := Unwrap(strings.NewReader(stored), int64(len(stored)), name, member)
	if err != nil {
		return c, "", err
	}
	text, err := readUpTo(c, 1<<30)
	return c, string(text), err
}

func isBill(name string) bool { return strings.HasSuffix(name, "明细.csv") }

func TestUnwrapFindsTheFile(t *testing.T) {
	text, book := rows(50), zipOf("[Content_Types].xml", "<x/>", "xl/workbook.xml", "<x/>")
	for _, c := range []struct {
		file, stored string
		member       func(string) bool
		name, text   string
	}{
		{"in/plain.gz", text, nil, "plain.gz", text},
		{"empty", "", nil, "empty", ""},
		{"book.xlsx", book, nil, "book.xlsx", book},
		{"book.xlsx.gz", gz(book), nil, "book.xlsx", book},
		{"in/a.csv.GZ", gz(text), nil, "a.csv", text},
		{"members", gz(text[:7]) + gz("") + gz(text[7:]), nil, "members", text},
		{"padded", gz(text) + "\x00\x00\x00", nil, "padded", text},
		{"frames.zst", "\x50\x2a\x4d\x18\x01\x00\x00\x00x" + zst(text[:7]) + zst(text[7:]), nil, "frames", text},
		{"zip64.zip", zipOf(append(slices.Repeat([]string{"d/", ""}, 1<<16), "a.csv", text)...), nil, "a.csv", text},
		{"mac.zip", zipOf("d/", "", "./d/a.csv", text, "__MACOSX/d/a.csv", "x", "d/.DS_Store", "x"), nil, "a.csv", text},
		{"zstd.zip", zipWith(zip.FileHeader{Method: zstd.ZipMethodWinZip}, "a.csv", text), nil, "a.csv", text},
		{"gbk.zip", zipOf("sum.csv", "x", "d\\\xc3\xf7\xcf\xb8.csv", text), isBill, "明细.csv", text},
		{"deep.zip", zipOf("b.zip", zipOf("sum.csv", "x", "明细.csv.gz", gz(text))), isBill, "明细.csv", text},
	} {
		got, text, err := unpack(c.stored, c.file, c.member)
		if err != nil || text != c.text || got.Name != c.name || got.Packed != (c.stored != c.text) || got.Size != int64(len(text)) {
			t.Errorf("%s: got %+v, %d bytes and %v", c.file, got, len(text), err)
		}
	}
}

func TestUnwrapNamesWhatIsWrong(t *testing.T) {
	text := rows(50)
	var tarred bytes.Buffer
	w := tar.NewWriter(&tarred)
	must(0, w.WriteHeader(&tar.Header{Name: "a.csv", Size: int64(len(text))}))
	for _, c := range []struct{ stored, want string }{
		{zipOf(), "holds no files"},
		{zipOf("a.txt", "", "b.txt", ""), `only "a.txt", "b.txt"`},
		{zipOf("1明细.csv", "", "b", "", "2明细.csv", ""), `2 files that could be meant: "1明细.csv", "2明细.csv"`},
		{zipWith(zip.FileHeader{Flags: encryptedFlag}, "明细.csv", text), "is encrypted"},
		{zipWith(zip.FileHeader{Method: 14, UncompressedSize64: 9}, "明细.csv", text), "by method 14"},
		{zipWith(zip.FileHeader{UncompressedSize64: 1 << 40}, "明细.csv", text), "expands past the limit"},
		{zipOf("1明细.csv", text) + zipOf("2明细.csv", text), "damaged"},
		{gz(text) + text, "damaged"},
		{(gz(text) + gz(text))[:len(gz(text))+1], "cut off"},
		{zst(text) + "\x28", "cut off"},
		{"\x28\xb5\x2f\xfd\x00\x88\x01\x00\x00", "zstd window"},
		{gz(gz(gz(gz(text)))), "3 times over"},
		{gz(finish(&tarred, w, text)), "tar archive"},
	} {
		_, _, err := unpack(c.stored, "in", isBill)
		if f, ok := errors.AsType[*fault.Error](err); !ok || f.File != "in" || f.Mend == "" || !strings.Contains(f.Problem, c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestNoCutOrFlippedByteGoesUnseen(t *testing.T) {
	text := rows(30)
	for name, stored := range map[string]string{"gzip": gz(text), "zstd": zst(text), "zip": zipOf("a", text), "both": gz(zst(text))} {
		for at := 4; at < len(stored); at++ {
			if _, _, err := unpack(stored[:at], name, nil); err == nil || !strings.Contains(err.Error(), "cut off") {
				t.Errorf("%s cut at %d of %d: %v", name, at, len(stored), err)
			}
			flipped := []byte(stored)
			flipped[at] ^= 0x10
			if _, got, err := unpack(string(flipped), name, nil); err == nil && got != text {
				t.Errorf("%s flipped at %d is misread", name, at)
			}
		}
	}
}

func TestExpansionStopsAtTheLimit(t *testing.T) {
	stored := strings.Repeat(zst(strings.Repeat("0", 1<<20)), 2*freeBytes>>20)
	c := must(Unwrap(strings.NewReader(stored), int64(len(stored)), "in", nil))
	n, err := io.Copy(io.Discard, must(c.Open()))
	if n > freeBytes || err == nil || !strings.Contains(err.Error(), "expands past the limit") {
		t.Errorf("got %d bytes and %v", n, err)
	}
}

func TestSizeIsEstimated(t *testing.T) {
	text := rows(150_000)
	for _, stored := range []string{gz(text), zst(text)} {
		c, got, err := unpack(stored, "in", nil)
		if ratio := float64(c.Size) / float64(len(text)); err != nil || got != text || ratio < 0.7 || ratio > 1.3 {
			t.Errorf("estimated %d for %d bytes: %v", c.Size, len(text), err)
		}
	}
}

func FuzzUnwrap(f *testing.F) {
	for _, seed := range []string{gz("a"), zst("a"), zipOf("a.gz", gz("a"))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		_, _, err := unpack(stored, "in", nil)
		if _, ok := errors.AsType[*fault.Error](err); err != nil && !ok {
			t.Errorf("%v is not a fault", err)
		}
	})
}
