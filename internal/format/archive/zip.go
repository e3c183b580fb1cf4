package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/simplifiedchinese"
)

const encryptedFlag = 1

// unzip takes the wanted file from the zip c, whose bytes are r. It leaves an office document whole.
func (u unwrapper) unzip(c Content, r io.ReaderAt, size int64) (inner Content, document bool, err error) {
	z, err := zip.NewReader(r, size)
	switch {
	case errors.Is(err, zip.ErrFormat): // the list of members comes last
		return c, false, u.cutOff(err)
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // no path is ever written to
		return c, false, u.explain(err)
	case slices.ContainsFunc(z.File, marksDocument):
		return c, true, nil
	}
	f, err := u.choose(z.File)
	switch {
	case err != nil:
		return c, false, err
	case !isOneZip(r, size):
		return c, false, u.damaged(errors.New("its list of members is not where it should be"))
	case f.Flags&encryptedFlag != 0:
		return c, false, u.encrypted(pathOf(f))
	case f.Method != zip.Store && f.Method != zip.Deflate && f.Method != zstd.ZipMethodWinZip:
		return c, false, u.unknownMethod(pathOf(f), f.Method)
	case f.UncompressedSize64 > uint64(u.limit):
		return c, false, u.tooLarge()
	}
	z.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser { return flate.NewReader(bufio.NewReaderSize(r, bufferSize)) })
	z.RegisterDecompressor(zstd.ZipMethodWinZip, newZstd)
	return Content{Name: path.Base(pathOf(f)), Packed: true, Size: int64(f.UncompressedSize64), Open: func() (io.ReadCloser, error) {
		member, err := f.Open()
		if err != nil {
			return nil, u.explain(err)
		}
		return u.guard(member), nil
	}}, false, nil
}

// marksDocument recognises a part that every Office Open XML or OpenDocument file has.
func marksDocument(f *zip.File) bool {
	return f.Name == "[Content_Types].xml" || f.Name == "META-INF/manifest.xml"
}

// isOneZip reports whether the closing record counts its offsets from the top
// of the file. In zips that were joined, or one cut off after a zip that it
// stores, it does not, and the library would read a part as if it were the whole.
func isOneZip(r io.ReaderAt, size int64) bool {
	const closing, locator, closing64, longestComment = 22, 20, 56, 1<<16 - 1
	tail := make([]byte, min(size, locator+closing+longestComment))
	start := size - int64(len(tail))
	if n, _ := r.ReadAt(tail, start); n < max(len(tail), closing) {
		return false
	}
	at, le := bytes.LastIndex(tail[:len(tail)-closing+4], []byte("PK\x05\x06")), binary.LittleEndian
	switch {
	case at < 0:
		return false
	case at >= locator && bytes.HasPrefix(tail[at-locator:], []byte("PK\x06\x07")):
		return int64(le.Uint64(tail[at-locator+8:]))+closing64+locator == start+int64(at)
	}
	listSize, listAt := le.Uint32(tail[at+12:]), le.Uint32(tail[at+16:])
	return int64(listAt)+int64(listSize) == start+int64(at)
}

func (u unwrapper) choose(all []*zip.File) (*zip.File, error) {
	var files, wanted []*zip.File
	for _, f := range all {
		name := pathOf(f)
		if isClutter(name) {
			continue
		}
		files = append(files, f)
		if base := path.Base(name); u.member == nil || u.member(base) || u.member(innerName(base)) {
			wanted = append(wanted, f)
		}
	}
	switch {
	case len(wanted) == 1:
		return wanted[0], nil
	case len(wanted) > 1:
		return nil, u.severalMembers(wanted)
	case len(files) == 1 && strings.EqualFold(path.Ext(pathOf(files[0])), ".zip"):
		return files[0], nil
	}
	return nil, u.noMember(files)
}

// pathOf returns a member's path as UTF-8 with forward slashes. Chinese Windows writes neither.
func pathOf(f *zip.File) string {
	name := f.Name
	if !utf8.ValidString(name) {
		name, _ = simplifiedchinese.GB18030.NewDecoder().String(name) // bad bytes become U+FFFD
	}
	return strings.ReplaceAll(name, `\`, "/")
}

// isClutter recognises folders, and what file managers add unasked.
func isClutter(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "__MACOSX" || strings.HasPrefix(part, ".") && part != "." && part != ".." {
			return true
		}
	}
	base := path.Base(name)
	return strings.HasSuffix(name, "/") || strings.EqualFold(base, "Thumbs.db") || strings.EqualFold(base, "desktop.ini")
}
