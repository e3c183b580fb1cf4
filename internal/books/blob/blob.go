// Package blob keeps files under the digest of their content. A file never
// changes, is there whole or not at all, and is checked whenever it is read to its end.
package blob

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
)

// File is a stored file.
type File struct {
	Digest string `json:"digest"` // BLAKE3 of the stored bytes, in hex
	Bytes  int64  `json:"bytes"`
}

// These are among the causes of errors.
var (
	ErrElsewhere = errors.New("the place does not hold the books' files")
	ErrMissing   = errors.New("the file is missing")
	ErrDamaged   = errors.New("the file is damaged")
)

// medium is a folder or a bucket. What is missing is fs.ErrNotExist.
type medium interface {
	start(name string) (draft, error)
	open(ctx context.Context, name string) (io.ReadCloser, error)
	size(ctx context.Context, name string) (int64, error)
	remove(ctx context.Context, name string) error
	each(ctx context.Context, visit func(name string) error) error
	// prepare makes the place, if need be.
	prepare() error
	close()
}

// draft is a file that has no lasting name yet.
type draft interface {
	io.Writer
	// publish makes it durable under a name, in place of any file that has it.
	publish(ctx context.Context, name string, size int64) error
	discard()
}

// Store is a folder, or a prefix in a bucket. It is safe for concurrent use.
type Store struct {
	// Owner is the ID of the books whose files these are. If it is set, a place that lacks their mark is refused.
	Owner string
	// Hold, if set, is called with a name before anything is stored under it, and keeps it from removal.
	Hold func(ctx context.Context, name string) error

	where    string
	resolver *connect.Resolver
	ctx      context.Context // for Create, which has none
	writer   string          // the start of the names of its drafts

	mu     sync.Mutex
	medium medium
	marked bool
}

// Open returns the store at a path or an s3:// URL. Nothing is reached until a file is needed.
func Open(ctx context.Context, where string, r *connect.Resolver) (*Store, error) {
	s := &Store{where: where, resolver: cmp.Or(r, &connect.Resolver{}), ctx: context.WithoutCancel(ctx), writer: draftPrefix + strings.ToLower(rand.Text())}
	return s, Check(where)
}

// Check refuses what cannot name a store.
func Check(where string) error {
	if where == "" || location.IsURL(where) && !strings.HasPrefix(where, "s3://") {
		return &fault.Error{Problem: "the books' files can be kept only in a folder or in S3", Mend: "give --files DIR or --files s3://bucket/prefix"}
	}
	return nil
}

// String returns the store's path or URL.
func (s *Store) String() string { return s.where }

// Close drops any connections.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.medium != nil {
		s.medium.close()
	}
}

func (s *Store) connect() (err error) {
	switch {
	case s.medium != nil:
	case location.IsURL(s.where):
		s.medium, err = openBucket(s.resolver, s.where)
	default:
		s.medium, err = openFolder(s.resolver, s.where)
	}
	return err
}

// reach returns the medium, once it is known to be the owner's.
func (s *Store) reach(ctx context.Context) (medium, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.connect(); err != nil || s.marked {
		return s.medium, err
	}
	err := s.checkMark(ctx)
	s.marked = err == nil
	return s.medium, err
}

// Reach reports whether the files can be reached from here.
func (s *Store) Reach(ctx context.Context) error {
	_, err := s.reach(ctx)
	return err
}

func isDigest(name string) bool {
	return len(name) == 64 && strings.Trim(name, "0123456789abcdef") == ""
}

// Find checks that a file is there with its length, without reading it.
func (s *Store) Find(ctx context.Context, f File) error {
	m, err := s.reachFile(ctx, f.Digest)
	if err != nil {
		return err
	}
	size, err := m.size(ctx, f.Digest)
	if err == nil && size != f.Bytes {
		return s.damaged(f.Digest, fmt.Sprintf("it has %d bytes in place of %d", size, f.Bytes))
	}
	return s.explain(f.Digest, err)
}

func (s *Store) reachFile(ctx context.Context, digest string) (medium, error) {
	if !isDigest(digest) {
		return nil, s.explain(fault.Quote(digest), fs.ErrNotExist)
	}
	return s.reach(ctx)
}

const putItBack = "put it back from a copy, or restore a backup; tieout audit verify lists every such file"

func (s *Store) explain(digest string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return &fault.Error{Place: fault.Place{File: s.where}, Problem: "the books' file " + digest + " is missing", Mend: putItBack, Cause: ErrMissing}
}

func (s *Store) damaged(digest, how string) error {
	return &fault.Error{Place: fault.Place{File: s.where}, Problem: "the books' file " + digest + " is damaged: " + how, Mend: putItBack, Cause: ErrDamaged}
}
