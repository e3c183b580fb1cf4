package execute

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// mostUnused is how many versions stay loaded while no task uses them.
const mostUnused = 64

// versions has those that are unpacked. A version's files last as long as any task uses them.
type versions struct {
	dir   string
	kinds []task.Kind

	mu     sync.Mutex
	known  map[versionKey]*loaded
	unused []*loaded // the least recent first
}

type versionKey struct {
	workspace, flow string
	number          int64
}

type loaded struct {
	key   versionKey
	users int

	loading sync.Mutex
	dir     string
	flow    *spec.Flow
	steps   map[string]*spec.Step
}

// get returns a version, which must be released.
func (all *versions) get(ctx context.Context, s books.Session, flow string, number int64) (*loaded, error) {
	key := versionKey{s.Workspace, flow, number}
	all.mu.Lock()
	v := all.known[key]
	if v == nil {
		v = &loaded{key: key}
		all.known[key] = v
	} else if at := slices.Index(all.unused, v); at >= 0 {
		all.unused = slices.Delete(all.unused, at, at+1)
	}
	v.users++
	all.mu.Unlock()
	if err := all.load(ctx, s, v); err != nil {
		all.release(v)
		return nil, err
	}
	return v, nil
}

func (all *versions) load(ctx context.Context, s books.Session, v *loaded) (err error) {
	v.loading.Lock()
	defer v.loading.Unlock()
	if v.flow != nil {
		return nil
	}
	var stored *version.Version
	if err := s.Read(ctx, "flow.load", func(tx *books.Tx) (err error) {
		stored, err = version.Get(tx, v.key.flow, v.key.number)
		return err
	}); err != nil {
		return err
	}
	if v.dir, err = os.MkdirTemp(all.dir, "version-"); err != nil {
		return err
	}
	if v.flow, err = stored.Load(ctx, s, v.dir, all.kinds); err != nil {
		v.flow = nil
		return errors.Join(v.shorten(err), os.RemoveAll(v.dir))
	}
	v.steps = map[string]*spec.Step{}
	for _, step := range v.flow.Steps {
		v.steps[step.Name] = step
	}
	return nil
}

func (all *versions) release(v *loaded) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if v.users--; v.users > 0 {
		return
	}
	if all.unused = append(all.unused, v); len(all.unused) > mostUnused {
		oldest := all.unused[0]
		all.unused = slices.Delete(all.unused, 0, 1)
		delete(all.known, oldest.key)
		_ = os.RemoveAll(oldest.dir) // what is left goes with the executor's folder
	}
}

// shortened is an error whose places are as in the flow's own folder.
type shortened struct {
	text string
	err  error
}

func (s shortened) Error() string { return s.text }
func (s shortened) Unwrap() error { return s.err }

func (v *loaded) shortenText(text string) string {
	return strings.ReplaceAll(text, v.dir+string(filepath.Separator), "")
}

func (v *loaded) shorten(err error) error {
	if err == nil {
		return nil
	}
	return shortened{v.shortenText(err.Error()), err}
}
