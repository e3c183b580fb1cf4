package location

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// Folder returns the folder that a request's Path names. It is closed with the session.
func (s *Session) Folder(r *Request) (*Folder, error) {
	t, err := s.target(r)
	if err != nil {
		return nil, (&server{connection: &connect.Connection{}}).explain(r.Place, "", err)
	}
	w, ok := t.store.(writable)
	if !ok {
		return nil, &fault.Error{Place: r.Place, Problem: "files cannot be written by " + t.connection.URL.Scheme + "://", Mend: "give a folder, or an s3://, webhdfs:// or swebhdfs:// URL"}
	}
	if _, isLocal := w.(local); isLocal && !filepath.IsAbs(t.path) {
		t.path = path.Join(filepath.ToSlash(r.Dir), t.path)
	}
	return &Folder{t.server, w, t.path, r.Place}, nil
}

// Digest returns the BLAKE3 of a file, or "" if there is none.
func (f *Folder) Digest(ctx context.Context, name string) (hex string, err error) {
	err = f.do(ctx, "read back", name, func(path string) error {
		if _, err := f.store.stat(ctx, path); err != nil {
			return unlessMissing(err)
		}
		r, err := f.store.open(ctx, path, 0, "")
		if err != nil {
			return err
		}
		var sum digest.Digest
		_, err = io.Copy(&sum, r.ReadCloser)
		hex = sum.Hex()
		return cmp.Or(err, r.Close())
	})
	return hex, err
}

// Keep stores content with some digest under a name, unless that is taken, and returns the digest of what then has
// the name. The file appears whole or not at all. Until then its name starts with draft: see [Folder.Sweep].
func (f *Folder) Keep(ctx context.Context, name, draft string, content *io.SectionReader, sum string) (kept string, err error) {
	if kept, err = f.Digest(ctx, name); kept != "" || err != nil {
		return kept, err
	}
	draft += rand.Text()
	defer func() { err = cmp.Or(err, f.Remove(ctx, draft)) }()
	if err := f.Put(ctx, draft, content, content.Size()); err != nil {
		return "", err
	}
	if written, err := f.Digest(ctx, draft); err != nil {
		return "", err
	} else if written != sum {
		return "", &fault.Error{Place: f.place, Problem: "the copy of " + fault.Quote(name) + " does not read back as the file did", Mend: "run again, once nothing is writing the file"}
	}
	failed := f.do(ctx, "publish", name, func(to string) error { return f.claim(ctx, path.Join(f.root, draft), to) })
	if _, isLocal := f.store.(local); isLocal && failed == nil {
		return sum, nil // it is the very file that was read back
	}
	if kept, err = f.Digest(ctx, name); kept == "" { // else this or another writer has the name
		err = cmp.Or(failed, err, fs.ErrNotExist)
	}
	return kept, err
}

// claim gives a file a name that must be free.
func (f *Folder) claim(ctx context.Context, from, to string) error {
	switch s := f.store.(type) {
	case local:
		return s.link(from, to)
	case *s3Store:
		return s.copyIfAbsent(ctx, from, to)
	}
	return f.store.move(ctx, from, to) // HDFS renames onto no file
}

func (l local) link(from, to string) error {
	_, from, err := l.prepare(from)
	if err != nil {
		return err
	}
	d, to, err := l.prepare(to)
	if err != nil {
		return err
	}
	return d.Do(func() error {
		err := os.Link(from, to)
		if _, absent := os.Lstat(to); err != nil && errors.Is(absent, fs.ErrNotExist) { // a file system without links
			err = os.Rename(from, to)
		}
		return cmp.Or(err, disk.SyncFolder(d.Place))
	})
}

// copyIfAbsent streams the object through this machine, since a copy within S3 takes no condition on its target.
func (s *s3Store) copyIfAbsent(ctx context.Context, from, to string) error {
	body, info, _, err := s.client.GetObject(ctx, s.bucket, strings.TrimPrefix(from, "/"), minio.GetObjectOptions{})
	if err != nil {
		return s3Error(err)
	}
	defer func() { _ = body.Close() }() // it was only read
	options := minio.PutObjectOptions{DisableMultipart: info.Size < 1<<30}
	options.SetMatchETagExcept("*")
	_, err = s.client.Client.PutObject(ctx, s.bucket, strings.TrimPrefix(to, "/"), body, info.Size, options)
	if minio.ToErrorResponse(err).Code == "PreconditionFailed" {
		return nil
	}
	return s3Error(err)
}

// Sweep removes the drafts that a killed Keep has left.
func (f *Folder) Sweep(ctx context.Context, draft string) error {
	names, err := f.List(ctx, ".")
	for _, name := range names {
		if err == nil && strings.HasPrefix(name, draft) {
			err = f.Remove(ctx, name)
		}
	}
	return err
}
