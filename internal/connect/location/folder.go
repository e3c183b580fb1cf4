package location

import (
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

// writable is a store that can be changed. The folders above a file are made as they are needed.
type writable interface {
	store
	put(ctx context.Context, path string, content *io.SectionReader) error
	move(ctx context.Context, from, to string) error
	remove(ctx context.Context, path string) error
}

// Folder is a place on this machine, in S3 or in HDFS where files are written. Names are relative to it,
// with forward slashes. It tries again what may pass, and each change is durable once it returns.
type Folder struct {
	server *server
	store  writable
	root   string
	place  fault.Place
}

// LocalFolder returns a folder on this machine, which need not be there yet.
func LocalFolder(r *connect.Resolver, dir string) *Folder {
	l := local{resolver: r}
	return &Folder{&server{l, &connect.Connection{Attempts: 1}}, l, filepath.ToSlash(dir), fault.Place{File: dir}}
}

// OpenFolder returns the folder at a connection's URL. It does not reach the server yet.
func OpenFolder(r *connect.Resolver, c *connect.Connection, at fault.Place) (*Folder, error) {
	if create := stores[c.URL.Scheme]; create != nil {
		s, err := create(link{r, c})
		if err != nil {
			return nil, err
		}
		if w, ok := s.(writable); ok {
			return &Folder{&server{s, c}, w, "/" + c.URL.Path, at}, nil
		}
	}
	return nil, &fault.Error{Place: at, Problem: fmt.Sprintf("files cannot be written by %s://", c.URL.Scheme), Mend: "give a folder, or an s3://, webhdfs:// or swebhdfs:// URL"}
}

// Close drops the connections.
func (f *Folder) Close() { f.server.hangUp() }

func (f *Folder) do(ctx context.Context, doing, name string, attempt func(path string) error) error {
	err := f.server.retry(ctx, func() (bool, error) { return false, attempt(path.Join(f.root, name)) })
	if err == nil {
		return nil
	}
	return f.server.explain(f.place, "cannot "+doing+" "+fault.Quote(name), err)
}

// Put writes a file, in place of any with its name. Readers may see a part of it until it returns.
func (f *Folder) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return f.do(ctx, "write", name, func(path string) error { return f.store.put(ctx, path, io.NewSectionReader(content, 0, size)) })
}

// Move makes a file appear whole under a name that no other file has had. It may be repeated, also
// by several processes at once. It is fs.ErrNotExist only if neither name is there.
func (f *Folder) Move(ctx context.Context, from, to string) error {
	return f.do(ctx, "publish", to, func(to string) error {
		err := f.store.move(ctx, path.Join(f.root, from), to)
		if isMissing(err) {
			_, err = f.store.stat(ctx, to)
		}
		return err
	})
}

// Remove deletes a file, if it is there.
func (f *Folder) Remove(ctx context.Context, name string) error {
	return f.do(ctx, "remove", name, func(path string) error { return unlessMissing(f.store.remove(ctx, path)) })
}

// List returns the names in a folder, and none if it is not there.
func (f *Folder) List(ctx context.Context, dir string) (names []string, err error) {
	err = f.do(ctx, "list", dir, func(path string) (err error) {
		names, err = f.store.list(ctx, path)
		return unlessMissing(err)
	})
	return names, err
}

func unlessMissing(err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}
