package blob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

type folder struct {
	dir  string
	disk disk.Disk
}

func openFolder(r *connect.Resolver, where string) (medium, error) {
	dir, err := r.Path(where, true)
	if err != nil {
		return nil, err
	}
	return &folder{dir, disk.Disk{Place: where, Setting: "tieout books set --files, after moving the folder"}}, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) close() {}

func (f *folder) prepare() error {
	return disk.Disk{Place: f.disk.Place, Setting: "--files"}.MakeFolder(f.dir)
}

func (f *folder) unreadable(err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return &fault.Error{
		Place:   fault.Place{File: f.disk.Place},
		Problem: "cannot read here: " + disk.Cause(err).Error(),
		Mend:    "check the folder, and that this user may read it",
		Cause:   err,
	}
}

func (f *folder) open(_ context.Context, name string) (io.ReadCloser, error) {
	file, err := os.Open(f.path(name))
	return file, f.unreadable(err)
}

func (f *folder) size(_ context.Context, name string) (int64, error) {
	info, err := os.Stat(f.path(name))
	if err != nil {
		return 0, f.unreadable(err)
	}
	return info.Size(), nil
}

func (f *folder) remove(_ context.Context, name string) error {
	return f.disk.Do(func() error { return os.Remove(f.path(name)) })
}

func (f *folder) each(ctx context.Context, visit func(string) error) error {
	dir, err := os.Open(f.dir)
	if err != nil {
		return f.unreadable(err)
	}
	defer func() { _ = dir.Close() }() // it was only read
	for ctx.Err() == nil {
		names, err := dir.Readdirnames(1024)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return f.unreadable(err)
		}
		for _, name := range names {
			if err := visit(name); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (f *folder) start(name string) (draft, error) {
	d, err := f.disk.Draft(f.path(name))
	return &folderDraft{d, f}, err
}

type folderDraft struct {
	*disk.Draft
	folder *folder
}

func (d *folderDraft) publish(_ context.Context, name string, _ int64) error {
	return d.Publish(d.folder.path(name))
}

func (d *folderDraft) discard() { d.Discard() }
