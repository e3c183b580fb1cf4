package rounds

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/board"
)

// folder is the part of the state folder that one process has to itself.
type folder struct {
	dir  string
	lock *flock.Flock
	// instance names whichever process has the folder, in a Kafka group.
	instance string
}

// takeFolder takes the only one, or with Kafka the first that is free. So several processes of one machine need only the one file.
func takeFolder(b *board.Board) (*folder, error) {
	state, err := b.Resolver.Path(b.Watch.State, true)
	if err != nil {
		return nil, err
	}
	for n := 1; ; n++ {
		f := &folder{dir: filepath.Join(state, "rounds")}
		if b.Watch.Kafka != nil {
			f.dir += fmt.Sprint("-", n)
		}
		switch taken, err := f.take(); {
		case err != nil:
			return nil, &fault.Error{Place: fault.Place{File: f.dir}, Problem: "the state cannot be kept here: " + disk.Cause(err).Error(), Mend: "set state: to a folder on a local disk that you may write to", Cause: err}
		case taken:
			return f, nil
		case b.Watch.Kafka == nil:
			return nil, &fault.Error{Place: fault.Place{File: state}, Problem: "another process is running this watch", Mend: "stop that one, or add kafka: to have several share the work"}
		}
	}
}

func (f *folder) take() (bool, error) {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return false, err
	}
	f.lock = flock.New(filepath.Join(f.dir, "lock"), flock.SetPermissions(0o666))
	if locked, err := f.lock.TryLock(); !locked {
		return false, err
	}
	path := filepath.Join(f.dir, "instance")
	id, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		id = []byte(rand.Text())
		err = os.WriteFile(path, id, 0o666)
	}
	if err != nil {
		f.release()
	}
	host, _ := os.Hostname() // it only tells apart copies of a folder
	f.instance = digest.Of(append(id, host+f.dir...))[:24]
	return err == nil, err
}

func (f *folder) release() { _ = f.lock.Close() }

func (f *folder) partition(index int) string {
	return filepath.Join(f.dir, fmt.Sprint("partition-", index))
}

func owner() string {
	host, _ := os.Hostname() // it is only for people
	return fmt.Sprint(host, ":", os.Getpid())
}
