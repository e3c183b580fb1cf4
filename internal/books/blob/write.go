package blob

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/digest"
)

const draftPrefix = ".new-"

func (s *Store) draftName() string { return s.writer + "." + strings.ToLower(rand.Text()) }

func (s *Store) hold(ctx context.Context, name string) error {
	if s.Hold == nil {
		return nil
	}
	return s.Hold(ctx, name)
}

// Writer is a file on its way in. It must be committed or discarded.
type Writer struct {
	store  *Store
	draft  draft
	buffer *bufio.Writer // large writes go round it
	digest digest.Digest
}

// Create starts a file, which the caller compresses.
func (s *Store) Create() (*Writer, error) { return s.create(s.ctx) }

func (s *Store) create(ctx context.Context) (*Writer, error) {
	m, err := s.reach(ctx)
	if err == nil {
		err = s.hold(ctx, s.writer)
	}
	if err != nil {
		return nil, err
	}
	d, err := m.start(s.draftName())
	if err != nil {
		return nil, err
	}
	return &Writer{store: s, draft: d, buffer: bufio.NewWriterSize(d, 32<<10)}, nil
}

// Write keeps its first failure for Commit.
func (w *Writer) Write(b []byte) (int, error) {
	_, _ = w.digest.Write(b)
	return w.buffer.Write(b)
}

// Commit makes the file durable. Until a transaction keeps it, it is litter,
// which may be swept up once the books that stored it are closed.
func (w *Writer) Commit(ctx context.Context) (File, error) {
	defer w.Discard()
	f := File{w.digest.Hex(), w.digest.Size()}
	if err := cmp.Or(w.buffer.Flush(), ctx.Err()); err != nil {
		return File{}, err
	}
	if err := w.store.hold(ctx, f.Digest); err != nil {
		return File{}, err
	}
	return f, w.draft.publish(ctx, f.Digest, f.Bytes)
}

// Discard drops the file. After Commit it does nothing.
func (w *Writer) Discard() {
	if w != nil {
		w.draft.discard()
	}
}

// Add stores what r holds, as it is.
func (s *Store) Add(ctx context.Context, r io.Reader) (File, error) {
	return s.store(ctx, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// Put stores what fill writes, compressed with zstd.
func (s *Store) Put(ctx context.Context, fill func(io.Writer) error) (File, error) {
	return s.store(ctx, func(w io.Writer) error {
		z, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		if err != nil {
			return err
		}
		return cmp.Or(fill(z), z.Close())
	})
}

func (s *Store) store(ctx context.Context, fill func(io.Writer) error) (File, error) {
	w, err := s.create(ctx)
	if err != nil {
		return File{}, err
	}
	defer w.Discard()
	if err := fill(w); err != nil {
		return File{}, err
	}
	return w.Commit(ctx)
}
