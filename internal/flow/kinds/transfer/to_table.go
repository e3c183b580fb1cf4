package transfer

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/kinds/quality"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// tableDestination takes all its rows and their position in one commit, or none.
type tableDestination struct {
	engine.Target
	rules *quality.Rules
	lints []task.Lint
}

func readTable(s *task.Source, m *plan.Mapping) *tableDestination {
	return newTable(s, engine.ReadTarget(s, m), m.Get("quality"))
}

func newTable(s *task.Source, t engine.Target, rules *plan.Node) *tableDestination {
	return &tableDestination{t, quality.Read(s, rules, t), t.Lints(s)}
}

func (d *tableDestination) use() task.Use { return d.Use() }

func (d *tableDestination) write(ctx context.Context, j *job, start starter) error {
	_, err := engine.Publish(ctx, j.Run, engine.Write{Target: d.Target, Audit: d.rules.Audit(), Marked: j.increment != nil}, func(stage *engine.Stage) error {
		rows, err := start(stage.Mark)
		if err != nil {
			return err
		}
		for _, at := range rows.key {
			stage.Key = append(slices.Clip(stage.Key), rows.columns[at].Name)
		}
		return stage.Copy(ctx, rows.columns, func(out *engine.Rows) error {
			values := make([][]byte, len(rows.columns))
			for b := range rows.batches {
				rest := b.cells
				for range b.lines {
					for i := range values {
						values[i], rest = rest.Next()
					}
					if err := out.Add(values); err != nil {
						return err
					}
				}
			}
			stage.Mark = rows.position
			return rows.err
		})
	})
	return err
}
