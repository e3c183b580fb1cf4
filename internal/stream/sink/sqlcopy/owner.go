package sqlcopy

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

const stateFormat = 1

// state is what a sink's row of its ledger holds beside its epoch.
type state struct {
	Format int `json:"format"`
	sink.Progress
	// Tables has those that were written to. One that has gone since must not be begun again in silence.
	Tables []string `json:"tables,omitempty"`
	// Loaded is a loader's, by the tables' names in the database.
	Loaded map[string]*loaded `json:"loaded,omitempty"`
}

// ownRow picks the sink's row of the ledger.
func (r *replica) ownRow() string {
	return " where " + r.role.parent + " = ? and " + r.role.noun + " = ?"
}

// Claim ends the old owner's session, since one that is paused may hold locks, and
// since MySQL commits a change of a table whatever the epoch. It then raises the epoch.
func (r *replica) Claim(ctx context.Context) (bus.Position, error) {
	err := r.claim(ctx)
	// In MySQL, sinks that make their shared table at once can deadlock.
	for tries := 0; tries < 2 && err != nil && r.classify(err) == passing; tries++ {
		err = r.claim(ctx)
	}
	if err != nil {
		return "", r.explain("claiming the "+r.role.noun, err)
	}
	return r.state.Position, nil
}

func (r *replica) claim(ctx context.Context) (err error) {
	if r.session == nil {
		if r.session, err = r.db.Conn(ctx); err != nil {
			return err
		}
	}
	lock, names := r.Capture.Name+"/"+r.Spec.Name, r.role.parent+", "+r.role.noun
	text := change.Column{Kind: change.Text}
	definitions := fmt.Sprintf("%s %s not null, %s %[2]s not null, epoch bigint not null, state %[4]s not null", r.role.parent, r.typeOf(text, 1024), r.role.noun, r.typeOf(text, 0))
	if r.role.ledger == loadsTable {
		lock, definitions = loadsTable+"/"+lock, definitions+", safe_point "+r.typeOf(change.Column{Kind: change.Instant}, 0)
	}
	if err := r.seize(ctx, r.session, lock); err != nil {
		return err
	}
	states := r.tableAt(r.role.ledger)
	if err := r.describe(ctx, r.session, states); err != nil {
		return err
	}
	if states.columns == nil {
		if _, err := r.session.ExecContext(ctx, r.create(states, definitions, names)); err != nil {
			// Another sink of the same database may have made it just now.
			if r.describe(ctx, r.session, states) != nil || states.columns == nil {
				return err
			}
		}
	}
	if r.epoch, r.state, err = r.stored(ctx, r.session); err != nil {
		return err
	}
	r.plans = nil
	if r.epoch++; r.epoch == 1 {
		_, err = r.session.ExecContext(ctx, r.bind("insert into "+r.role.ledger+" ("+names+", epoch, state) values (?, ?, 1, '{}')"), r.Capture.Name, r.Spec.Name)
		return err
	}
	return r.update(ctx, r.session, r.epoch-1, "epoch = ?", r.epoch)
}

// stored returns the sink's row, or an epoch of 0 if it has none.
func (r *replica) stored(ctx context.Context, q querier) (epoch int64, s state, err error) {
	var text []byte
	err = q.QueryRowContext(ctx, r.bind("select epoch, state from "+r.role.ledger+r.ownRow()), r.Capture.Name, r.Spec.Name).Scan(&epoch, &text)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return 0, s, nil
	case err != nil:
		return 0, s, err
	case json.Unmarshal(text, &s) != nil || s.Format > stateFormat:
		return 0, s, sink.Stopped(fmt.Sprintf("the row of %s %s in %s is damaged, or a later release wrote it", r.role.noun, r.Spec.Name, r.role.ledger), "run that release, or give the "+r.role.noun+" a new name to start afresh")
	}
	return epoch, s, nil
}

// update sets columns of the sink's row, if that is still of an epoch.
func (r *replica) update(ctx context.Context, q querier, epoch int64, set string, values ...any) error {
	result, err := q.ExecContext(ctx, r.bind("update "+r.role.ledger+" set "+set+r.ownRow()+" and epoch = ?"), append(values, r.Capture.Name, r.Spec.Name, epoch)...)
	if err != nil {
		return err
	}
	found, err := result.RowsAffected()
	if err == nil && found != 1 {
		return bus.ErrFenced
	}
	return err
}

// commit stores the state with what write does.
func (r *replica) commit(ctx context.Context, write func(querier) error) error {
	r.state.Format = stateFormat
	text, err := json.Marshal(r.state)
	if err != nil {
		return err
	}
	tx, err := r.session.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := r.update(ctx, tx, r.epoch, "state = ?", string(text)); err != nil {
		return err
	}
	if err := write(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// ousted reports whether the sink has a new owner. The old one sees no more
// than that its session has ended, and that a moment before the epoch rises.
func (r *replica) ousted(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for range 10 {
		if epoch, _, err := r.stored(ctx, r.db); err != nil || epoch != r.epoch {
			return err == nil
		}
		time.Sleep(50 * time.Millisecond)
	}
	return false
}

func (r *replica) Safe(ctx context.Context, table string) (int64, error) {
	_, s, err := r.stored(ctx, r.db)
	if err != nil {
		if states := r.tableAt(stateTable); r.describe(ctx, r.db, states) == nil && states.columns == nil {
			return 0, nil
		}
	}
	return s.Safe[table], r.explain("reading the sink's safe points", err)
}
