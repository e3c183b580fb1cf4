package wire

import (
	"encoding/binary"
	"unsafe"
)

// Overrun is how many bytes CopyShort writes, whatever the text's length.
const Overrun = 32

// CopyShort copies a short text with no branch on its length, or reports false.
// It reads past the text's end, but never into another page of memory.
//
//go:nocheckptr
//go:norace
func CopyShort(dst *[Overrun]byte, s string) bool {
	const page = 4096
	src := unsafe.Pointer(unsafe.StringData(s))
	if uint(len(s)-1) >= Overrun || uintptr(src)%page > page-Overrun {
		return len(s) == 0
	}
	from, to := (*[2][16]byte)(src), (*[2][16]byte)(unsafe.Pointer(dst))
	to[0] = from[0]
	to[1] = from[1]
	return true
}

// Word returns a text of 1 to 7 bytes as a number, which is never 0 and tells it from every other.
func Word(s string) (word uint64, ok bool) {
	n := uint(len(s))
	switch {
	case n-4 < 4:
		b := Bytes(s)
		word = uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4))
	case n-1 < 3:
		word = uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16
	default:
		return 0, false
	}
	return word | uint64(n)<<56, true
}
