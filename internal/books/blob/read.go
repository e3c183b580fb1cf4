package blob

import (
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/digest"
)

// Open returns a file's bytes. If they are not those of the digest, the last read fails.
func (s *Store) Open(ctx context.Context, digest string) (io.ReadCloser, error) {
	m, err := s.reachFile(ctx, digest)
	if err != nil {
		return nil, err
	}
	r, err := m.open(ctx, digest)
	if err != nil {
		return nil, s.explain(digest, err)
	}
	return &checked{ReadCloser: r, store: s, ctx: ctx, want: digest}, nil
}

type checked struct {
	io.ReadCloser
	store *Store
	ctx   context.Context
	want  string
	got   digest.Digest
}

func (c *checked) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.ReadCloser.Read(p)
	_, _ = c.got.Write(p[:n])
	if errors.Is(err, io.EOF) && c.got.Hex() != c.want {
		err = c.store.damaged(c.want, "it no longer has that digest")
	}
	return n, err
}

// Copy writes a file as it is stored, and checks it.
func (s *Store) Copy(ctx context.Context, to io.Writer, digest string) error {
	r, err := s.Open(ctx, digest)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // it was only read
	// The wrapper hides any ReadFrom, whose small reads would hash slowly.
	_, err = io.CopyBuffer(struct{ io.Writer }{to}, r, make([]byte, 128<<10))
	return err
}

// Get hands read what Put stored, and then checks the whole file.
func (s *Store) Get(ctx context.Context, digest string, read func(io.Reader) error) error {
	r, err := s.Open(ctx, digest)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // it was only read
	z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64<<20))
	if err != nil {
		return err
	}
	defer z.Close()
	err = read(z)
	// Damage is the better account of whatever it made read stumble on.
	if _, rest := io.Copy(io.Discard, r); err == nil || errors.Is(rest, ErrDamaged) {
		return rest
	}
	return err
}
