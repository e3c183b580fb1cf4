package result

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"

	"github.com/tieout/tieout/internal/disk"
)

const stagingPrefix = ".tieout-partial-"

// staging is the hidden folder in which a result is built. Its run holds a lock
// on it, which the system releases however the process ends.
type staging struct {
	dir  string
	lock *flock.Flock
}

func stagingAt(dir string, flags int) *staging {
	return &staging{dir, flock.New(filepath.Join(dir, "lock"), flock.SetFlag(flags))}
}

func (s *staging) result() string { return filepath.Join(s.dir, "result") }

// earlier holds the result being replaced, where two folders cannot be swapped at once.
func (s *staging) earlier() string { return filepath.Join(s.dir, "earlier") }

func newStaging(d disk.Disk, parent string) (*staging, error) {
	var s *staging
	err := d.Do(func() (err error) {
		// Another run's sweep can take the folder in the moment before it is locked.
		for range 10 {
			var dir string
			if err = os.MkdirAll(parent, 0o777); err != nil { // a failed run removes the folders that it made
				return err
			}
			if dir, err = os.MkdirTemp(parent, stagingPrefix); err != nil {
				return err
			}
			s = stagingAt(dir, os.O_CREATE|os.O_RDWR)
			_ = s.lock.Lock() // a file system without locks lets no sweep lock it either
			if err = os.Mkdir(s.result(), 0o777); err == nil {
				return nil
			}
			if s.remove(); !errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
		return err
	})
	return s, err
}

func (s *staging) publish(d disk.Disk, path string, exists bool) error {
	return d.Do(func() error {
		if !exists {
			return os.Rename(s.result(), path)
		}
		if swap(s.result(), path) == nil {
			return nil
		}
		return s.replaceInTwoSteps(path)
	})
}

// replaceInTwoSteps leaves a moment with no result. If the second step never
// comes, remove puts the earlier one back.
func (s *staging) replaceInTwoSteps(path string) error {
	if err := os.Mkdir(s.earlier(), 0o777); err != nil {
		return err
	}
	if err := os.Rename(path, filepath.Join(s.earlier(), filepath.Base(path))); err != nil {
		return err
	}
	return os.Rename(s.result(), path)
}

func (s *staging) remove() {
	defer func() { _ = s.lock.Close() }()
	if _, err := os.Stat(s.result()); err == nil {
		aside, _ := os.ReadDir(s.earlier())
		for _, e := range aside {
			home := filepath.Join(filepath.Dir(s.dir), e.Name())
			if _, err := os.Lstat(home); err != nil && os.Rename(filepath.Join(s.earlier(), e.Name()), home) != nil {
				return // keep it for a later sweep
			}
		}
	}
	// The lock goes last: without one, a sweep takes only an empty folder.
	if errors.Join(os.RemoveAll(s.earlier()), os.RemoveAll(s.result())) != nil {
		return
	}
	if runtime.GOOS == "windows" {
		_ = s.lock.Close() // an open file cannot be removed there
	}
	_ = os.Remove(s.lock.Path())
	_ = os.Remove(s.dir)
}

// sweep removes the staging folders of runs that were killed.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), stagingPrefix) {
			continue
		}
		s := stagingAt(filepath.Join(parent, e.Name()), os.O_RDWR)
		switch locked, err := s.lock.TryLock(); {
		case locked:
			s.remove()
		case errors.Is(err, fs.ErrNotExist):
			_ = os.Remove(s.dir)
		}
	}
}
