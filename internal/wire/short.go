package wire

import "unsafe"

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
