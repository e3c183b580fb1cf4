//go:build integration

package capturing

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
	"github.com/tieout/tieout/integration/servers"
)

const siteColumns = " (id integer PRIMARY KEY, note varchar(80), amount integer)"

func (t *trial) mishaps() []mishap {
	mysql, mariadb, postgres := t.binlogSite(t.mysql), t.binlogSite(t.mariadb), t.postgresSite
	const resync = "tieout capture resync FILE victim"
	return []mishap{
		{what: "a purged binary log", victim: mysql, beside: postgres, offline: true, befall: purgeBinlog, cause: "purged", mend: resync, remedy: resynchronise},
		{what: "a damaged event", victim: mysql, beside: postgres, offline: true, befall: t.damageBinlog, cause: "checksum|decode", mend: resync, remedy: resynchronise},
		{what: "a statement in place of rows", victim: mariadb, beside: postgres, befall: updateWith("binlog_format", "STATEMENT"), cause: "statement", mend: resync, remedy: resynchronise},
		{what: "a partial row image in MySQL", victim: mysql, beside: postgres, befall: updateWith("binlog_row_image", "MINIMAL"), cause: "image|some of", mend: resync, remedy: resynchronise},
		{what: "a partial row image in PostgreSQL", victim: postgres, beside: mariadb, offline: true, befall: updateWithoutIdentity, cause: "image|identity|whole", mend: resync, remedy: resynchronise},
		{what: "a dropped slot", victim: postgres, beside: mariadb, offline: true, befall: dropSlot, cause: "slot", mend: resync, remedy: resynchronise},
		{what: "a slot made anew", victim: postgres, beside: mariadb, offline: true, befall: recreateSlot, cause: "slot", mend: resync, remedy: resynchronise},
		{what: "a purged write-ahead log", victim: postgres, beside: mariadb, offline: true, befall: purgeWAL, cause: "purged|invalidated", mend: resync, remedy: resynchronise},
		{
			what: "shards that disagree", victim: mysql, beside: mariadb, merged: true, cause: "disagrees with beside/.*amount", mend: "alter every shard",
			befall: func(ctx context.Context, s *scene) error {
				return errors.Join(retype(ctx, s.victim), s.victim.write(ctx, 2, "retyped"))
			},
			remedy: func(ctx context.Context, s *scene) error { return retype(ctx, s.beside) },
		},
	}
}

func (t *trial) binlogSite(server *servers.Server) func(context.Context, string) (*site, error) {
	return func(ctx context.Context, name string) (*site, error) {
		s := &site{url: mysqlURL(server), table: name + ".items", db: t.pools[server]}
		return s, readback.Execute(ctx, s.db, "CREATE DATABASE "+name, "CREATE TABLE "+s.table+siteColumns)
	}
}

func (t *trial) postgresSite(ctx context.Context, name string) (*site, error) {
	db, err := t.createPostgres(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &site{url: t.postgresURL(name), table: "public.items", db: db}
	return s, readback.Execute(ctx, db, "CREATE TABLE "+s.table+siteColumns, "ALTER TABLE "+s.table+" REPLICA IDENTITY FULL")
}

func resynchronise(ctx context.Context, s *scene) error {
	return s.Run(ctx, "capture", "resync", "FILE", "victim")
}

func retype(ctx context.Context, s *site) error {
	return readback.Execute(ctx, s.db, "ALTER TABLE "+s.table+" MODIFY amount varchar(20)")
}

// binlogs closes the current file, and returns the names of all.
func binlogs(ctx context.Context, db *sql.DB) (names []string, err error) {
	if err := readback.Execute(ctx, db, "FLUSH BINARY LOGS"); err != nil {
		return nil, err
	}
	rows, err := readback.Query(ctx, db, "SHOW BINARY LOGS")
	for _, row := range rows {
		names = append(names, row["Log_name"])
	}
	return names, err
}

// purgeBinlog tries again, since the server keeps a file until it notices that its reader has gone.
func purgeBinlog(ctx context.Context, s *scene) error {
	return fleet.Await(ctx, 200*time.Millisecond, func() error {
		names, err := binlogs(ctx, s.victim.db)
		if err != nil {
			return err
		}
		if err := readback.Execute(ctx, s.victim.db, "PURGE BINARY LOGS TO '"+names[len(names)-1]+"'"); err != nil {
			return err
		}
		left, err := readback.Query(ctx, s.victim.db, "SHOW BINARY LOGS")
		if err == nil && len(left) > 1 {
			err = fmt.Errorf("the server keeps %v", left)
		}
		return err
	})
}

// damageBinlog changes one letter of the row that has not been read, as a bad disk would.
func (t *trial) damageBinlog(ctx context.Context, s *scene) error {
	names, err := binlogs(ctx, s.victim.db)
	if err != nil {
		return err
	}
	path := filepath.Join(t.mysql.Dir, names[len(names)-2])
	content, err := os.ReadFile(path)
	at := bytes.LastIndex(content, []byte("unread"))
	if err != nil || at < 0 {
		return errors.Join(fmt.Errorf("%s does not have the row", path), err)
	}
	content[at] = 'U'
	return os.WriteFile(path, content, 0)
}

func updateWith(setting, value string) func(context.Context, *scene) error {
	return func(ctx context.Context, s *scene) error {
		return readback.Execute(ctx, s.victim.db, fmt.Sprintf("SET SESSION %[1]s = '%[2]s'; UPDATE %[3]s SET amount = 7 WHERE id = 1; SET SESSION %[1]s = DEFAULT", setting, value, s.victim.table))
	}
}

func updateWithoutIdentity(ctx context.Context, s *scene) error {
	return readback.Execute(ctx, s.victim.db, "ALTER TABLE items REPLICA IDENTITY DEFAULT", "UPDATE items SET amount = 7", "ALTER TABLE items REPLICA IDENTITY FULL")
}

func (s *scene) slot() string { return "'tieout_" + s.name + "_victim'" }

// dropSlot tries again, since a slot is in use until the server notices that its reader has gone.
func dropSlot(ctx context.Context, s *scene) error {
	return fleet.Await(ctx, 100*time.Millisecond, func() error {
		return readback.Execute(ctx, s.victim.db, "SELECT pg_drop_replication_slot("+s.slot()+")")
	})
}

func recreateSlot(ctx context.Context, s *scene) error {
	if err := dropSlot(ctx, s); err != nil {
		return err
	}
	return readback.Execute(ctx, s.victim.db, "SELECT pg_create_logical_replication_slot("+s.slot()+", 'pgoutput')")
}

func purgeWAL(ctx context.Context, s *scene) error {
	db := s.victim.db
	if err := readback.Execute(ctx, db, "ALTER SYSTEM SET max_slot_wal_keep_size = 0", "SELECT pg_reload_conf()"); err != nil {
		return err
	}
	err := fleet.Await(ctx, 100*time.Millisecond, func() error {
		if err := readback.Execute(ctx, db, "UPDATE items SET amount = 7", "SELECT pg_switch_wal()", "CHECKPOINT"); err != nil {
			return err
		}
		slots, err := readback.Query(ctx, db, "SELECT 1 FROM pg_replication_slots WHERE wal_status = 'lost' AND slot_name = "+s.slot())
		if err == nil && len(slots) == 0 {
			err = errors.New("the slot still has its log")
		}
		return err
	})
	return errors.Join(err, readback.Execute(ctx, db, "ALTER SYSTEM RESET max_slot_wal_keep_size", "SELECT pg_reload_conf()"))
}
