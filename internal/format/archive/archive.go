// Package archive finds the file inside gzip, zstd and zip wrappers, and reads
// it as a stream. It goes by the first bytes, since names often lie.
//
// A checksum comes after the data that it covers, so content is known to be
// sound only once its reader has returned io.EOF.
package archive

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
)

// The limits, which docs/files.md states.
const (
	maxDepth = 3
	// Content is refused only when it is past both of these.
	maxRatio  = 200
	freeBytes = 256 << 20
	// maxWindow is how much of its output a zstd reader may have to remember.
	maxWindow = 32 << 20
	// maxHeld bounds a zip inside another wrapper. It is kept in memory, as a zip is read from its end.
	maxHeld = 32 << 20
)

// Content is a file with its wrappers taken off.
type Content struct {
	Name   string // the base name of what is inside: bill.csv for bill.csv.gz
	Packed bool   // there was a wrapper
	Size   int64  // the expanded size, or an estimate; good for speed only
	// Open reads from the top. It may be called again, also concurrently.
	Open func() (io.ReadCloser, error)
}

// Unwrap returns what the size bytes of r hold. Anything but gzip, zstd and zip
// comes back as it is, and so does an office document.
//
// From a zip it takes the one file whose base name, with or without a suffix
// such as .gz, member accepts. A nil member accepts any.
//
// Errors, and those of the content's readers, are *fault.Error and call the file name.
func Unwrap(r io.ReaderAt, size int64, name string, member func(baseName string) bool) (Content, error) {
	u := unwrapper{name: name, member: member, limit: Limit(size)}
	return u.unwrap(r, size)
}

// Limit returns the most bytes that a packed file of some size may expand to.
func Limit(size int64) int64 { return max(freeBytes, maxRatio*size) }

type unwrapper struct {
	name   string
	member func(string) bool
	limit  int64 // on the bytes that any wrapper gives
}

func (u unwrapper) unwrap(r io.ReaderAt, size int64) (Content, error) {
	c := Content{Name: filepath.Base(u.name), Size: size, Open: func() (io.ReadCloser, error) {
		return u.guard(io.NopCloser(io.NewSectionReader(r, 0, size))), nil
	}}
	for depth := 0; ; depth++ {
		head, err := readUpTo(c, tarMarkAt+len(tarMark))
		if err != nil {
			return Content{}, err
		}
		kind := kindOf(head)
		switch {
		case kind == plain && c.Packed && isTar(head):
			return Content{}, u.holdsTar()
		case kind == plain:
			return c, nil
		case depth == maxDepth:
			return Content{}, u.tooDeep()
		case kind == zipped:
			bytesOf, length := r, size
			if c.Packed {
				if bytesOf, length, err = u.hold(c); err != nil {
					return Content{}, err
				}
			}
			var document bool
			if c, document, err = u.unzip(c, bytesOf, length); document {
				return c, nil
			}
		default:
			c, err = u.expand(c, kind)
		}
		if err != nil {
			return Content{}, err
		}
	}
}

func (u unwrapper) hold(c Content) (io.ReaderAt, int64, error) {
	all, err := readUpTo(c, maxHeld+1)
	if len(all) > maxHeld {
		err = u.tooLargeToHold()
	}
	return bytes.NewReader(all), int64(len(all)), err
}

func readUpTo(c Content, n int) ([]byte, error) {
	r, err := c.Open()
	if err != nil {
		return nil, err
	}
	defer release(r)
	return io.ReadAll(io.LimitReader(r, int64(n)))
}

// release closes a reader, which has nothing to report that its reads did not.
func release(r io.Closer) { _ = r.Close() }

// IsPacked reports whether a file that starts with head is gzip, zstd or zip.
// It cannot tell an office document from any other zip.
func IsPacked(head []byte) bool { return kindOf(head) != plain }

type kind int

const (
	plain kind = iota
	gzipped
	zstandard
	zipped
)

func kindOf(head []byte) kind {
	magic := string(head[:min(len(head), 4)])
	switch {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		return gzipped
	// pzstd starts with one of the sixteen frames that readers skip.
	case magic == "\x28\xb5\x2f\xfd", len(magic) == 4 && magic[0]>>4 == 5 && magic[1:] == "\x2a\x4d\x18":
		return zstandard
	case magic == "PK\x03\x04", magic == "PK\x05\x06":
		return zipped
	}
	return plain
}

const tarMark, tarMarkAt = "ustar", 257

// isTar also wants the zero that pads a name, which text spelling the mark by chance lacks.
func isTar(head []byte) bool {
	return len(head) > tarMarkAt && string(head[tarMarkAt:]) == tarMark && bytes.IndexByte(head, 0) >= 0
}

// innerName takes off the suffix that a compressor adds.
func innerName(name string) string {
	switch ext := filepath.Ext(name); strings.ToLower(ext) {
	case ".gz", ".gzip", ".zst", ".zstd":
		return strings.TrimSuffix(name, ext)
	}
	return name
}
