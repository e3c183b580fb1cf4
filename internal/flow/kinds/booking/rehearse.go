package booking

import (
	"context"
	"path/filepath"

	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// Rehearse reads and matches as Run does, but waits for no file, and writes only a result with its matched rows to a folder.
func (t *reconcile) Rehearse(ctx context.Context, r *task.Run, out string) (*summary.Summary, error) {
	sides := &sides{run: r, queries: t.queries}
	defer sides.close()
	p, err := t.load(r, sides)
	if err != nil {
		return nil, err
	}
	if _, err := sides.hidden(ctx, p); err != nil {
		return nil, err
	}
	for _, side := range p.Sides {
		for i := range side.Sources {
			side.Sources[i].Wait = 0
		}
	}
	return daily.Rehearse(ctx, r.Books, p, engine.Options{Out: out, Memory: r.Memory, Scratch: r.Scratch, Matched: true})
}

func (t *reconcile) load(r *task.Run, sides *sides) (*plan.Plan, error) {
	// Only what the plan uses is among its values, so that another parameter restates no date.
	args := plan.Args{Date: r.Date, Partition: r.Partition, Set: map[string]string{}, Resolver: resolverOf(r), Home: r.Home, OpenQuery: sides.open}
	for _, name := range t.values {
		args.Set[name] = r.Params[name]
	}
	return plan.Load(filepath.Join(r.Dir, filepath.FromSlash(t.file)), args)
}
