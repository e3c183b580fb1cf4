package archive

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	bufferSize = 64 << 10
	sampleSize = 1 << 20 // expanded to learn the ratio
)

// expand takes off a wrapper that is read in order: gzip or zstd.
func (u unwrapper) expand(outer Content, kind kind) (Content, error) {
	open := func() (*expansion, error) {
		source, err := outer.Open()
		if err != nil {
			return nil, err
		}
		e := &expansion{source: source, drawn: counter{Reader: source}}
		e.packed = bufio.NewReaderSize(&e.drawn, bufferSize)
		if kind == gzipped {
			e.ReadCloser = &gzipMembers{packed: e.packed}
		} else {
			e.ReadCloser = newZstd(e.packed)
		}
		return e, nil
	}
	// The sizes that these formats record are optional, or are those of one part, modulo 4 GiB.
	sample, err := open()
	if err != nil {
		return Content{}, err
	}
	defer release(sample)
	size, err := io.Copy(io.Discard, io.LimitReader(u.guard(sample), sampleSize))
	if err != nil {
		return Content{}, err
	}
	if size == sampleSize {
		used := max(1, sample.drawn.n-int64(sample.packed.Buffered()))
		size = max(size, int64(min(float64(u.limit), float64(outer.Size)*sampleSize/float64(used))))
	}
	return Content{Name: innerName(outer.Name), Packed: true, Size: size, Open: func() (io.ReadCloser, error) {
		e, err := open()
		if err != nil {
			return nil, err
		}
		return u.guard(e), nil
	}}, nil
}

// expansion is a decompressor and what it reads.
type expansion struct {
	io.ReadCloser
	source io.Closer
	drawn  counter
	packed *bufio.Reader
}

func (e *expansion) Close() error { return errors.Join(e.ReadCloser.Close(), e.source.Close()) }

type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

// gzipMembers reads one member after another. Unlike the library on its own,
// it accepts the zeros with which some transfers fill their last block.
type gzipMembers struct {
	packed *bufio.Reader
	member gzip.Reader
	inside bool
}

func (g *gzipMembers) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !g.inside {
			if err := g.nextMember(); err != nil {
				return 0, err
			}
		}
		if n, err = g.member.Read(p); errors.Is(err, io.EOF) {
			g.inside, err = false, nil
		}
	}
	return n, err
}

func (g *gzipMembers) nextMember() error {
	for {
		b, err := g.packed.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			break
		}
	}
	_ = g.packed.UnreadByte() // cannot fail straight after ReadByte
	if err := g.member.Reset(g.packed); err != nil {
		return err
	}
	g.member.Multistream(false)
	g.inside = true
	return nil
}

func (g *gzipMembers) Close() error { return nil }

// newZstd starts no goroutine, so a reader that is dropped leaks nothing.
func newZstd(packed io.Reader) io.ReadCloser {
	d, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		panic(err) // only options can fail before the first read, and these are fixed
	}
	return d.IOReadCloser()
}

// guarded holds a reader to the limit, and explains its errors.
type guarded struct {
	io.ReadCloser
	unwrapper
	given int64
	err   error
}

func (u unwrapper) guard(r io.ReadCloser) io.ReadCloser { return &guarded{ReadCloser: r, unwrapper: u} }

func (g *guarded) Read(p []byte) (n int, err error) {
	if g.err != nil {
		return 0, g.err
	}
	n, g.err = g.ReadCloser.Read(p)
	if g.given += int64(n); g.given > g.limit {
		n, g.err = 0, g.tooLarge()
	} else if g.err != nil && g.err != io.EOF { //nolint:errorlint // only the bare value is a clean end
		g.err = g.explain(g.err)
	}
	return n, g.err
}
