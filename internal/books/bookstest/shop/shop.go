// Package shop gives tests books with some days of a small shop in them.
package shop

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

const text = `name: shop
sides:
  till: {from: till.csv, fields: {id: text, amount: decimal(2)}, amount: amount}
  bank: {from: bank.csv, fields: {id: text, amount: decimal(2)}, amount: amount}
match: [where: [till.id = bank.id, till.amount = bank.amount]]
`

// Date is a day of November 2026.
func Date(day int) string { return books.AddDays("2026-10-31", day) }

// Run records a day. One of its sales is paid at once, one on the next day, and any others never.
func Run(t testing.TB, s books.Session, day int, others ...string) {
	t.Helper()
	dir := t.TempDir()
	till := fmt.Sprintf("id,amount\nsoon%d,1.00\nlate%[1]d,2.00\n", day)
	for _, id := range others {
		till += id + ",3.00\n"
	}
	bank := fmt.Sprintf("id,amount\nsoon%d,1.00\nlate%d,2.00\n", day, day-1)
	for name, content := range map[string]string{"plan.yaml": text, "till.csv": till, "bank.csv": bank} {
		bookstest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{Date: Date(day)})
	bookstest.Must(t, err)
	_, err = daily.Record(t.Context(), s, p, engine.Options{Out: filepath.Join(dir, "out"), Workers: 1})
	bookstest.Must(t, err)
}

// Books are a test's books, which it may use as one process after another would.
type Books struct {
	Where, Files string
	t            testing.TB
}

// New returns books in which the first days of the month have been run.
func New(t testing.TB, days int) Books {
	t.Helper()
	b := Books{bookstest.Where(t), t.TempDir(), t}
	b.Visit(func(s books.Session) {
		for day := range days {
			Run(t, s, day+1)
		}
	})
	return b
}

// Open returns a session that lasts until the test's end.
func (b Books) Open() books.Session {
	b.t.Helper()
	return bookstest.Open(b.t, b.Where, books.Options{Create: true, Files: b.Files})
}

// Visit opens the books, and closes them after do.
func (b Books) Visit(do func(books.Session)) {
	b.t.Helper()
	s := b.Open()
	do(s)
	bookstest.Must(b.t, s.Close())
}
