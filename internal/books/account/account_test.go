package account_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/account"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

const (
	swift   = "format: mt940, controls: warn, clean: [drop when amount > 0]"
	running = "fields: {day: date, reference: text, amount: decimal(2), bal: decimal(3)}, balance: bal"
	ofx     = "format: ofx"
	bare    = "fields: {reference: text}"
)

// mt940 is a statement of a day in March, with one entry.
func mt940(day, opening, moved, closing int) string {
	mark := "C"
	if moved < 0 {
		mark, moved = "D", -moved
	}
	return fmt.Sprintf(":20:X\n:25:ACC\n:60F:C2603%02dEUR%d,\n:61:2603%02[1]d%[3]s%d,NTRFR\n:62F:C2603%02[1]dEUR%[5]d,\n", day, opening, mark, moved, closing)
}

type fixture struct {
	*testing.T
	books.Session
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return fixture{t, bookstest.New(t)}
}

func date(day int) string { return fmt.Sprintf("2026-03-%02d", day) }

// run records a bank's file, and returns how many of the run's warnings are of an account.
func (f fixture) run(partition string, day int, layout, content string) int {
	f.Helper()
	dir := f.TempDir()
	bookstest.Must(f, os.WriteFile(filepath.Join(dir, "bank"), []byte(content), 0o600))
	bookstest.Must(f, os.WriteFile(filepath.Join(dir, "ledger"), []byte("ref\n"), 0o600))
	text := "name: p\nsides: {bank: {from: bank, " + layout + "}, ledger: {from: ledger, fields: {ref: text}}}\nmatch: [{where: reference = ref}]"
	p, err := plan.Parse(filepath.Join(dir, "p.yaml"), []byte(text), plan.Args{Date: date(day), Partition: partition})
	bookstest.Must(f, err)
	report, err := daily.Record(f.Context(), f.Session, p, engine.Options{Out: filepath.Join(dir, "out"), Workers: 1})
	bookstest.Must(f, err)
	return strings.Count(fmt.Sprint(report.Warnings), "account ")
}

// expect compares a proof with its statements' statuses, and then its findings.
func (f fixture) expect(q account.Query, want string) *account.Proof {
	f.Helper()
	p, err := account.Prove(f.Context(), f.Session, q)
	bookstest.Must(f, err)
	var words []string
	for _, a := range p.Accounts {
		for _, s := range a.Statements {
			words = append(words, string(s.Status))
		}
		for _, found := range a.Findings {
			words = append(words, strings.TrimSpace(fmt.Sprintf("!%s %s %s", found.Kind, found.Date[8:], found.Difference)))
		}
	}
	if got := strings.Join(words, " "); got != want || p.Proved != (strings.Contains(want, "proved") && !strings.Contains(want, "!")) {
		f.Errorf("got %q, proved %v\nwant %q", got, p.Proved, want)
	}
	return p
}

var all account.Query

func TestAMissingStatementThatComesLate(t *testing.T) {
	f := newFixture(t)
	if f.run("", 1, swift, mt940(1, 100, 10, 110)) != 0 || f.run("", 3, swift, mt940(3, 130, 5, 135)) != 1 {
		t.Error("only the second run should warn")
	}
	f.expect(all, "proved gap !gap 03 20.00")
	f.expect(account.Query{From: date(3)}, "gap !gap 03 20.00")
	f.expect(account.Query{Through: date(2), Account: "a cc"}, "proved")
	if f.run("", 4, swift, mt940(4, 135, 1, 136)+mt940(2, 110, 20, 130)) != 0 {
		t.Error("the late statement draws a warning")
	}
	f.expect(all, "proved proved proved proved")
	f.expect(account.Query{From: date(3), Through: date(3)}, "proved")
	f.expect(account.Query{From: date(4)}, "proved proved")
}

func TestACorrectionIsWhatCounts(t *testing.T) {
	f := newFixture(t)
	f.run("", 1, swift, mt940(1, 100, 10, 111))
	f.run("", 2, swift, mt940(2, 111, 1, 112))
	f.expect(all, "unbalanced proved !unbalanced 01 1.00")
	if f.run("", 1, swift, mt940(1, 100, 10, 110)) != 1 {
		t.Error("there is no warning of the gap to the next date")
	}
	_, err := period.Close(t.Context(), f.Session, period.Options{Through: date(2)})
	bookstest.Must(t, err)
	f.run("", 1, swift, mt940(1, 100, 11, 111))
	f.expect(all, "proved proved")
}

func TestAStatementSentTwice(t *testing.T) {
	f := newFixture(t)
	const evens = "day,reference,amount,bal\n2026-03-01,a,5,105\n2026-03-02,b,-5,100\n"
	f.run("", 2, running, evens)
	f.run("", 3, running, "day,reference,amount,bal\n")
	f.expect(all, "proved")
	f.run("", 4, running, evens)
	f.expect(all, "proved repeated !repeated 04 0.000")
}

func TestOneDaysStatementsInAnyOrder(t *testing.T) {
	f := newFixture(t)
	random, balance := rand.New(rand.NewPCG(1, 2)), 50
	for day := 1; day <= 4; day++ {
		statements := make([]string, 12)
		for i := range statements {
			moved := random.IntN(2)*2 - 1 // so that balances recur
			statements[i], balance = strings.Replace(mt940(day, balance, moved, balance+moved), ":60F", fmt.Sprintf(":28C:%d\n:60F", i), 1), balance+moved
		}
		if day > 1 {
			random.Shuffle(len(statements), func(i, j int) { statements[i], statements[j] = statements[j], statements[i] })
		}
		f.run("", day, swift, strings.Join(statements, ""))
	}
	f.expect(all, strings.TrimSpace(strings.Repeat("proved ", 48)))
}

func TestClosingBalancesAlone(t *testing.T) {
	f := newFixture(t)
	run := func(day, moved, closing int) {
		f.run("", day, ofx, fmt.Sprintf("<OFX><STMTRS><CURDEF>USD<STMTTRN><DTPOSTED>202603%02d<TRNAMT>%d</STMTTRN>"+
			"<LEDGERBAL><BALAMT>%d<DTASOF>202603%02[1]d</LEDGERBAL></STMTRS></OFX>", day, moved, closing))
	}
	run(1, 5, 100)
	f.expect(all, "unchecked")
	run(2, 7, 107)
	f.expect(all, "unchecked proved")
	run(3, 1, 110)
	f.expect(all, "unchecked proved gap !gap 03 2.00")
}

func TestNoBalancesProveNothing(t *testing.T) {
	f := newFixture(t)
	f.expect(all, "")
	f.run("", 1, bare, "reference\na\n")
	if p := f.expect(all, ""); fmt.Sprint(p.NoBalances) != "[p]" {
		t.Errorf("the plans without balances are %v", p.NoBalances)
	}
	f.run("", 2, swift, mt940(2, 1, 1, 2))
	f.expect(all, "proved !no_balances 01")
	if _, err := account.Prove(t.Context(), f.Session, account.Query{Account: "other"}); err == nil {
		t.Error("an unknown account is not refused")
	}
}

func TestPartitionsThatShareAStatement(t *testing.T) {
	f := newFixture(t)
	f.run("east", 1, swift, mt940(1, 1, 1, 2))
	f.run("north", 1, swift, mt940(1, 5, 1, 6))
	f.run("west", 1, swift, mt940(1, 1, 1, 2))
	if got := fmt.Sprint(f.expect(all, "proved proved").Accounts[0].Partitions); got != "[east west]" {
		t.Errorf("the first account is of %s", got)
	}
}

func TestAPartitionWithoutBalancesIsNamed(t *testing.T) {
	f := newFixture(t)
	f.run("east", 1, swift, mt940(1, 1, 1, 2))
	f.run("west", 1, bare, "reference\na\n")
	var text strings.Builder
	if bookstest.Must(t, f.expect(all, "proved").WriteText(&text)); !strings.Contains(text.String(), "No balances were read by p (west).") {
		t.Errorf("the proof says\n%s", &text)
	}
}
