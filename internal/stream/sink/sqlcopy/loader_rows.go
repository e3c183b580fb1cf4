package sqlcopy

import (
	"context"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// take deletes a step's keys, and loads its rows.
func (l *Loader) take(ctx context.Context, q querier, step sink.Step) error {
	p := l.r.plans[step[0].Schema]
	if step[0].Op == change.Truncate {
		return writer{replica: l.r, q: q, plan: p}.truncate(ctx, step[0].Origins())
	}
	if err := l.r.erase(ctx, q, p, step); err != nil || step[0].Op == change.Delete {
		return err
	}
	return l.r.bulk(ctx, l.r.session, q, p, step)
}

// refusedRows is a step with a row that the database will not take.
type refusedRows struct {
	rows sink.Step
	error
}

// pinpoint halves the rows in transactions that it undoes, since DuckDB has no savepoints.
func (l *Loader) pinpoint(ctx context.Context, refused *refusedRows) error {
	try := func(rows sink.Step) (refusal, err error) {
		tx, err := l.r.session.BeginTx(ctx, nil)
		if err != nil {
			return nil, err
		}
		defer func() { _ = tx.Rollback() }()
		if err = l.take(ctx, tx, rows); err != nil && l.r.classify(err) == ofData {
			return err, nil
		}
		return nil, err
	}
	rows := refused.rows
	for len(rows) > 1 {
		half := len(rows) / 2
		refusal, err := try(rows[:half])
		switch {
		case err != nil:
			return err
		case refusal != nil:
			rows = rows[:half]
		default:
			rows = rows[half:]
		}
	}
	p := l.r.plans[rows[0].Schema]
	refusal, err := try(rows)
	switch {
	case err != nil:
		return err
	case refusal == nil: // it takes two rows to clash
		return p.stop("it refuses a load: "+l.r.words(refused.error), "drop or loosen what refuses it")
	}
	return writer{replica: l.r, q: l.r.session, plan: p}.refused(ctx, rows[0], refusal)
}
