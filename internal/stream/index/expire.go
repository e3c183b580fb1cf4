package index

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/tieout/tieout/internal/fault"
)

func (x *Index) width() int64 { return cmp.Or(x.capture.Slice, defaultSlice).Microseconds() }

// horizon is the time before which the bus may have let changes go.
func (x *Index) horizon() int64 {
	const defaultRetention = 7 * 24 * time.Hour
	return x.now().Add(-cmp.Or(x.capture.Retention, defaultRetention)).UnixMicro()
}

// expire lets slices go, oldest first, once they are complete, and both they and their
// filing are older than the retention. So an old backlog can be verified like any other.
func (f *filer) expire(ctx context.Context) error {
	if f.now().Sub(f.expired) < min(time.Minute, cmp.Or(f.capture.Slice, defaultSlice)) {
		return nil
	}
	f.expired = f.now()
	horizon, keptFrom := f.horizon(), map[string]int64{}
	var table string
	var safe, young, last int64
	// Young is the first slice that must stay, and last the latest change of those before it.
	err := each(ctx, f.db, `SELECT name, safe, young,
			coalesce((SELECT max(last_time) FROM tieout_index_slices s WHERE s.capture = $1 AND s.name = y.name AND slice < young), -1)
		FROM (SELECT name, safe, coalesce((SELECT min(slice) FROM tieout_index_slices s WHERE s.capture = $1 AND s.name = t.name
				AND (filed >= $2 OR slice + $3 > $2 OR slice + $3 > t.safe + 1)), $2) AS young
			FROM tieout_index_tables t WHERE capture = $1) y`,
		[]any{f.capture.Name, horizon, f.width()}, []any{&table, &safe, &young, &last}, func() error {
			if end := floor(last, f.width()) + f.width(); last >= 0 && end <= min(safe+1, horizon) {
				keptFrom[table] = end
			}
			return nil
		})
	for table, from := range keptFrom {
		err = cmp.Or(err, f.keepFrom(ctx, table, from))
	}
	return err
}

// keepFrom hides all before a time at once, and then removes it a slice at a time.
func (f *filer) keepFrom(ctx context.Context, table string, from int64) error {
	err := f.commit(ctx, f.position, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE tieout_index_tables SET kept_from = $3 WHERE capture = $1 AND name = $2 AND kept_from < $3`, f.capture.Name, table, from)
		return err
	})
	if err != nil {
		return err
	}
	slices, err := f.slices(ctx, table, span{0, from})
	for _, s := range slices {
		if err == nil && s.last < from {
			err = f.commit(ctx, f.position, func(tx *sql.Tx) error {
				return remove(ctx, tx, `capture = $1 AND name = $2 AND slice = $3`, f.capture.Name, table, s.slice)
			})
		}
	}
	return err
}

func remove(ctx context.Context, tx *sql.Tx, where string, args ...any) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM tieout_index_blocks WHERE `+where, args...)
	if err == nil {
		_, err = tx.ExecContext(ctx, `DELETE FROM tieout_index_slices WHERE `+where, args...)
	}
	return err
}

// startAfresh is for an index that is new, or was left for longer than the retention. It will
// start with the first slice that the bus must still have whole.
func (f *filer) startAfresh(ctx context.Context, cause error) error {
	from := floor(f.horizon(), f.width()) + f.width()
	return f.commit(ctx, "", func(tx *sql.Tx) error {
		var safe int64
		if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(safe), 0) FROM tieout_index_tables WHERE capture = $1`, f.capture.Name).Scan(&safe); err != nil {
			return err
		}
		if safe >= from+f.width() {
			return &fault.Error{
				Place: f.place, Problem: "entries of the checksum index left the bus before they were filed, though they were not old: " + cause.Error(),
				Mend: "verify what the index has, and then remove " + fileName + ", or this capture's rows in the tieout_index tables", Cause: cause,
			}
		}
		if _, err := tx.ExecContext(ctx, `UPDATE tieout_index_tables SET safe = 0, damaged = 0, kept_from = $2 WHERE capture = $1`, f.capture.Name, from); err != nil {
			return err
		}
		return remove(ctx, tx, `capture = $1`, f.capture.Name)
	})
}
