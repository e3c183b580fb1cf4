package runs

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/server/api"
)

// useFlowsPlan finds the plan of a flow's run, whose own copy went with the task, by unpacking a version that has it into the scratch folder.
func (f *found) useFlowsPlan(c *api.Call, o *replay.Options) error {
	s := c.Session
	s.Workspace = strings.TrimSuffix(s.Workspace, access.DevelopmentSuffix)
	candidates, err := f.versionsThatRunIt(c, s)
	if err != nil {
		return err
	}
	const mostTried = 20
	for i, v := range candidates[:min(len(candidates), mostTried)] {
		dir := filepath.Join(o.Scratch, strconv.Itoa(i))
		if err := v.Unpack(c, s, dir); err != nil {
			return err
		}
		path := filepath.Join(dir, endWithin(os.DirFS(dir), f.Summary.Run.PlanPath))
		if p, err := plan.Load(path, plan.Args{Partial: true, Resolver: o.Resolver}); err == nil && p.Digest == f.Summary.Plan.Digest {
			o.Plan, f.unpacked = path, dir
			break
		}
	}
	return nil
}

// versionsThatRunIt returns those that were made before the run, the newest first.
func (f *found) versionsThatRunIt(c *api.Call, s books.Session) (found []*version.Version, err error) {
	records := func(step version.Step) bool {
		return slices.ContainsFunc(step.Footprint.Writes, func(u task.Use) bool { return u.Plan == f.Summary.Name })
	}
	err = s.Read(c, "run.reopen", func(tx *books.Tx) error {
		flows, err := version.Latest(tx)
		for flow := range maps.Keys(flows) {
			err = cmp.Or(err, version.All(tx, flow, func(v *version.Version) {
				if v.Made <= f.Summary.Run.Started && slices.ContainsFunc(v.Outline.Steps, records) {
					found = append(found, v)
				}
			}))
		}
		return err
	})
	slices.SortFunc(found, func(a, b *version.Version) int {
		return cmp.Or(cmp.Compare(b.Made, a.Made), cmp.Compare(b.Number, a.Number))
	})
	return found, err
}

// endWithin returns the longest end of a path that names one of some files, or "".
func endWithin(files fs.FS, path string) string {
	for path = filepath.ToSlash(path); path != ""; _, path, _ = strings.Cut(path, "/") {
		if _, err := fs.Stat(files, path); err == nil {
			break
		}
	}
	return path
}
