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

// state is what a sink's row of stateTable holds beside its epoch.
type state struct {
	Format int `json:"format"`
	sink.Progress
	// Tables has those that were written to. One that has gone since must not be begun again in silence.
	Tables []string `json:"tables,omitempty"`
}

// ofThisSink picks the sink's row.
const ofThisSink = " where capture = ? and sink = ?"

// Claim ends the old owner's session, since one that is paused may hold locks, and
// since MySQL commits a change of a table whatever the epoch. It then raises the epoch.
func (r *replica) Claim(ctx context.Context) (bus.Position, error) {
	err := r.claim(ctx)
	// In MySQL, sinks that make their shared table at once can deadlock.
	for tries := 0; tries < 2 && err != nil && r.classify(err) == passing; tries++ {
		err = r.claim(ctx)
	}
	if err != nil {
		return "", r.explain("claiming the sink", err)
	}
	return r.state.Position, nil
}

func (r *replica) claim(ctx context.Context) (err error) {
	if r.session == nil {
		if r.session, err = r.db.Conn(ctx); err != nil {
			return err
		}
	}
	if err := r.seize(ctx, r.session, r.Capture.Name+"/"+r.Spec.Name); err != nil {
		return err
	}
	states := r.tableAt(stateTable)
	if err := r.describe(ctx, r.session, states); err != nil {
		return err
	}
	if states.columns == nil {
		text := change.Column{Kind: change.Text}
		definitions := fmt.Sprintf("capture %s not null, sink %[1]s not null, epoch bigint not null, state %s not null, primary key (capture, sink)", r.typeOf(text, 1024), r.typeOf(text, 0))
		if _, err := r.session.ExecContext(ctx, r.create(states, definitions)); err != nil {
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
		_, err = r.session.ExecContext(ctx, r.bind("insert into "+stateTable+" (capture, sink, epoch, state) values (?, ?, 1, '{}')"), r.Capture.Name, r.Spec.Name)
		return err
	}
	return r.update(ctx, r.session, "epoch", r.epoch, r.epoch-1)
}

// stored returns the sink's row, or an epoch of 0 if it has none.
func (r *replica) stored(ctx context.Context, q querier) (epoch int64, s state, err error) {
	var text []byte
	err = q.QueryRowContext(ctx, r.bind("select epoch, state from "+stateTable+ofThisSink), r.Capture.Name, r.Spec.Name).Scan(&epoch, &text)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return 0, s, nil
	case err != nil:
		return 0, s, err
	case json.Unmarshal(text, &s) != nil || s.Format > stateFormat:
		return 0, s, sink.Stopped(fmt.Sprintf("the row of sink %s in %s is damaged, or a later release wrote it", r.Spec.Name, stateTable), "run that release, or give the sink a new name to start afresh")
	}
	return epoch, s, nil
}

// update sets a column of the sink's row, if that is still of an epoch.
func (r *replica) update(ctx context.Context, q querier, column string, value any, epoch int64) error {
	result, err := q.ExecContext(ctx, r.bind("update "+stateTable+" set "+column+" = ?"+ofThisSink+" and epoch = ?"), value, r.Capture.Name, r.Spec.Name, epoch)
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
	if err := r.update(ctx, tx, "state", string(text), r.epoch); err != nil {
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
