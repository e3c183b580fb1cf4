package books

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
)

// Replacement is a whole record, of all workspaces, to take the place of what books hold.
type Replacement struct {
	// Schema is the version of the tables that Rows fills. An older one is migrated.
	Schema int64
	Rows   Rows
	// Before sees the old record, and may refuse. After sees the new one, and logs the change in a workspace.
	Before func(*Tx) error
	After  func(*Tx) error
}

// Replace is one transaction, alone in all workspaces: others see the old record or the new.
// No series then has a revision that any had before, so a run under way matches again.
func (s Session) Replace(ctx context.Context, operation string, r Replacement) error {
	tables, err := Tables(ctx)
	if err != nil {
		return err
	}
	if r.Schema == SchemaVersion() {
		return s.replace(ctx, operation, tables, r)
	}
	return withScratch(ctx, r.Schema, func(db *sql.DB) error {
		err := inScratch(ctx, db, func(tx *Tx) error {
			older, err := tx.scratchTables()
			if err != nil {
				return err
			}
			return tx.refill(older, r.Rows)
		})
		if err == nil {
			err = migrate(ctx, db, false, SchemaVersion())
		}
		if err != nil {
			return err
		}
		return inScratch(ctx, db, func(migrated *Tx) error {
			r.Rows = migrated.EachRow
			return s.replace(ctx, operation, tables, r)
		})
	})
}

func (s Session) replace(ctx context.Context, operation string, tables []Table, r Replacement) error {
	tx, err := s.begin(ctx, operation, nil)
	if err != nil {
		return err
	}
	defer tx.abandon()
	if s.postgres { // every writer starts with this table, and readers may go on
		if err := tx.script(`LOCK TABLE workspaces IN EXCLUSIVE MODE`); err != nil {
			return err
		}
	}
	tx.Now = s.options.Now().UTC()
	if err := r.Before(tx); err != nil {
		return err
	}
	var used int64
	_, err = tx.Get(`SELECT coalesce(max(n), 0) FROM (SELECT revision AS n FROM series
		UNION ALL SELECT CAST(value AS BIGINT) FROM settings WHERE workspace = '' AND name = $1) AS revisions`, []any{settingRevisions}, &used)
	if err != nil {
		return err
	}
	if err := tx.refill(tables, r.Rows); err != nil {
		return err
	}
	if _, err := tx.Exec(`UPDATE series SET revision = revision + $1`, used); err != nil {
		return err
	}
	if _, err := tx.Exec(storeSetting, "", settingRevisions, strconv.FormatInt(used, 10)); err != nil {
		return err
	}
	if err := tx.inEachWorkspace(r.After); err != nil {
		return err
	}
	return s.explain(context.WithoutCancel(ctx), tx.sql.Commit())
}

// inEachWorkspace includes the transaction's own, even if that has nothing yet.
func (tx *Tx) inEachWorkspace(do func(*Tx) error) error {
	if err := tx.takeTurn(); err != nil {
		return err
	}
	names, err := tx.Workspaces()
	for _, name := range names {
		if err == nil {
			tx.Workspace = name
			err = do(tx)
		}
	}
	return err
}

// Workspaces returns the names of all that have anything in them.
func (tx *Tx) Workspaces() (names []string, err error) {
	err = tx.Each(`SELECT workspace FROM workspaces`, nil, func(scan Scan) error {
		names = append(names, "")
		return scan(&names[len(names)-1])
	})
	slices.Sort(names)
	return names, err
}

func (tx *Tx) script(statements ...string) error {
	for _, statement := range statements {
		if _, err := tx.sql.ExecContext(tx.Ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// refill deletes rows and does not drop tables, since only so does PostgreSQL show readers the old ones meanwhile.
func (tx *Tx) refill(tables []Table, rows Rows) error {
	off, on, err := tx.triggerSwitches(tables)
	if err != nil {
		return err
	}
	if err := tx.script(off...); err != nil {
		return err
	}
	for _, t := range slices.Backward(tables) {
		if err := tx.script(`DELETE` + t.contents()); err != nil {
			return err
		}
	}
	for _, t := range tables {
		if err := tx.fill(t, rows); err != nil {
			return err
		}
	}
	return tx.script(on...)
}

// triggerSwitches returns the statements that turn the triggers off, and those that turn them on again.
func (tx *Tx) triggerSwitches(tables []Table) (off, on []string, err error) {
	if tx.books.postgres {
		for _, t := range tables {
			off = append(off, `ALTER TABLE `+quoted(t.Name)+` DISABLE TRIGGER USER`)
			on = append(on, `ALTER TABLE `+quoted(t.Name)+` ENABLE TRIGGER USER`)
		}
		return off, on, nil
	}
	err = tx.Each(`SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' ORDER BY rowid`, nil, func(scan Scan) error {
		var name, definition string
		err := scan(&name, &definition)
		off, on = append(off, `DROP TRIGGER `+quoted(name)), append(on, definition)
		return err
	})
	return off, on, err
}
