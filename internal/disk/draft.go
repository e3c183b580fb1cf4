package disk

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Draft is a file that gets its lasting name only when it is whole and durable.
type Draft struct {
	file          *File
	size, started int64
}

// Draft makes a new file under a passing name.
func (d Disk) Draft(path string) (*Draft, error) {
	f, err := d.Create(path)
	f.temporary = err == nil
	return &Draft{file: f}, err
}

// Write sets the disk to work as it goes, so that Publish has little to wait for.
func (d *Draft) Write(b []byte) (int, error) {
	const stretch = 4 << 20
	n, err := d.file.Write(b)
	d.size += int64(n)
	if whole := d.size &^ (stretch - 1); whole > d.started {
		startWriteBack(d.file.file, d.started, whole-d.started)
		d.started = whole
	}
	return n, err
}

// Publish gives the file a name in the same folder, in place of any that has it.
func (d *Draft) Publish(path string) error {
	if err := d.file.Commit(); err != nil {
		return err
	}
	return d.file.disk.Do(func() error {
		if err := os.Rename(d.file.file.Name(), path); err != nil {
			return err
		}
		d.file.temporary = false
		return SyncFolder(filepath.Dir(path))
	})
}

// Discard drops the file, unless it has been published.
func (d *Draft) Discard() { d.file.Discard() }

// MakeFolder makes a folder and those above it, durably.
func (d Disk) MakeFolder(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	above := filepath.Dir(path)
	if above != path {
		if err := d.MakeFolder(above); err != nil {
			return err
		}
	}
	return d.Do(func() error {
		if err := os.MkdirAll(path, 0o777); err != nil {
			return err
		}
		return SyncFolder(above)
	})
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}
