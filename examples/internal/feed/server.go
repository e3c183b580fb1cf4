package feed

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
)

// server has every shard, whatever its source.
type server struct {
	db       *sql.DB
	postgres bool
	made     []string
	// puts and deletes are statements, by shard and table.
	puts, deletes map[[2]string]string
}

func openServer(ctx context.Context, address string, shards []Shard) (*server, error) {
	for _, shard := range shards {
		if err := os.Setenv("TIEOUT_CONNECTION_"+strings.ToUpper(strings.ReplaceAll(shard.Source, "-", "_")), address); err != nil {
			return nil, err
		}
	}
	r := new(connect.Resolver)
	c, err := r.Connection(shards[0].Source)
	if err != nil {
		return nil, err
	}
	s := &server{postgres: strings.HasPrefix(c.URL.Scheme, "postgres"), puts: map[[2]string]string{}, deletes: map[[2]string]string{}}
	switch {
	case s.postgres:
		s.db, err = database.OpenPostgres(r, c)
	case c.URL.Scheme == "mysql" || c.URL.Scheme == "mariadb":
		s.db, err = openMySQL(r, c)
	default:
		err = errors.New("give an address that starts with postgres:// or mysql://")
	}
	if err != nil {
		return nil, err
	}
	for _, shard := range shards {
		if err := s.create(ctx, shard); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot make %s: %s", shard.Name, c.Scrub(err.Error())), s.Close())
		}
	}
	return s, nil
}

func openMySQL(r *connect.Resolver, c *connect.Connection) (*sql.DB, error) {
	config, err := database.MySQLConfig(r, c)
	if err != nil {
		return nil, err
	}
	config.InterpolateParams = true
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// timestamp is a type that in MySQL has a zone.
var timestamp = regexp.MustCompile(`(?i)\btimestamp\b`)

func (s *server) create(ctx context.Context, shard Shard) error {
	if _, err := s.db.ExecContext(ctx, "CREATE SCHEMA "+shard.Name); err != nil {
		return err
	}
	s.made = append(s.made, shard.Name)
	for _, t := range shard.tables() {
		name := shard.Name + "." + t.name
		statement := fmt.Sprintf("CREATE TABLE %s (%s\n)", name, t.body)
		if s.postgres {
			statement += "; ALTER TABLE " + name + " REPLICA IDENTITY FULL"
		} else {
			statement = timestamp.ReplaceAllString(statement, "datetime(6)")
		}
		if _, err := s.db.ExecContext(ctx, statement); err != nil {
			return err
		}
		s.prepare(shard.Name, t)
	}
	return nil
}

func (s *server) prepare(shard string, t table) {
	var marks, sets []string
	key, upsert := t.columns[0].Name, "ON DUPLICATE KEY UPDATE"
	for i, c := range t.columns {
		mark, set := "?", "%s = VALUES(%[1]s)"
		if s.postgres {
			mark, set, upsert = fmt.Sprint("$", i+1), "%s = excluded.%[1]s", "ON CONFLICT ("+key+") DO UPDATE SET"
		}
		marks, sets = append(marks, mark), append(sets, fmt.Sprintf(set, c.Name))
	}
	at := [2]string{shard, t.name}
	s.puts[at] = fmt.Sprintf("INSERT INTO %s.%s VALUES (%s) %s %s", shard, t.name, strings.Join(marks, ", "), upsert, strings.Join(sets, ", "))
	s.deletes[at] = fmt.Sprintf("DELETE FROM %s.%s WHERE %s = %s", shard, t.name, key, marks[0])
}

func (s *server) Commit(ctx context.Context, writes ...Write) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, w := range writes {
		statements, values := s.puts, make([]any, len(w.values))
		if w.deletes {
			statements = s.deletes
		}
		for i, value := range w.values {
			if value != Null {
				values[i] = value
			}
		}
		if _, err := tx.ExecContext(ctx, statements[[2]string{w.shard, w.table}], values...); err != nil {
			return errors.Join(fmt.Errorf("cannot write to %s.%s: %w", w.shard, w.table, err), tx.Rollback())
		}
	}
	return tx.Commit()
}

func (s *server) Close() (err error) {
	for _, name := range s.made {
		if s.postgres {
			name += " CASCADE"
		}
		_, failed := s.db.ExecContext(context.Background(), "DROP SCHEMA "+name)
		err = errors.Join(err, failed)
	}
	return errors.Join(err, s.db.Close())
}
