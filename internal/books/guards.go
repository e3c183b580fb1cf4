package books

import (
	"context"
	"database/sql"

	"github.com/pressly/goose/v3"
)

const (
	guardsVersion     = 4
	collationsVersion = 6
)

// guards is a migration that differs by database, since the two write triggers and collations differently.
func guards(postgres bool) *goose.Migration {
	triggers := sqliteTriggers
	if postgres {
		triggers = postgresTriggers
	}
	return goose.NewGoMigration(guardsVersion, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, guardTables+triggers)
		return err
	}}, nil)
}

// collations gives the IDs of findings the order of their bytes, as guards does for those of breaks.
func collations(postgres bool) *goose.Migration {
	return goose.NewGoMigration(collationsVersion, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) (err error) {
		if postgres {
			_, err = tx.ExecContext(ctx, `ALTER TABLE findings ALTER name TYPE TEXT COLLATE "C"; ALTER TABLE quarantine ALTER id TYPE TEXT COLLATE "C"`)
		}
		return err
	}}, nil)
}

const guardTables = `
-- Entries counts all that were ever added, so a cut still shows after the log has grown again.
CREATE TABLE log_heads (
    workspace TEXT PRIMARY KEY,
    entries   BIGINT NOT NULL,
    hash      TEXT NOT NULL
);
INSERT INTO log_heads SELECT workspace, seq, hash FROM log WHERE (workspace, seq) IN (SELECT workspace, max(seq) FROM log GROUP BY workspace);

-- Files that retention has let go of, until they are removed or found to be needed.
CREATE TABLE loose_files (
    workspace TEXT NOT NULL,
    digest    TEXT NOT NULL,
    PRIMARY KEY (workspace, digest)
);
CREATE INDEX files_by_digest ON files (digest);
`

const (
	advanceHead = `INSERT INTO log_heads (workspace, entries, hash) VALUES (NEW.workspace, 1, NEW.hash)
		ON CONFLICT (workspace) DO UPDATE SET entries = log_heads.entries + 1, hash = excluded.hash;`
	// A series that starts after a restore must repeat no revision from before it.
	liftRevision = `UPDATE series SET revision = revision + coalesce(
		(SELECT CAST(value AS BIGINT) FROM settings WHERE workspace = '' AND name = '` + settingRevisions + `'), 0) WHERE id = NEW.id;`
	appendOnly = `'the log is append-only'`
)

const sqliteTriggers = `
CREATE TRIGGER log_not_updated BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, ` + appendOnly + `); END;
CREATE TRIGGER log_not_deleted BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, ` + appendOnly + `); END;
CREATE TRIGGER log_not_replaced BEFORE INSERT ON log WHEN EXISTS (SELECT 1 FROM log WHERE workspace = NEW.workspace AND seq = NEW.seq)
	BEGIN SELECT RAISE(ABORT, ` + appendOnly + `); END;
CREATE TRIGGER log_appended AFTER INSERT ON log BEGIN ` + advanceHead + ` END;
CREATE TRIGGER series_started AFTER INSERT ON series BEGIN ` + liftRevision + ` END;
`

// Ranges of IDs and of amounts rest on the order of bytes, which a database's own collation may not have: in Danish, aa comes after z.
const postgresTriggers = `
ALTER TABLE breaks ALTER id TYPE TEXT COLLATE "C", ALTER size TYPE TEXT COLLATE "C", ALTER side TYPE TEXT COLLATE "C",
	ALTER reason TYPE TEXT COLLATE "C", ALTER currency TYPE TEXT COLLATE "C", ALTER assignee TYPE TEXT COLLATE "C";
CREATE FUNCTION log_kept() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION ` + appendOnly + `; END $$;
CREATE TRIGGER log_kept BEFORE UPDATE OR DELETE OR TRUNCATE ON log FOR EACH STATEMENT EXECUTE FUNCTION log_kept();
CREATE FUNCTION log_appended() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + advanceHead + ` RETURN NULL; END $$;
CREATE TRIGGER log_appended AFTER INSERT ON log FOR EACH ROW EXECUTE FUNCTION log_appended();
CREATE FUNCTION series_started() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + liftRevision + ` RETURN NULL; END $$;
CREATE TRIGGER series_started AFTER INSERT ON series FOR EACH ROW EXECUTE FUNCTION series_started();
`
