package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tieout/tieout/internal/disk"
)

// A file is known by this many bytes after its header, and before the place that has been reached.
const (
	headBytes = 1024
	tailBytes = 256
)

// errMoved is a file that changed, other than by growing, while it was looked at. The next pass finds out how.
var errMoved = errors.New("it is being rotated")

// file is one that is open, whatever it is called by now.
type file struct {
	entry
	handle *os.File
	info   fs.FileInfo
	listed bool
	// unpacked stands for a packed file until that is settled.
	unpacked *os.File
	size     int64
	known    *Known
	// settled is how it was when all of it had been handed over.
	settled fs.FileInfo
	grew    time.Time
	// unfinished is since when its last line has been without an end.
	unfinished time.Time
	// bareReturns says that this line has carriage returns within it.
	bareReturns bool
}

func (f *Follower) open(path string, now time.Time) (*file, error) {
	resolved, err := f.Resolver.Path(path, false)
	if err != nil {
		return nil, err
	}
	file := &file{entry: entry{path: path}, grew: now}
	if file.handle, err = os.Open(resolved); err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", path, disk.Cause(err))
	}
	if file.info, err = file.handle.Stat(); err != nil {
		file.close()
		return nil, err
	}
	file.size = file.info.Size()
	return file, nil
}

func (f *file) restat() {
	if info, err := f.handle.Stat(); err == nil && !isSame(info, f.info) {
		f.dropUnpacked()
		f.info, f.size, f.grew = info, info.Size(), time.Now()
	}
}

func isSame(a, b fs.FileInfo) bool { return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) }

// isSettled looks afresh. A file may be rewritten within one tick of its clock, so one that has just been written is not.
func (f *file) isSettled() bool {
	f.restat()
	return f.settled != nil && isSame(f.settled, f.info) && (time.Since(f.grew) > slack || f.isPacked())
}

func (f *file) release() {
	if f.known != nil {
		f.known.owner, f.known = nil, nil
	}
	f.settled, f.unfinished = nil, time.Time{}
}

func (f *file) close() {
	f.release()
	f.dropUnpacked()
	_ = f.handle.Close() // it was only read
}

func (f *file) explain(err error) string {
	if errors.Is(err, errMoved) {
		return ""
	}
	return fmt.Sprintf("%s cannot be read: %v", f.path, disk.Cause(err))
}

func (f *file) whyUnfinished() string {
	if f.bareReturns {
		return "the lines of " + f.path + " end in a carriage return alone; have them end in a line feed"
	}
	return "the last line of " + f.path + " is half written; it is read once it has a line end"
}

func (f *file) isPacked() bool {
	var magic [2]byte
	_, err := f.handle.ReadAt(magic[:], 0)
	return err == nil && magic == [2]byte{0x1f, 0x8b}
}

func (f *file) unpack(scratch string) error {
	from, err := gzip.NewReader(io.NewSectionReader(f.handle, 0, f.info.Size()))
	if err == nil {
		err = os.MkdirAll(scratch, 0o700)
	}
	if err != nil {
		return err
	}
	if f.unpacked, err = os.CreateTemp(scratch, "unpacked-"); err != nil {
		return err
	}
	_ = os.Remove(f.unpacked.Name()) // so that it goes however the process ends; Windows refuses, and dropUnpacked does it
	if f.size, err = io.Copy(f.unpacked, from); err != nil {
		f.dropUnpacked()
	}
	return err
}

func (f *file) dropUnpacked() {
	if f.unpacked != nil {
		_, _ = f.unpacked.Close(), os.Remove(f.unpacked.Name())
		f.unpacked = nil
	}
}

// read fills as much of a buffer as the file has.
func (f *file) read(into []byte, offset int64) ([]byte, error) {
	from := f.handle
	if f.unpacked != nil {
		from = f.unpacked
	}
	n, err := from.ReadAt(into, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return into[:n], err
}

func (f *file) bytesAt(offset, length int64) []byte {
	found, _ := f.read(make([]byte, length), offset) // what cannot be read matches nothing, and reading its lines then says why
	return found
}

// continues reports whether the file holds all that has been read of something.
func (f *file) continues(k *Known) bool {
	tail := int64(len(k.Tail))
	return bytes.Equal(f.bytesAt(k.Offset-tail, tail), k.Tail) && bytes.Equal(f.bytesAt(0, int64(len(k.Head))), k.Head)
}

// repeats reports whether the file has the same first and last bytes as the start of another, and so nothing of its own.
func (f *file) repeats(other *file) bool {
	const compared = 4 << 10
	n := min(f.size, compared)
	return f.size <= other.size && bytes.Equal(f.bytesAt(f.size-n, n), other.bytesAt(f.size-n, n)) && bytes.Equal(f.bytesAt(0, n), other.bytesAt(0, n))
}
