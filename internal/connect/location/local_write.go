package location

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/disk"
)

// prepare returns the path at which to write, once its folder is there.
func (l local) prepare(path string) (_ disk.Disk, _ string, err error) {
	if path, err = l.resolver.Path(filepath.FromSlash(path), true); err != nil {
		return disk.Disk{}, "", err
	}
	d := disk.Disk{Place: filepath.Dir(path), Setting: "url"}
	return d, path, d.MakeFolder(d.Place)
}

func (l local) put(_ context.Context, path string, content *io.SectionReader) error {
	d, path, err := l.prepare(path)
	if err != nil {
		return err
	}
	return d.Do(func() error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return cmp.Or(err, file.Sync(), file.Close(), disk.SyncFolder(d.Place))
	})
}

func (l local) move(_ context.Context, from, to string) error {
	_, from, err := l.prepare(from)
	if err != nil {
		return err
	}
	d, to, err := l.prepare(to)
	if err != nil {
		return err
	}
	return d.Do(func() error { return cmp.Or(os.Rename(from, to), disk.SyncFolder(d.Place)) })
}

func (l local) remove(_ context.Context, path string) error {
	d, path, err := l.prepare(path)
	if err != nil {
		return err
	}
	return d.Do(func() error { return os.Remove(path) })
}
