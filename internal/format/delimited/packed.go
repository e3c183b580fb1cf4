package delimited

import (
	"errors"
	"io"
	"sync"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/archive"
)

// packed is a stored file whose text is inside gzip, zstd or zip.
type packed struct {
	archive.Content
	name   string
	member func(string) bool

	checked sync.Once
	damage  error
}

// unwrap returns nil for a file that is not packed.
func unwrap(file io.ReaderAt, size int64, name string, member func(string) bool) (*packed, error) {
	content, err := archive.Unwrap(file, size, name, member)
	if err != nil || !content.Packed {
		return nil, err
	}
	return &packed{Content: content, name: name, member: member}, nil
}

// blame returns what is wrong with the archive, if there is one. Damage garbles
// text long before a checksum shows it, so this is asked before the text is
// found at fault. The first call reads the archive through.
func (p *packed) blame() *fault.Error {
	if p == nil {
		return nil
	}
	p.checked.Do(func() { _, p.damage = io.Copy(io.Discard, &onDemand{open: p.Open}) })
	if p.damage == nil {
		return nil
	}
	return unreadable(p.name, p.damage)
}

// hashing reads the content, and gives sum every stored byte by the time it ends.
func (p *packed) hashing(file io.ReaderAt, size int64, sum *digest.Digest) io.Reader {
	stored := &tally{file: file, size: size}
	return io.MultiReader(&onDemand{open: func() (io.ReadCloser, error) {
		content, err := archive.Unwrap(stored, size, p.name, p.member)
		if err != nil {
			return nil, err
		}
		stored.sum = sum // only now, as finding a zip's member reads the file out of order
		return content.Open()
	}}, tallyEnd{stored})
}

// onDemand opens a reader when it is first read, and lets go of it when it ends.
// An archive's readers hold only memory, so one may also be dropped part way.
type onDemand struct {
	open func() (io.ReadCloser, error)
	r    io.ReadCloser
	err  error
}

func (o *onDemand) Read(p []byte) (n int, err error) {
	if o.r == nil && o.err == nil {
		o.r, o.err = o.open()
	}
	if o.err != nil {
		return 0, o.err
	}
	if n, o.err = o.r.Read(p); o.err != nil {
		_ = o.r.Close() // the read has said all there is
		o.r = nil
	}
	return n, o.err
}

// tally hashes a file as it is read, and with it any part that the reader skips.
type tally struct {
	file io.ReaderAt
	size int64
	sum  *digest.Digest // nil until hashing starts
}

func (t *tally) ReadAt(p []byte, at int64) (int, error) {
	n, err := t.file.ReadAt(p, at)
	if t.sum == nil || n == 0 {
		return n, err
	}
	if err := t.hashUpTo(at); err != nil {
		return 0, err
	}
	if seen := t.sum.Size() - at; seen < int64(n) {
		_, _ = t.sum.Write(p[seen:n]) // never fails
	}
	return n, err
}

func (t *tally) hashUpTo(end int64) error {
	from := t.sum.Size()
	if from >= end {
		return nil
	}
	_, err := io.CopyN(t.sum, io.NewSectionReader(t.file, from, end-from), end-from)
	if errors.Is(err, io.EOF) {
		return errChanged
	}
	return err
}

// tallyEnd is an empty reader that hashes the rest of the file, and sees that it has not grown.
type tallyEnd struct{ *tally }

func (t tallyEnd) Read([]byte) (int, error) {
	if err := t.hashUpTo(t.size); err != nil {
		return 0, err
	}
	if n, _ := t.file.ReadAt(make([]byte, 1), t.size); n > 0 {
		return 0, errChanged
	}
	return 0, io.EOF
}
