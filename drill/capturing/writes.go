//go:build integration

package capturing

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
)

// load writes to every shard, by one writer of short transactions and one of long ones.
type load struct {
	writers []*writer
	running sync.WaitGroup
	stop    context.CancelFunc
	// excused is the time, in nanoseconds, until which a restart of a server explains a failure.
	excused                  atomic.Int64
	commits, long, rollbacks atomic.Int64
}

// writer has rows that no other touches, so none waits for another's locks.
type writer struct {
	*shard
	random *rand.Rand
	slow   bool
	ids    []int64 // that probably exist
	next   int64
}

var notes = []string{"NULL", "''", "'paid'", "'退款 café 🧾'", `'it''s "quoted"'`, "'null'", "' two  spaces '"}

// newLoad makes the shards' tables, with some rows each.
func newLoad(ctx context.Context, shards []*shard, rows int, seed uint64) (*load, error) {
	l := &load{stop: func() {}}
	for _, s := range shards {
		if err := readback.Execute(ctx, s.db, "CREATE TABLE "+s.name+" "+columns); err != nil {
			return nil, err
		}
		if s.table == orders {
			if err := readback.Execute(ctx, s.db, "ALTER TABLE "+s.name+" REPLICA IDENTITY FULL"); err != nil {
				return nil, err
			}
		}
		for half := range int64(2) {
			w := &writer{shard: s, random: rand.New(rand.NewPCG(seed, uint64(len(l.writers)))), slow: half == 1, next: s.firstID + half*1e9}
			for left := rows / 2; left > 0; left -= 500 {
				if err := readback.Execute(ctx, s.db, w.insert(min(left, 500))); err != nil {
					return nil, err
				}
			}
			l.writers = append(l.writers, w)
		}
	}
	return l, nil
}

// start eases off, but never ends, while the capture is far behind, or a slow machine would never catch up.
func (l *load) start(ctx context.Context, safe func() time.Time, fail func(error)) {
	ease := func() time.Duration {
		if at := safe(); !at.IsZero() && time.Since(at) > 5*term {
			return 500 * time.Millisecond
		}
		return 0
	}
	until, stop := context.WithCancel(ctx)
	l.stop = stop
	for _, w := range l.writers {
		l.running.Go(func() {
			for fleet.Pause(until, ease()+time.Duration(w.random.IntN(60))*time.Millisecond) == nil {
				// A transaction is never cut short by the end of the load, so that none commits after it.
				if err := w.transact(ctx, l); err != nil && ctx.Err() == nil && time.Now().UnixNano() > l.excused.Load() {
					fail(fmt.Errorf("the drill's own write to %s failed: %w", w.name, err))
				}
			}
		})
	}
}

func (l *load) end() {
	l.stop()
	l.running.Wait()
}

// during excuses the writes that fail while a server is away.
func (l *load) during(outage func() error) error {
	l.excused.Store(time.Now().Add(time.Hour).UnixNano())
	defer func() { l.excused.Store(time.Now().Add(10 * time.Second).UnixNano()) }()
	return outage()
}

func (w *writer) transact(ctx context.Context, l *load) error {
	w.place.RLock()
	defer w.place.RUnlock()
	tx, err := w.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	statements := 1 + w.random.IntN(4)
	if w.slow {
		statements = 10 + w.random.IntN(30)
	}
	for range statements {
		if _, err := tx.ExecContext(ctx, w.statement()); err != nil {
			return errors.Join(err, tx.Rollback())
		}
		if w.slow {
			time.Sleep(150 * time.Millisecond) // up to six seconds in all, which is many heartbeats and several leases
		}
	}
	if w.random.IntN(20) == 0 {
		l.rollbacks.Add(1)
		return tx.Rollback()
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	if l.commits.Add(1); w.slow {
		l.long.Add(1)
	}
	return nil
}

func (w *writer) statement() string {
	if len(w.ids) == 0 {
		return w.insert(1)
	}
	// Half of the writes go to a few rows, so that their order matters.
	at := w.random.IntN(len(w.ids))
	if w.random.IntN(2) == 0 {
		at %= 8
	}
	id, set := w.ids[at], ""
	switch roll := w.random.IntN(100); {
	case roll < 1 && w.slow:
		return fmt.Sprintf("UPDATE %s SET version = version + 1 WHERE id BETWEEN %d AND %d", w.name, id, id+2000)
	case roll < 22:
		return w.insert(1)
	case roll < 40:
		w.ids[at], w.ids = w.ids[len(w.ids)-1], w.ids[:len(w.ids)-1]
		return fmt.Sprintf("DELETE FROM %s WHERE id = %d", w.name, id)
	case roll < 50:
		w.next++
		w.ids[at], set = w.next, fmt.Sprint("id = ", w.next)
	case roll < 60:
		set = fmt.Sprint("merchant = ", w.random.IntN(100))
	case roll < 75 && w.hasFee.Load():
		set = fmt.Sprintf("fee = %d.%02d", w.random.IntN(100), w.random.IntN(100))
	default:
		set = fmt.Sprintf("amount = amount + 0.%04d, note = %s", w.random.IntN(10_000), notes[w.random.IntN(len(notes))])
	}
	return fmt.Sprintf("UPDATE %s SET %s, version = version + 1 WHERE id = %d", w.name, set, id)
}

func (w *writer) insert(rows int) string {
	tuples := make([]string, rows)
	for i := range tuples {
		w.next++
		w.ids = append(w.ids, w.next)
		// No float could hold these amounts.
		tuples[i] = fmt.Sprintf("(%d, %d, %d.%04d, 0, %s, %s)", w.next, w.random.IntN(100), w.random.Int64N(2e18)-1e18, w.random.IntN(10_000), notes[w.random.IntN(len(notes))], w.memo())
	}
	return "INSERT INTO " + w.name + " (id, merchant, amount, version, note, memo) VALUES " + strings.Join(tuples, ", ")
}

// memo is now and then so long that PostgreSQL keeps it apart, and leaves it out of an update's new image.
func (w *writer) memo() string {
	if w.random.IntN(50) != 0 {
		return "NULL"
	}
	var text []byte
	for range 300 {
		text = fmt.Appendf(text, "%016x", w.random.Uint64())
	}
	return "'" + string(text) + "'"
}
