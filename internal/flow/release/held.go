package release

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// held is a plan in one version of a flow.
type held struct {
	flow       *spec.Flow
	name, file string
	checked    *plan.Plan
}

func plansOf(f *spec.Flow) (plans []*held, err error) {
	for _, s := range f.Steps {
		for _, file := range s.Footprint.Plans {
			if slices.ContainsFunc(plans, func(h *held) bool { return h.file == file }) {
				continue
			}
			p, err := plan.Load(filepath.Join(f.Dir, file), plan.Args{Partial: true})
			if err != nil {
				return nil, err
			}
			plans = append(plans, &held{f, p.Name, file, p})
		}
	}
	return plans, nil
}

func (h *held) sameAs(other *held) bool {
	return h.checked.Digest == other.checked.Digest &&
		slices.EqualFunc(h.checked.Tables, other.checked.Tables, func(a, b summary.Table) bool { return a.Digest == b.Digest })
}

func (h *held) load(site *task.Site, date, partition string, set map[string]string) (*plan.Plan, error) {
	p, err := plan.Load(filepath.Join(h.flow.Dir, h.file), plan.Args{Date: date, Partition: partition, Set: set, Resolver: site.Resolver})
	if err != nil {
		return nil, err
	}
	for _, side := range p.Sides {
		for i := range side.Sources {
			side.Sources[i].Dir, side.Sources[i].Wait = site.Home, 0
		}
	}
	return p, nil
}

// explain names files as the version does.
func (h *held) explain(err error) string {
	return strings.ReplaceAll(err.Error(), h.flow.Dir+string(filepath.Separator), "")
}
