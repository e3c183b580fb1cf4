package sqlcopy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

const (
	// statementBytes is where a statement's rows end. It is well below MySQL's usual limit on a packet.
	statementBytes = 1 << 20
	// replanEvery is how soon it is noticed that somebody has altered a table of the copy.
	replanEvery = 10 * time.Second
)

func (r *replica) Apply(ctx context.Context, b *feed.Batch) error {
	r.state.Advance(b.Position, b.Safe)
	return r.write(ctx, b.Changes, false)
}

func (r *replica) Repair(ctx context.Context, changes []change.Change) error {
	return r.write(ctx, changes, true)
}

func (r *replica) write(ctx context.Context, changes []change.Change, repairing bool) error {
	if r.session == nil {
		return errors.New("the sink was written to before it was claimed")
	}
	steps := sink.Net(changes)
	attempt := func(careful bool) error {
		return r.commit(ctx, func(q querier) error {
			for _, step := range steps {
				if err := (writer{r, q, r.plans[step[0].Schema], careful}).take(ctx, step); err != nil {
					return err
				}
			}
			return nil
		})
	}
	schemas := make([]*change.Schema, len(steps))
	for i, step := range steps {
		schemas[i] = step[0].Schema
	}
	err := r.prepareAll(ctx, schemas, repairing)
	if err == nil {
		if err = attempt(false); err != nil && r.classify(err) == ofData {
			err = attempt(true)
		}
	}
	return r.conclude(ctx, err)
}

// conclude explains what came of writing, and tells a new owner from other failures.
func (r *replica) conclude(ctx context.Context, err error) error {
	err = r.explain("writing to the "+r.role.noun, err)
	if _, stopped := errors.AsType[*sink.Stop](err); err != nil && !stopped && r.ousted(ctx) {
		return fmt.Errorf("%s %s: %w", r.role.noun, r.Spec.Name, bus.ErrFenced)
	}
	return err
}

// prepareAll comes before the transaction, which MySQL would commit at a change of a table. It only adds, so it may be done twice.
func (r *replica) prepareAll(ctx context.Context, schemas []*change.Schema, repairing bool) error {
	if r.plans == nil || time.Since(r.planned) > replanEvery {
		r.plans, r.planned = map[*change.Schema]*plan{}, time.Now()
	}
	for i := 0; i < len(schemas); i++ {
		s := schemas[i]
		if r.plans[s] != nil {
			continue
		}
		p, altered, err := r.prepare(ctx, s, repairing)
		if err != nil {
			return r.explain("preparing table "+r.Spec.PlaceOf(s.Table), err)
		}
		if altered { // the plans of the table's other schemas are out of date
			clear(r.plans)
			i = -1
		}
		r.plans[s] = p
	}
	return nil
}

// writer takes the steps of one schema. A careful one finds the row at which the database refuses a statement.
type writer struct {
	*replica
	q       querier
	plan    *plan
	careful bool
}

func (w writer) take(ctx context.Context, step sink.Step) error {
	op := step[0].Op
	if op == change.Truncate {
		return w.truncate(ctx, step[0].Origins())
	}
	if op == change.Delete || w.plan.guarded {
		for rows := range slices.Chunk(step, w.matchedAtOnce()) {
			if err := w.try(ctx, rows, w.remove); err != nil {
				return err
			}
		}
	}
	for op != change.Delete && len(step) > 0 {
		n := inOneStatement(step)
		if err := w.try(ctx, step[:n], func(ctx context.Context, rows sink.Step) error { return w.store(ctx, w.q, w.plan, rows) }); err != nil {
			return err
		}
		step = step[n:]
	}
	return nil
}

// inOneStatement returns how many of the first rows to send together.
func inOneStatement(rows sink.Step) int {
	n := 1
	for size := len(rows[0].After); n < len(rows); n++ {
		if size += len(rows[n].After) + len(rows[n].Origin); size > statementBytes {
			break
		}
	}
	return n
}

func (w writer) remove(ctx context.Context, rows sink.Step) error {
	return w.erase(ctx, w.q, w.plan, rows)
}

// eraseMatched is a server's erase.
func eraseMatched(ctx context.Context, d server, q querier, p *plan, all sink.Step) error {
	for rows := range slices.Chunk(all, d.matchedAtOnce()) {
		condition, args, err := d.match(p, rows)
		if err == nil {
			_, err = q.ExecContext(ctx, "delete from "+p.quoted+" where "+condition, args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// truncate deletes, since TRUNCATE would commit in MySQL, and would lock readers out in PostgreSQL.
func (w writer) truncate(ctx context.Context, origins []string) error {
	condition, args := "", []any{}
	if origins != nil && w.plan.column(originColumn) != nil {
		condition = w.bind(" where coalesce(" + originColumn + ", '') in (?" + strings.Repeat(", ?", len(origins)-1) + ")")
		for _, origin := range origins {
			args = append(args, origin)
		}
	} else if origins != nil && !slices.Contains(origins, "") {
		return nil
	}
	_, err := w.q.ExecContext(ctx, "delete from "+w.plan.quoted+condition, args...)
	return err
}

func (w writer) try(ctx context.Context, rows sink.Step, do func(context.Context, sink.Step) error) error {
	if !w.careful {
		return do(ctx, rows)
	}
	if _, err := w.q.ExecContext(ctx, "savepoint attempt"); err != nil {
		return err
	}
	refusal := do(ctx, rows)
	if refusal == nil || w.classify(refusal) != ofData {
		return refusal
	}
	if _, err := w.q.ExecContext(ctx, "rollback to savepoint attempt"); err != nil {
		return err
	}
	if half := len(rows) / 2; half > 0 {
		if err := w.try(ctx, rows[:half], do); err != nil {
			return err
		}
		return w.try(ctx, rows[half:], do)
	}
	return w.refused(ctx, rows[0], refusal)
}

// refused names a row that the database will not take, and the column if that can be told.
func (w writer) refused(ctx context.Context, row *change.Change, refusal error) error {
	column, mend := w.blame(ctx, w.q, w.plan, row, refusal), "drop or loosen what refuses it: rows arrive in order only for each key, so a unique index can fail even if the source has it"
	if column != "" {
		mend = w.plan.mendOfColumn()
	}
	return sink.Refused(row, column, w.plan.name+" refuses it: "+w.words(refusal), mend)
}
