package exchange

import "golang.org/x/sys/unix"

// adviseHuge asks for large pages. Otherwise the first use of each 4 KiB costs a
// fault, and records scattered over many partitions keep missing the address cache.
// A virtual machine that hands idle memory back to its host is slow to clear them, and
// there the gain is lost.
func adviseHuge(slab []byte) {
	_ = unix.Madvise(slab, unix.MADV_HUGEPAGE) // only speed depends on it
}
