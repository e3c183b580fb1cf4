package location

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tieout/tieout/internal/connect"
)

// local is this machine's files. A relative path is in dir.
type local struct {
	resolver *connect.Resolver
	dir      string
}

func (l local) resolve(path string) (string, error) {
	if path = filepath.FromSlash(path); !filepath.IsAbs(path) {
		path = filepath.Join(l.dir, path)
	}
	return l.resolver.Path(path, false)
}

func (l local) stat(_ context.Context, path string) (entry, error) {
	path, err := l.resolve(path)
	if err != nil {
		return entry{}, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return entry{}, err
	}
	return entry{isDir: info.IsDir(), size: info.Size(), info: info, written: info.ModTime()}, nil
}

func (l local) list(_ context.Context, dir string) (names []string, err error) {
	if dir, err = l.resolve(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

func (l local) open(_ context.Context, path string, _ int64, _ string) (*reading, error) {
	path, err := l.resolve(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	return &reading{ReadCloser: file}, err
}

func (local) hangUp() {}
