//go:build integration

// Package flowing kills schedulers and their tasks during a backfill, and holds what is left to an undisturbed one.
package flowing

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"text/tabwriter"
	"time"

	"github.com/tieout/tieout/integration/servers"
)

// Drill is one go. Kills are those of schedulers, half with each kind of books.
type Drill struct {
	Tieout, Work string
	Rows, Kills  int
	Seed         uint64

	random   *rand.Rand
	postgres *servers.Server
	admin    *sql.DB
}

// Run prints its figures last.
func (d *Drill) Run(ctx context.Context, out io.Writer) (err error) {
	began := time.Now()
	d.random = rand.New(rand.NewPCG(d.Seed, 8))
	if d.postgres, err = servers.Start(servers.Postgres); err != nil {
		return err
	}
	defer d.postgres.Stop()
	if d.admin, err = servers.OpenPostgres(d.postgres); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.admin.Close()) }()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	refused, err := d.refusals(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "refused, with its place\t%s\n", refused)
	for i, books := range []string{"sqlite", "postgresql"} {
		line, err := d.backfill(ctx, books, i+1, (d.Kills+i)/2)
		if err != nil {
			return fmt.Errorf("with books in %s: %w", books, err)
		}
		fmt.Fprintf(table, "books in %s\t%s\n", books, line)
	}
	fmt.Fprintf(table, "time\t%v\n", time.Since(began).Round(time.Second))
	if err := table.Flush(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "\nflows: seed %d: no run was missed or doubled, and the tables, files and breaks equal an undisturbed backfill's\n", d.Seed)
	return err
}

func (d *Drill) backfill(ctx context.Context, name string, schedulers, kills int) (line string, err error) {
	log.Printf("killing %d schedulers %d times, with books in %s", schedulers, kills, name)
	disturbed, err := d.newSite(ctx, name, schedulers > 1)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, disturbed.close()) }()
	struck, err := disturbed.disturb(ctx, schedulers, kills)
	if err != nil {
		return "", err
	}
	got, err := disturbed.finish(ctx)
	if err != nil {
		return "", err
	}
	log.Printf("running the same %d dates undisturbed", disturbed.days)
	calm, err := d.newSite(ctx, name+"_calm", false)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, calm.close()) }()
	if err := calm.backfill(ctx, disturbed.days); err != nil {
		return "", err
	}
	want, err := calm.finish(ctx)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s; %d dates of 2 flows, in %d attempts for %d", struck, disturbed.days, got.attempts, want.attempts), got.equals(want)
}
