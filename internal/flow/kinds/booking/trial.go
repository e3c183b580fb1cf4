package booking

import (
	"cmp"
	"context"

	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
)

// keepApart returns the folder for a result, and refuses a trial that would write back to production's table.
func (t *reconcile) keepApart(ctx context.Context, r *task.Run, out string) (string, error) {
	for _, use := range t.footprint.Writes {
		if use.Table.Name != "" {
			if err := engine.MayWrite(ctx, r, use); err != nil {
				return "", err
			}
		}
	}
	if t.isUsualOut && r.Environment == task.Development {
		return "development-" + out, nil
	}
	aside, err := engine.SetAside(ctx, r, out, "")
	return cmp.Or(aside, out), err
}
