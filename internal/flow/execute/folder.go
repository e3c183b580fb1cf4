package execute

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

const (
	folderPrefix = "tieout-flows-"
	lockName     = "lock"
	// readyName appears once the lock is held, so that a folder which is just being made is not taken for a dead one.
	readyName = "ready"
)

// folder is an executor's own. It is locked while that lives, and the next executor removes those that are not.
type folder struct {
	path string
	lock *flock.Flock
}

func newFolder(parent string) (f *folder, err error) {
	f = new(folder)
	if f.path, err = os.MkdirTemp(parent, folderPrefix); err == nil {
		f.path, err = filepath.Abs(f.path)
	}
	if err == nil {
		f.path, err = filepath.EvalSymlinks(f.path)
	}
	if err == nil {
		f.lock = flock.New(filepath.Join(f.path, lockName))
		err = f.lock.Lock()
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(f.path, readyName), nil, 0o600)
	}
	if err != nil {
		return nil, &fault.Error{Place: fault.Place{File: parent}, Problem: "cannot make a scratch folder here: " + disk.Cause(err).Error(), Mend: "name another with --scratch", Cause: err}
	}
	others, _ := filepath.Glob(filepath.Join(location.EscapeGlob(parent), folderPrefix+"*", readyName)) // the pattern is sound
	for _, ready := range others {
		other := folder{filepath.Dir(ready), flock.New(filepath.Join(filepath.Dir(ready), lockName))}
		if dead, _ := other.lock.TryLock(); dead { // another user's is left alone
			other.remove()
		}
	}
	return f, nil
}

func (f *folder) remove() {
	_ = f.lock.Unlock()
	_ = os.RemoveAll(f.path) // the next executor tries again
}
