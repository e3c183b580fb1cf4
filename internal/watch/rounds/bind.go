package rounds

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/lockstep"
)

// captured returns the captured tables that jobs read, in order.
func (p *process) captured() (tables []string) {
	for _, j := range p.Jobs {
		tables = append(tables, slices.DeleteFunc(slices.Clone(j.Reads()), func(t string) bool { return !p.Watch.IsCaptured(t) })...)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// awaitSchemas returns those of the captured tables. A table that has no shards just now keeps the one that it had.
func (p *process) awaitSchemas(ctx context.Context, had map[string]change.SchemaID, waiting func(why string)) (map[string]change.SchemaID, error) {
	tables, ids := p.captured(), map[string]change.SchemaID{}
	if p.schemas != nil || len(tables) == 0 {
		return p.schemas, nil
	}
	said := ""
	return ids, p.Capture.Bus.Notes().Await(ctx, func() (bool, error) {
		models, err := state.Modelled.Copy(p.Capture.View, "")
		if err != nil {
			return false, stop{err}
		}
		missing := slices.DeleteFunc(slices.Clone(tables), func(table string) bool {
			if ids[table] = (*models)[table].Schema; ids[table] == 0 {
				ids[table] = had[table]
			}
			return p.Capture.Bus.Notes().Get(ids[table].Note()) != nil
		})
		if why := "the capture has yet to find the columns of " + strings.Join(missing, ", "); len(missing) > 0 && why != said {
			said = why
			p.Log.Info("waiting", "for", why, "mend", "run tieout capture "+p.Capture.Capture.File+", or add --capture")
			waiting(why)
		}
		return len(missing) == 0, nil
	})
}

// bind binds the jobs, unless they are bound to these schemas already.
func (p *process) bind(ctx context.Context, ids map[string]change.SchemaID) (err error) {
	if p.jobs != nil && maps.Equal(ids, p.schemas) {
		return nil
	}
	tables := map[string]*change.Schema{}
	for _, s := range p.Inputs {
		tables[s.Table] = s
	}
	if p.Capture != nil {
		if err := p.Capture.Bus.Sync(ctx); err != nil {
			return err
		}
	}
	for _, table := range p.captured() {
		if tables[table], err = p.Capture.View.Schema(ids[table]); err != nil {
			return stop{err}
		} else if tables[table] == nil {
			return p.differs()
		}
	}
	if p.jobs, err = lockstep.Bind(p.Jobs, tables); err != nil {
		return stop{err}
	}
	p.schemas = ids
	return nil
}

// published reports whether a job's output goes to the bus.
func (p *process) published(j *lockstep.Bound) bool {
	return j.Output != nil && slices.Contains(p.Wanted, j.Writes())
}

// feeds reports whether another job reads a job's output.
func (p *process) feeds(job int) bool {
	return slices.ContainsFunc(p.jobs, func(j *lockstep.Bound) bool { return slices.Contains(j.From, job) })
}

// fingerprint is the same in processes that can share rounds.
func (p *process) fingerprint() string {
	text := fmt.Append(nil, p.Watch.Partitions)
	for _, s := range p.Inputs {
		text = fmt.Appendln(text, s.ID())
	}
	for _, j := range p.jobs {
		text = fmt.Appendln(text, j.Name(), j.Reads(), j.Digest, j.Steps, p.published(j))
	}
	return digest.Of(text)
}
