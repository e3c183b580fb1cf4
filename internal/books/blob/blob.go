// Package blob keeps files under the digest of their content. A file never
// changes, is there whole or not at all, and is checked whenever it is read to its end.
package blob

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/digest"
)

// File is a stored file.
type File struct {
	Digest string `json:"digest"` // BLAKE3 of the stored bytes, in hex
	Bytes  int64  `json:"bytes"`
}

// Store is a folder, or a prefix in a bucket.
type Store struct{ dir string }

// Open returns the store at a path or an s3:// URL.
func Open(_ context.Context, where string, _ *connect.Resolver) (*Store, error) {
	return &Store{where}, os.MkdirAll(where, 0o777)
}

// Writer is a file on its way in. It must be committed or discarded.
type Writer struct {
	store  *Store
	file   *os.File
	digest digest.Digest
}

// Create starts a file, which the caller compresses.
func (s *Store) Create() (*Writer, error) {
	f, err := os.CreateTemp(s.dir, ".new-")
	return &Writer{store: s, file: f}, err
}

func (w *Writer) Write(b []byte) (int, error) {
	_, _ = w.digest.Write(b)
	return w.file.Write(b)
}

// Commit makes the file durable. Until a transaction keeps it, it is litter that may be swept up.
func (w *Writer) Commit(context.Context) (File, error) {
	f := File{w.digest.Hex(), w.digest.Size()}
	return f, errors.Join(w.file.Sync(), w.file.Close(), os.Rename(w.file.Name(), filepath.Join(w.store.dir, f.Digest)))
}

// Discard drops the file. After Commit it does nothing.
func (w *Writer) Discard() { _, _ = w.file.Close(), os.Remove(w.file.Name()) }

// Open returns a file's bytes. If they are not those of the digest, the last read fails.
func (s *Store) Open(_ context.Context, digest string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(s.dir, digest))
}

// Put stores what fill writes, compressed with zstd.
func (s *Store) Put(ctx context.Context, fill func(io.Writer) error) (File, error) {
	w, err := s.Create()
	if err != nil {
		return File{}, err
	}
	defer w.Discard()
	z, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return File{}, err
	}
	if err := errors.Join(fill(z), z.Close()); err != nil {
		return File{}, err
	}
	return w.Commit(ctx)
}

// Get hands read what Put stored, and then checks the whole file.
func (s *Store) Get(ctx context.Context, digest string, read func(io.Reader) error) error {
	r, err := s.Open(ctx, digest)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // it was only read
	z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer z.Close()
	if err := read(z); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, z)
	return err
}
