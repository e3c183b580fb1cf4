package disk

import (
	"io"
	"os"

	"github.com/pbnjay/memory"
	"golang.org/x/sys/unix"
)

// ReadOnce returns a reader for a file that is read through and not again. If
// it is large beside the machine's memory, what comes from the disk is not
// kept in the system's cache, where it would push out a run's scratch files.
// What was cached already stays so.
func ReadOnce(r io.ReaderAt, size int64) io.ReaderAt {
	f, isFile := r.(*os.File)
	if total := memory.TotalMemory(); !isFile || total == 0 || uint64(size) < max(total/16, 1<<30) {
		return r
	}
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_SEQUENTIAL) // only advice, to read further ahead
	return uncached{f}
}

type uncached struct{ *os.File }

func (u uncached) ReadAt(b []byte, at int64) (int, error) {
	var n int
	if raw, err := u.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.Preadv2(int(fd), [][]byte{b}, at, unix.RWF_DONTCACHE) })
	}
	// An ordinary read does the rest, or all where the flag is unknown, and reports any error.
	n = max(n, 0)
	more, err := u.File.ReadAt(b[n:], at+int64(n))
	return n + more, err
}
