//go:build integration && linux

package integration

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
)

// A restore into new books also creates and migrates them, so the kills fall in all three.
func TestBooksKilledWhileTheyAreMade(t *testing.T) {
	d, s := newDesk(t), servers.For(t, servers.Postgres)
	db, err := servers.OpenPostgres(s)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	d.tieout(0, "", d.ledgerDay("first", 1, 1000)...)
	d.tieout(0, "Backed up", "books", "backup", "backup", "--books", "first")

	random := rand.New(rand.NewPCG(1, 2))
	for _, place := range []func(name string) string{
		func(name string) string { return name },
		func(name string) string {
			d.sql(db, "CREATE SCHEMA "+name)
			return postgresURL(s) + "?search_path=" + name
		},
	} {
		started := time.Now()
		d.tieout(0, "Restored", "books", "restore", "backup", "--books", place("timed"))
		whole := time.Since(started)
		for round := range 30 {
			books := place(fmt.Sprint("round", round))
			victim, rival := d.command("books", "restore", "backup", "--books", books), d.command("books", "init", "--books", books)
			must(t, victim.Start())
			killer := time.AfterFunc(time.Duration(random.Int64N(int64(whole))), func() { _ = victim.Process.Kill() })
			must(t, servers.Run(rival))
			_ = victim.Wait() // it may or may not have finished
			killer.Stop()
			d.tieout(0, `(?s)Verified.*(0 runs, 0 breaks|1 run, 20 breaks)`, "audit", "verify", "--books", books)
			d.tieout(0, "Restored", "books", "restore", "backup", "--replace", "--books", books)
			d.tieout(0, `(?s)Verified.*1 run, 20 breaks`, "audit", "verify", "--books", books)
		}
	}
}
