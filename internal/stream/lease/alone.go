package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/spec"
)

const (
	lockFile = "process.lock"
	// ownerFile is apart from the lock, since on Windows a locked file cannot be read.
	ownerFile = "process.json"
	// lockPatience outlasts a look by Owners, which holds the lock for a moment.
	lockPatience = 250 * time.Millisecond
	aloneRest    = time.Second
)

type lone struct {
	Format  int      `json:"format"`
	Process string   `json:"process"`
	Units   []string `json:"units"`
}

func runAlone(ctx context.Context, r *connect.Resolver, c *spec.Capture, units []string, work func(context.Context, string)) error {
	lock, err := lockState(r, c, units)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	var all sync.WaitGroup
	for _, unit := range units {
		all.Go(func() {
			for ctx.Err() == nil {
				turn, end := context.WithCancel(ctx)
				work(turn, unit)
				end()
				select {
				case <-time.After(aloneRest):
				case <-ctx.Done():
				}
			}
		})
	}
	<-ctx.Done()
	all.Wait()
	return nil
}

func lockState(r *connect.Resolver, c *spec.Capture, units []string) (*flock.Flock, error) {
	dir, err := r.Path(c.State, true)
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	patience, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if err = os.MkdirAll(dir, 0o755); err == nil {
		_, err = lock.TryLockContext(patience, lockPatience/10)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		problem := "another process is running this capture"
		if other, err := readOwner(dir); err == nil {
			problem += ", " + other.Process
		}
		return nil, &fault.Error{Place: fault.Place{File: lock.Path()}, Problem: problem, Mend: "stop it, or set leases: to let several processes share the work"}
	}
	if err == nil {
		text, _ := json.Marshal(lone{format, thisProcess(), units}) // it holds only text and numbers
		draft := filepath.Join(dir, ownerFile+".new")
		if err = os.WriteFile(draft, text, 0o644); err == nil {
			err = os.Rename(draft, filepath.Join(dir, ownerFile))
		}
	}
	if err != nil {
		_ = lock.Unlock()
		return nil, &fault.Error{Place: fault.Place{File: dir}, Problem: "cannot lock the state folder: " + err.Error(), Mend: "name a folder that this user may write with state:", Cause: err}
	}
	return lock, nil
}

func readOwner(dir string) (owner lone, err error) {
	text, err := os.ReadFile(filepath.Join(dir, ownerFile))
	if err == nil {
		err = json.Unmarshal(text, &owner)
	}
	if owner.Format > format {
		return owner, laterFormat(owner.Format)
	}
	return owner, err
}

func laterFormat(n int) error {
	return &fault.Error{Problem: fmt.Sprintf("a later release is running this capture, with leases in format %d", n), Mend: "upgrade Tieout"}
}

func loneOwner(r *connect.Resolver, c *spec.Capture) (map[string]string, error) {
	dir, err := r.Path(c.State, false)
	if err != nil {
		return nil, err
	}
	owners := map[string]string{}
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free {
		return owners, lock.Unlock()
	}
	var owner lone
	if err == nil {
		owner, err = readOwner(dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return owners, nil
	}
	for _, unit := range owner.Units {
		owners[unit] = owner.Process
	}
	return owners, err
}
