package delimited

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/transform"

	"github.com/tieout/tieout/internal/digest"
)

const (
	mostGrowth  = 3 // one byte may become a character of three
	longestChar = 4
)

// decodesInParts reports whether text in e can be decoded from the start of any
// character, and whether those starts can be found: a byte below '0' is always
// a character, and no character has ASCII first, or twice running.
func decodesInParts(e encoding.Encoding) bool {
	switch e {
	case simplifiedchinese.GB18030, simplifiedchinese.GBK, traditionalchinese.Big5, japanese.ShiftJIS, korean.EUCKR:
		return true
	}
	_, oneByte := e.(*charmap.Charmap) // EBCDIC is not among the names that a plan may give
	return oneByte
}

// decoding is text that is read in order, but decoded by workers side by side.
type decoding struct {
	encoding   encoding.Encoding
	bodyOffset int64
	spare      sync.Pool // of *[]byte, for encoded bytes

	mu       sync.Mutex
	encoded  io.Reader
	stored   *digest.Digest // of what encoded has drawn from the file
	rest     []byte         // read, and left for the next block
	next     piece
	credited int64
	ended    bool
}

func (d *decoding) claim(buf []byte) (piece, bool) {
	raw, _ := d.spare.Get().(*[]byte)
	if raw == nil {
		raw = new(make([]byte, len(buf)/mostGrowth))
	}
	defer d.spare.Put(raw)
	p, undecoded, ok := d.take(buf, *raw)
	if len(undecoded) > 0 {
		p.size, p.err = decodeWhole(d.encoding.NewDecoder(), buf, undecoded)
	}
	return p, ok
}

// take reads the next block into raw. It returns the whole characters there,
// unless later blocks depend on them and it has had to decode them into buf.
func (d *decoding) take(buf, raw []byte) (p piece, undecoded []byte, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ended {
		return piece{}, nil, false
	}
	p = d.next
	kept := copy(raw, d.rest)
	n, err := fill(d.encoded, raw[kept:])
	p.last, p.err, raw = kept+n < len(raw), err, raw[:kept+n]
	cut := len(raw)
	for !p.last && cut > 0 && raw[cut-1] >= '0' {
		cut--
	}
	switch {
	case p.err != nil:
	case cut == 0 && !p.last: // only the decoder can tell where a character ends
		if p.size, cut, err = d.encoding.NewDecoder().Transform(buf, raw, false); !errors.Is(err, transform.ErrShortSrc) {
			p.err = err
		}
	case p.offset < d.bodyOffset: // the next block must know how much of it is header
		p.size, p.err = decodeWhole(d.encoding.NewDecoder(), buf, raw[:cut])
	default:
		undecoded = raw[:cut]
	}
	d.rest = append(d.rest[:0], raw[cut:]...)
	p.stored = int(d.stored.Size() - d.credited)
	d.credited, d.ended = d.stored.Size(), p.last || p.err != nil
	// Past the header the offset falls behind, which is harmless: only hashing needs it there.
	d.next = piece{number: p.number + 1, offset: p.offset + int64(p.size)}
	return p, undecoded, true
}

// decodeWhole decodes whole characters into dst, and returns their length.
// Runs of ASCII are copied, since the decoder would take them a byte at a time.
func decodeWhole(decoder transform.Transformer, dst, src []byte) (int, error) {
	size := 0
	for len(src) > 0 {
		from, to := nextEncoded(src)
		size += copy(dst[size:], src[:from])
		n, _, err := decoder.Transform(dst[size:], src[from:to], true)
		if err != nil {
			return 0, err
		}
		size, src = size+n, src[to:]
	}
	return size, nil
}

// nextEncoded returns the first stretch of whole characters that may need decoding.
func nextEncoded(src []byte) (from, to int) {
	const word = 8
	high := func(at int) uint64 { return binary.LittleEndian.Uint64(src[at:]) & 0x8080808080808080 }
	for ; from+word <= len(src); from += word {
		if found := high(from); found != 0 {
			from += bits.TrailingZeros64(found) / 8
			break
		}
	}
	for to = from + 1; to+word <= len(src); {
		found := high(to)
		if found == 0 {
			return from, to + 1 // the first of the ASCII bytes may end a character
		}
		to += bits.Len64(found) / 8
	}
	return from, len(src)
}
