// Package wire packs numbers and text into the small records that stages pass
// to each other. A record is read back in the order in which it was written.
package wire

import (
	"encoding/binary"
	"unsafe"

	"github.com/tieout/tieout/internal/column"
)

// Bytes views s as bytes, for reading only.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// AppendInt adds a count or position, which is never negative.
func AppendInt[T ~int | ~int32 | ~int64 | ~uint8](dst []byte, n T) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

// AppendText adds s and its length.
func AppendText(dst []byte, s string) []byte { return append(AppendInt(dst, len(s)), s...) }

// AppendBool adds a truth value.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendNumber adds any number.
func AppendNumber(dst []byte, x column.Int128) []byte {
	return binary.LittleEndian.AppendUint64(AppendInt(dst, -x.Hi), x.Lo) // the high half is nearly always 0 or -1
}

// Reader is the unread rest of a record.
type Reader string

// Int reads what AppendInt wrote.
func (r *Reader) Int() int64 {
	s := *r
	var n int64
	for i := 0; ; i++ {
		n |= int64(s[i]&0x7f) << (7 * i & 63)
		if s[i] < 0x80 {
			*r = s[i+1:]
			return n
		}
	}
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Number reads what AppendNumber wrote.
func (r *Reader) Number() column.Int128 {
	x := column.Int128{Hi: -r.Int()}
	x.Lo, *r = binary.LittleEndian.Uint64(Bytes(string(*r))), (*r)[8:]
	return x
}

// Text reads what AppendText wrote, without copying it.
func (r *Reader) Text() string {
	n := r.Int()
	s := (*r)[:n]
	*r = (*r)[n:]
	return string(s)
}

// Window gathers records until there are enough to process together.
type Window struct {
	Records []string
	bytes   int
	arena   column.Arena
}

// A window is small enough to stay in the processor's cache.
const (
	WindowRecords = 1024
	WindowBytes   = 256 << 10
)

// Add adds a record. One that is fleeting is copied.
func (w *Window) Add(record string, fleeting bool) {
	if fleeting {
		record = w.arena.Clone(record)
	}
	w.Records = append(w.Records, record)
	w.bytes += len(record)
}

// Full reports whether it is time to process the window.
func (w *Window) Full() bool { return len(w.Records) >= WindowRecords || w.bytes >= WindowBytes }

// Reset empties the window.
func (w *Window) Reset() {
	clear(w.Records)
	w.Records, w.bytes = w.Records[:0], 0
	w.arena.Reset()
}
