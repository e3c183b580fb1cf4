//go:build integration

package streams

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine" // this program owns the file
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

// The changes that a warehouse is given: some to start with, then some in batches, and then some one by one.
const (
	rowsBefore     = 50_000
	changesBatched = 200_000
	// LoadBatch is the changes in one transaction of the loader's.
	LoadBatch     = 20_000
	changesSingly = 2_000
)

const (
	upsertPostgres = `INSERT INTO shop.policies VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE
SET holder = excluded.holder, branch = excluded.branch, premium = excluded.premium, starts = excluded.starts, changed = excluded.changed`
	upsertMySQL = `INSERT INTO shop.policies VALUES (?, ?, ?, ?, ?, ?) AS new ON DUPLICATE KEY UPDATE
holder = new.holder, branch = new.branch, premium = new.premium, starts = new.starts, changed = new.changed`
)

var policySchema = change.NewSchema(change.Schema{Table: "policies", Key: []int{0}, Columns: []change.Column{
	{Name: "id", Kind: change.Integer, Size: 64}, {Name: "holder", Kind: change.Text}, {Name: "branch", Kind: change.Text},
	{Name: "premium", Kind: change.Decimal, Size: 18, Scale: 2}, {Name: "starts", Kind: change.Date}, {Name: "changed", Kind: change.Timestamp},
}})

// Load is the changes a second that one warehouse takes from the loader, and as upserts that are each a transaction.
type Load struct {
	Name            string
	Batched, Singly float64
}

// Loads times each kind of warehouse.
func (b *Bench) Loads(ctx context.Context) ([]Load, error) {
	loads := []Load{{Name: "DuckDB"}, {Name: Postgres.Name}, {Name: MySQL.Name}}
	path := filepath.Join(b.Dir, "loads.duckdb")
	db, err := duck.Open(ctx, &connect.Resolver{}, path, duck.Options{})
	if err != nil {
		return nil, err
	}
	err = errors.Join(loads[0].race(ctx, db.DB, sqlcopy.Warehouse{File: path}, upsertPostgres), db.Close(), os.Setenv("PGPASSWORD", servers.Password))
	if err == nil {
		err = loads[1].raceOn(ctx, Postgres, "postgres://"+servers.User+"@%s/postgres", upsertPostgres)
	}
	if err == nil {
		withFiles := MySQL
		withFiles.server = servers.BinlogMySQL("--tls-version=", "--local-infile=ON", "--skip-log-bin")
		err = loads[2].raceOn(ctx, withFiles, "mysql://root@%s/shop", upsertMySQL)
	}
	return loads, err
}

func (l *Load) raceOn(ctx context.Context, kind Database, address, upsert string) error {
	server, err := servers.Start(kind.server)
	if err != nil {
		return err
	}
	defer server.Stop()
	db, err := kind.open(server)
	if err != nil {
		return err
	}
	var w sqlcopy.Warehouse
	w.URL = fmt.Sprintf(address, server.Addr)
	return errors.Join(l.race(ctx, db, w, upsert), db.Close())
}

func (l *Load) race(ctx context.Context, db *sql.DB, w sqlcopy.Warehouse, upsert string) error {
	log.Printf("loading %s", l.Name)
	book := &policies{random: rand.New(rand.NewPCG(1, 1))}
	_, err := db.ExecContext(ctx, "CREATE SCHEMA shop")
	if err == nil {
		err = l.inBatches(ctx, w, book)
	}
	if err == nil && w.File != "" { // the loader's tables there have no key, and an upsert needs one
		_, err = db.ExecContext(ctx, "ALTER TABLE shop.policies ADD PRIMARY KEY (id)")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.Name, err)
	}
	exec := func(ctx context.Context, values ...any) (sql.Result, error) {
		return db.ExecContext(ctx, upsert, values...)
	}
	if w.File == "" {
		prepared, err := db.PrepareContext(ctx, upsert)
		if err != nil {
			return err
		}
		exec = prepared.ExecContext // closed with the database
	}
	changes, began := book.next(changesSingly), time.Now()
	for _, c := range changes {
		var values []any
		for _, cell := range c.After.Cells(nil) {
			values = append(values, string(cell))
		}
		if _, err := exec(ctx, values...); err != nil {
			return fmt.Errorf("%s: %w", l.Name, err)
		}
	}
	l.Singly = changesSingly / time.Since(began).Seconds()
	return book.check(ctx, db)
}

func (l *Load) inBatches(ctx context.Context, w sqlcopy.Warehouse, book *policies) error {
	w.Watch, w.Name, w.Into, w.Tables = "bench", "loads", "shop.{table}", []string{policySchema.Table}
	loader, err := sqlcopy.OpenLoader(ctx, &connect.Resolver{}, w)
	if err != nil {
		return err
	}
	defer loader.Close()
	if _, err = loader.Claim(ctx); err == nil {
		err = loader.Apply(ctx, book.next(rowsBefore), 1)
	}
	changes, began := book.next(changesBatched), time.Now()
	for batch := range slices.Chunk(changes, LoadBatch) {
		if err == nil {
			err = loader.Apply(ctx, batch, 1)
		}
	}
	l.Batched = changesBatched / time.Since(began).Seconds()
	return err
}

// policies makes changes, of which one in five is to an earlier row.
type policies struct {
	random *rand.Rand
	cents  []int // by id
}

func (p *policies) next(count int) (changes []change.Change) {
	for range count {
		id := p.random.IntN(len(p.cents) + 1)
		if id == len(p.cents) || p.random.IntN(5) > 0 {
			id, p.cents = len(p.cents), append(p.cents, 0)
		}
		p.cents[id] = p.random.IntN(10_000_000)
		after := change.RowOf(strconv.Itoa(id), fmt.Sprint("holder ", p.random.Int()), fmt.Sprint("branch ", id%300), major(p.cents[id]), "2026-11-30", "2026-11-30 09:00:00.25")
		changes = append(changes, change.Change{Op: change.Read, Schema: policySchema, Key: change.RowOf(strconv.Itoa(id)), After: after})
	}
	return changes
}

func major(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func (p *policies) check(ctx context.Context, db *sql.DB) error {
	var total int
	for _, cents := range p.cents {
		total += cents
	}
	var got string
	err := db.QueryRowContext(ctx, "SELECT concat(count(*), ' rows of ', sum(premium)) FROM shop.policies").Scan(&got)
	if want := fmt.Sprint(len(p.cents), " rows of ", major(total)); err == nil && got != want {
		return fmt.Errorf("wrong result: the warehouse has %s, but the truth is %s", got, want)
	}
	return err
}
