package settle_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/papers"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

const shopPlan = `name: orders
sides:
  shop: {from: shop.csv, fields: {ref: text, merchant: text, total: decimal(3), ccy: text, kind: text}, amount: total, currency: ccy}
  bank: {from: bank.csv, fields: {ref: text, paid: decimal(3), ccy: text}, amount: paid, currency: ccy}
match:
  - {name: exact, where: [shop.ref = bank.ref, shop.total = bank.paid, shop.ccy = bank.ccy]}
`

// shop is books of one plan, in which ann prepares and bob approves.
type shop struct {
	*testing.T
	ann, bob books.Session
	dir      string
	options  settle.Options
}

func newShop(t *testing.T) *shop {
	now := func() time.Time { return time.Date(2027, 6, 1, 9, 30, 0, 0, time.UTC) }
	ann := bookstest.Open(t, bookstest.Where(t), books.Options{Create: true, Files: t.TempDir(), Now: now})
	return &shop{T: t, ann: ann, bob: bookstest.As(ann, "bob"), dir: t.TempDir()}
}

func (s *shop) must(err error) {
	s.Helper()
	bookstest.Must(s.T, err)
}

func (s *shop) write(name, text string) {
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o666))
}

// run records a date. A row is "REF MERCHANT AMOUNT CURRENCY [KIND]". It is on both
// sides, unless it starts with "shop:" or "bank:".
func (s *shop) run(date, partition string, rows ...string) {
	s.Helper()
	orders, credits := "ref,merchant,total,ccy,kind\n", "ref,paid,ccy\n"
	for _, row := range rows {
		side, rest, one := strings.Cut(row, ": ")
		if !one {
			side, rest = "", row
		}
		cells := append(strings.Fields(rest), "")
		if side != "bank" {
			orders += strings.Join(cells[:5], ",") + "\n"
		}
		if side != "shop" {
			credits += fmt.Sprintf("%s,%s,%s\n", cells[0], cells[2], cells[3])
		}
	}
	s.write("shop.csv", orders)
	s.write("bank.csv", credits)
	p, err := plan.Parse(filepath.Join(s.dir, "plan.yaml"), []byte(shopPlan), plan.Args{Date: date, Partition: partition})
	s.must(err)
	_, err = daily.Record(s.Context(), s.ann, p, engine.Options{Out: filepath.Join(s.dir, "result"), Workers: 1, Memory: 64 << 20})
	s.must(err)
}

// accounts lets every party of the tests be paid.
func accounts() string {
	text := "\nparties:\n"
	for i, name := range strings.Fields("acquirer platform house acme globex initech north south") {
		text += fmt.Sprintf("  %s: {account: '%d', bic: TESTDEFF}\n", name, 1001+i)
	}
	return text
}

func (s *shop) terms(text string) (*terms.Terms, error) {
	if !strings.Contains(text, "parties") {
		text += accounts()
	}
	return terms.Parse(filepath.Join(s.dir, "terms.yaml"), []byte(text), nil)
}

func (s *shop) prepare(text, through string) (*settle.Settlement, error) {
	t, err := s.terms(text)
	if err != nil {
		return nil, err
	}
	return settle.Prepare(s.Context(), s.ann, t, through, s.options)
}

func (s *shop) draft(text, through string) *settle.Settlement {
	s.Helper()
	draft, err := s.prepare(text, through)
	s.must(err)
	return draft
}

// settle prepares a settlement, and approves it if there is one.
func (s *shop) settle(text, through string) *settle.Settlement {
	s.Helper()
	done := s.draft(text, through)
	if done.ID != 0 {
		var err error
		done, err = settle.Approve(s.Context(), s.bob, done.ID, "")
		s.must(err)
	}
	return done
}

// export returns the papers by name.
func (s *shop) export(id int64) map[string]string {
	s.Helper()
	out := filepath.Join(s.dir, "papers")
	folder, err := papers.NewFolder(out)
	s.must(err)
	defer folder.Close()
	written, err := settle.Export(s.Context(), s.ann, id, folder, s.options)
	s.must(err)
	files := map[string]string{}
	for _, name := range written.Files {
		text, err := os.ReadFile(filepath.Join(out, name))
		s.must(err)
		files[name] = string(text)
	}
	return files
}

// owed returns the totals so far, as "PARTY CURRENCY NET HELD" and a newline each.
func (s *shop) owed() string {
	s.Helper()
	totals, err := settle.Owed(s.Context(), s.ann, "")
	s.must(err)
	var b strings.Builder
	for _, t := range totals.Parties {
		fmt.Fprintln(&b, t.Party, t.Currency, t.Net, t.Held)
	}
	return b.String()
}

func (s *shop) wantOwed(want ...string) {
	s.Helper()
	if got := strings.TrimSpace(s.owed()); got != strings.Join(want, "\n") {
		s.Fatalf("the parties are owed\n%s\nwant\n%s", got, cmp.Or(strings.Join(want, "\n"), "nothing"))
	}
}

func (s *shop) logLength() (n int64) {
	s.must(s.ann.Read(s.Context(), "test", func(tx *books.Tx) error {
		_, err := tx.Get(`SELECT COUNT(*) FROM log`, nil, &n)
		return err
	}))
	return n
}

// refused checks that do fails for a reason, and changes nothing.
func (s *shop) refused(reason string, do func() (*settle.Settlement, error)) {
	s.Helper()
	before := s.logLength()
	if _, err := do(); err == nil || !strings.Contains(err.Error(), reason) {
		s.Fatalf("got %v, want a refusal that says %q", err, reason)
	}
	if s.logLength() != before {
		s.Fatal("the refusal changed the books")
	}
}

func (s *shop) approving(by books.Session, id int64) func() (*settle.Settlement, error) {
	return func() (*settle.Settlement, error) { return settle.Approve(s.Context(), by, id, "") }
}

func (s *shop) preparing(text, through string) func() (*settle.Settlement, error) {
	return func() (*settle.Settlement, error) { return s.prepare(text, through) }
}
