package books

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/books/blob"
)

// Swept counts what became of files that no workspace keeps.
type Swept struct {
	Files int64 `json:"files_removed"`
	Bytes int64 `json:"bytes_removed"`
	// InUse are those left for next time, since a run, a backup or a check was under way.
	InUse int64 `json:"files_in_use"`
}

// Forget ends a series' need for the files of a business date. RemoveForgotten removes them. The caller logs it.
func (tx *Tx) Forget(series int64, date string) error {
	const those = ` FROM files WHERE workspace = $1 AND series = $2 AND date = $3`
	_, err := tx.Exec(`INSERT INTO loose_files (workspace, digest) SELECT workspace, digest`+those+` ON CONFLICT DO NOTHING`, tx.Workspace, series, date)
	if err == nil {
		_, err = tx.Exec(`DELETE`+those, tx.Workspace, series, date)
	}
	return err
}

// RemoveForgotten removes the files that the workspace has forgotten and that no other date or workspace keeps.
func (s Session) RemoveForgotten(ctx context.Context, operation string) (Swept, error) {
	w := sweeper{Books: s.Books, ctx: ctx}
	defer w.close()
	const page = `SELECT digest FROM loose_files WHERE workspace = $1 AND digest > $2 ORDER BY digest LIMIT 500`
	for last := ""; ; {
		var digests, settled []string
		err := s.Read(ctx, operation, func(tx *Tx) error {
			return tx.Each(page, []any{s.Workspace, last}, func(scan Scan) error {
				err := scan(&last)
				digests = append(digests, last)
				return err
			})
		})
		if err != nil || digests == nil {
			return w.count, err
		}
		for _, digest := range digests {
			done, err := w.sweep(digest)
			if err != nil {
				return w.count, s.explain(ctx, err)
			}
			if done {
				settled = append(settled, digest)
			}
		}
		if err := s.tickOff(ctx, operation, settled); err != nil {
			return w.count, err
		}
	}
}

func (s Session) tickOff(ctx context.Context, operation string, digests []string) error {
	if digests == nil {
		return nil
	}
	return s.Write(ctx, operation, func(tx *Tx) error {
		tx.logged = true // the list is no part of the record, and what put these on it was logged
		for _, digest := range digests {
			if _, err := tx.Exec(`DELETE FROM loose_files WHERE workspace = $1 AND digest = $2`, tx.Workspace, digest); err != nil {
				return err
			}
		}
		return nil
	})
}

// RemoveLitter looks through all the files, and removes those that no workspace keeps and no one is storing.
func (s Session) RemoveLitter(ctx context.Context, operation string) (Swept, error) {
	if err := s.Read(ctx, operation, func(*Tx) error { return nil }); err != nil { // asks Allow
		return Swept{}, err
	}
	w := sweeper{Books: s.Books, ctx: ctx}
	defer w.close()
	err := s.Files.Each(ctx, func(name string) error {
		_, err := w.sweep(name)
		return err
	})
	if err == nil && !s.postgres {
		err = w.sweepLocks()
	}
	return w.count, s.explain(ctx, err)
}

type sweeper struct {
	*Books
	count Swept
	ctx   context.Context
	locks locker
}

func (w *sweeper) close() {
	if w.locks != nil {
		w.locks.close()
	}
}

// locked runs do with a lock alone, and reports whether it could.
func (w *sweeper) locked(name string, do func() error) (got bool, err error) {
	if w.locks == nil {
		if w.locks, err = w.home.newLocker(w.ctx, w.db.DB, w.id); err != nil {
			return false, err
		}
	}
	if got, err = w.locks.try(w.ctx, name, true); !got {
		return false, err
	}
	defer w.locks.drop(name, true)
	return true, do()
}

func (w *sweeper) isKept(digest string) (bool, error) {
	err := w.db.QueryRowContext(w.ctx, `SELECT 1 FROM files WHERE digest = $1 LIMIT 1`, digest).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return true, err
}

// sweep removes a file unless it is kept. It is not done if someone holds the file.
func (w *sweeper) sweep(name string) (done bool, err error) {
	if kept, err := w.isKept(name); kept || blob.HeldAs(name) == "" {
		return true, err
	}
	_, err = w.locked(everyFile, func() (err error) {
		done, err = w.locked(blob.HeldAs(name), func() error {
			if kept, err := w.isKept(name); kept { // by one who has let go since the first look
				return err
			}
			found, size, err := w.Files.Remove(w.ctx, name)
			if found {
				w.count.Files, w.count.Bytes = w.count.Files+1, w.count.Bytes+size
			}
			return err
		})
		return err
	})
	if !done {
		w.count.InUse++
	}
	return done, err
}

// sweepLocks takes and drops the locks that killed processes left, which removes their files.
func (w *sweeper) sweepLocks() error {
	entries, _ := os.ReadDir(filepath.Join(w.home.dir(), locksName)) // there may be no such folder
	for _, e := range entries {
		if blob.HeldAs(e.Name()) != "" {
			if _, err := w.locked(e.Name(), func() error { return nil }); err != nil {
				return err
			}
		}
	}
	return nil
}
