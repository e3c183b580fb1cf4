package release

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// rehearser is a task that can run its plan and leave no trace but a result in a folder.
type rehearser interface {
	Rehearse(ctx context.Context, r *task.Run, out string) (*summary.Summary, error)
}

// held is a plan in one version of a flow.
type held struct {
	flow       *spec.Flow
	step       *spec.Step
	name, file string
	checked    *plan.Plan
	// values are the defaults of the parameters that it uses, and things its results and whatever its task reads.
	values map[string]string
	things []task.Thing
}

func plansOf(f *spec.Flow) (plans []*held, err error) {
	for _, s := range f.Steps {
		for _, file := range s.Footprint.Plans {
			p, err := plan.Load(filepath.Join(f.Dir, file), plan.Args{Partial: true, Resolver: &connect.Resolver{Home: f.Dir}})
			if err != nil {
				return nil, err
			}
			h := &held{flow: f, step: s, name: p.Name, file: file, checked: p, values: map[string]string{}, things: []task.Thing{{Plan: p.Name}}}
			for _, name := range p.Wants.Values {
				if value, declared := f.Params[name]; declared {
					h.values[name] = value
				}
			}
			for _, read := range s.Footprint.Reads {
				h.things = append(h.things, read.Thing)
			}
			plans = append(plans, h)
		}
	}
	return plans, nil
}

func (h *held) sameAs(other *held) bool {
	return h.checked.Digest == other.checked.Digest && maps.Equal(h.values, other.values) && maps.Equal(h.tables(), other.tables())
}

// tables returns the digests of the files that its lookups and calendars may read. Those are named by patterns, so it errs towards too many.
func (h *held) tables() map[string]string {
	if len(h.checked.Wants.Tables) == 0 {
		return nil
	}
	digests := maps.Clone(h.flow.Digests)
	maps.DeleteFunc(digests, func(name, _ string) bool {
		return slices.Contains([]string{".sql", ".yaml", ".yml"}, filepath.Ext(name))
	})
	return digests
}

// isMasked reports whether it comes near any table or column that the actor may not see. A plan that is not yet reviewed could make
// any of them its amount. It could also name any of production's files, so a developer cannot read those by submitting one.
func (h *held) isMasked(tx *books.Tx) (bool, error) {
	if err := workspace.Require(tx, "see a plan's rows", workspace.Approver); fault.In(err) != nil {
		return true, nil
	} else if err != nil {
		return false, err
	}
	spread, err := access.SpreadIn(tx, access.Production)
	if err != nil {
		return false, err
	}
	rights, err := access.RightsOf(tx, tx.Actor, access.Production)
	for _, thing := range h.things {
		if thing.Table.Name != "" && !rights.May(access.Read, access.Thing(thing.String())) {
			return true, err
		}
		for _, marks := range spread.At(access.Thing(thing.String())) {
			if !rights.Sees(marks) {
				return true, err
			}
		}
	}
	return false, err
}
