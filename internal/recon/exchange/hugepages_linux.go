package exchange

import "golang.org/x/sys/unix"

// preferHugePages saves a page fault for every 4 KiB, and most TLB misses when
// records are scattered. It is only advice, so a refusal does not matter.
func preferHugePages(b []byte) {
	if len(b) >= 4<<20 {
		_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	}
}
