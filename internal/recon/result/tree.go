package result

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// Tree is a folder of something other than a run's result, which also appears whole or not at all.
// It may have folders inside, and any number of files.
type Tree struct {
	disk    disk.Disk
	path    string
	own     func(dir string) map[string]bool
	staging *staging
	folders map[string]bool
	commits errgroup.Group
}

// PrepareTree checks that a tree can be put at out. A folder that is there already may hold
// only the files that own finds listed in it, by their paths with slashes.
func PrepareTree(out string, own func(dir string) map[string]bool) (*Tree, error) {
	const syncsAtOnce = 16
	t := &Tree{disk: disk.Disk{Place: out, Setting: "--out"}, own: own, folders: map[string]bool{}}
	t.commits.SetLimit(syncsAtOnce)
	var err error
	if t.path, err = filepath.Abs(out); err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(t.path); err == nil {
		t.path = target
	}
	if _, err := t.checkReplaceable(); err != nil {
		return nil, err
	}
	sweep(filepath.Dir(t.path))
	if t.staging, err = newStaging(t.disk, filepath.Dir(t.path)); err != nil {
		return nil, err
	}
	if earlier, err := os.Stat(t.path); err == nil {
		copyAccess(t.staging.result(), earlier)
	}
	return t, nil
}

func (t *Tree) checkReplaceable() (exists bool, err error) {
	info, err := os.Lstat(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	switch here, _ := os.Stat("."); {
	case err != nil:
	case !info.IsDir():
		err = errors.New("this is a file and not a folder")
	case os.SameFile(here, info):
		err = errors.New("this is the current folder")
	default:
		own := t.own(t.path)
		folders := map[string]bool{".": true}
		for name := range own {
			folders[filepath.ToSlash(filepath.Dir(name))] = true
		}
		err = fs.WalkDir(os.DirFS(t.path), ".", func(name string, e fs.DirEntry, err error) error {
			if err != nil || e.IsDir() && folders[name] || e.Type().IsRegular() && own[name] {
				return err
			}
			return fmt.Errorf("this folder holds %s, which this command did not write", fault.Quote(name))
		})
	}
	if err == nil {
		return true, nil
	}
	return true, &fault.Error{
		Place:   fault.Place{File: t.disk.Place},
		Problem: disk.Cause(err).Error() + ", so it will not be replaced",
		Mend:    "name another folder with --out, or move away what is in the way",
	}
}

// Stream adds a file that fill writes from start to end. Its name has at most one slash.
func (t *Tree) Stream(name string, fill func(io.Writer) error) error {
	path := filepath.Join(t.staging.result(), filepath.FromSlash(name))
	if dir := filepath.Dir(path); !t.folders[dir] {
		if err := t.disk.Do(func() error { return os.MkdirAll(dir, 0o777) }); err != nil {
			return err
		}
		t.folders[dir] = true
	}
	file, err := t.disk.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 64<<10)
	if err = fill(w); err == nil {
		err = w.Flush()
	}
	if err != nil {
		file.Discard()
		return err
	}
	t.commits.Go(file.Commit)
	return nil
}

// Publish makes the tree durable, and puts it in place.
func (t *Tree) Publish() error {
	if err := t.commits.Wait(); err != nil {
		return err
	}
	for dir := range t.folders {
		if err := t.disk.Do(func() error { return disk.SyncFolder(dir) }); err != nil {
			return err
		}
	}
	exists, err := t.checkReplaceable()
	if err == nil {
		err = t.staging.publish(t.disk, t.path, exists)
	}
	if err == nil {
		_ = disk.SyncFolder(filepath.Dir(t.path)) // too late to fail: the tree is whole and in place
	}
	return err
}

// Close removes whatever was not published, and the tree that was replaced.
func (t *Tree) Close() {
	_ = t.commits.Wait()
	t.staging.remove()
}
