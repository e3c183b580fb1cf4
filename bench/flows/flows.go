//go:build integration

// Package flows measures the scheduler, beside Airflow, and sync, beside COPY.
package flows

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
)

// Slots is how many tasks either scheduler runs at once.
const Slots = 8

// Bench has the one PostgreSQL that all measures share.
type Bench struct {
	Program, Dir string
	postgres     *servers.Server
}

// Start starts PostgreSQL.
func Start(program, dir string) (*Bench, error) {
	server, err := servers.Start(servers.PostgresWith("shared_buffers = 512MB", "max_wal_size = 8GB", "timezone = UTC"))
	return &Bench{program, dir, server}, err
}

// Stop stops it.
func (b *Bench) Stop() { b.postgres.Stop() }

func (b *Bench) newDatabase(ctx context.Context, name string) (*sql.DB, error) {
	admin, err := servers.OpenPostgres(b.postgres)
	if err != nil {
		return nil, err
	}
	_, err = admin.ExecContext(ctx, "CREATE DATABASE "+name)
	if err := errors.Join(err, admin.Close()); err != nil {
		return nil, err
	}
	return sql.Open("pgx", servers.PostgresURL(b.postgres, name))
}

// Chains is a graph of tasks, each of which needs the one before it in its chain.
type Chains struct{ Count, Length int }

// Tasks counts them.
func (c Chains) Tasks() int { return c.Count * c.Length }

// Timed is some tasks that have succeeded.
type Timed struct {
	Tasks int
	Took  time.Duration
}

// Rate is tasks a second.
func (t Timed) Rate() float64 { return float64(t.Tasks) / t.Took.Seconds() }

const date = "2026-11-30"

// newDesk has new books, in PostgreSQL or else in SQLite.
func (b *Bench) newDesk(ctx context.Context, name string, inPostgres bool, env ...string) (*rig.Desk, error) {
	d := &rig.Desk{Program: b.Program, Dir: filepath.Join(b.Dir, name), Env: env}
	if inPostgres {
		db, err := b.newDatabase(ctx, name)
		if err != nil {
			return nil, err
		}
		d.Books, _ = servers.PostgresURL(b.postgres, name), db.Close() // it was never used
	}
	if err := os.Mkdir(d.Dir, 0o777); err != nil {
		return nil, err
	}
	return d, d.Do(ctx, "books init")
}

// serving runs some work while a scheduler is up.
func serving(ctx context.Context, d *rig.Desk, work func(*rig.Service) error) error {
	s := d.Scheduler()
	if err := s.Start(ctx); err != nil {
		return err
	}
	return s.Stop(work(s))
}
