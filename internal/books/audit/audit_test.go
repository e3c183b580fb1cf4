package audit

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/books/upkeep"
)

func verify(t *testing.T, s books.Session, o Options, says ...string) *Verdict {
	t.Helper()
	v, err := Verify(t.Context(), s, o)
	bookstest.Must(t, err)
	var text strings.Builder
	bookstest.Must(t, v.WriteText(&text))
	if v.Verified != (says == nil) || slices.ContainsFunc(says, func(want string) bool { return !strings.Contains(text.String(), want) }) {
		t.Errorf("want %q, got\n%s", says, &text)
	}
	return v
}

// worked returns books with five entries: three runs, and the request and approval of a write-off of the two open breaks.
func worked(t *testing.T) (shop.Books, books.Session) {
	b := shop.New(t, 3)
	s := b.Open()
	_, err := breaks.WriteOff(t.Context(), s, breaks.Selection{All: true}, "small")
	bookstest.Must(t, err)
	_, err = breaks.Approve(t.Context(), bookstest.As(s, "bob"), breaks.Selection{All: true}, "")
	bookstest.Must(t, err)
	return b, s
}

func unguard(t *testing.T, b shop.Books, s books.Session) {
	if s.Database() == "PostgreSQL" {
		bookstest.Tamper(t, b.Where, `DROP TRIGGER log_kept ON log`)
	} else {
		bookstest.Tamper(t, b.Where, `DROP TRIGGER log_not_updated`, `DROP TRIGGER log_not_deleted`)
	}
}

func TestChangesBehindTheLogShow(t *testing.T) {
	for statement, says := range map[string]string{
		`UPDATE log SET actor = 'eve' WHERE seq = 2`:                         "entry 2: its hash does not follow",
		`UPDATE log SET detail = 'x' WHERE seq = 2`:                          "entry 2: its detail describes no run",
		`DELETE FROM log WHERE seq = 4`:                                      "entry 4: it is missing",
		`DELETE FROM log WHERE seq < 3`:                                      "entry 1: it is missing, as are those up to 2",
		`DELETE FROM log WHERE seq > 3`:                                      "entry 4: the log has been cut",
		`DELETE FROM log_heads`:                                              "entry 5: it is not the last entry",
		`UPDATE runs SET inputs = '', version = 7 WHERE date = '2026-11-02'`: "entry 2: the run of 2026-11-02 in shop differs from this entry in inputs, version",
		`UPDATE runs SET pruned = 1`:                                         "differs from this entry in pruned",
		`UPDATE runs SET figures = '['`:                                      "the figures of the run of 2026-11-01 in shop cannot be read",
		`DELETE FROM runs WHERE date = '2026-11-03'`:                         "entry 3: the run of 2026-11-03 in shop is no longer in the books",
		`UPDATE breaks SET state = 'open' WHERE state = 'written_off'`:       "as written_off, but the books have it as open",
		`UPDATE breaks SET state = 'matched' WHERE state = 'cleared'`:        "as cleared, but the books have it as matched",
		`UPDATE breaks SET id = 'x' || id`:                                   "is in the books, but not in the log",
		`DELETE FROM breaks`:                                                 "is no longer in the books",
		`DELETE FROM files WHERE series = 0`:                                 "entry 2: the books no longer keep its list of changes",
		`DELETE FROM files WHERE digest IN (SELECT left_file FROM runs)`:     "which is not on the books' list",
		`UPDATE decisions SET decided_by = 'eve'`:                            "entry 5: approved request 1 differs from this entry in approver",
		`UPDATE decisions SET state = 'pending'`:                             "entry 5: approved request 1 is no longer",
	} {
		t.Run(statement, func(t *testing.T) {
			t.Parallel()
			b, s := worked(t)
			unguard(t, b, s)
			verify(t, s, Options{})
			bookstest.Tamper(t, b.Where, statement)
			verify(t, s, Options{Quick: true}, says)
		})
	}
}

func TestChangesToSettlementsShow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "terms.yaml")
	bookstest.Must(t, os.WriteFile(path, []byte(`name: takings
sources: [{plan: shop, side: till, payer: acquirer, payee: owner, currency: EUR}]
parties:
  acquirer: {name: Acquirer, iban: DE89370400440532013000, bic: COBADEFFXXX}
  owner: {name: Owner, iban: NL91ABNA0417164300}
`), 0o666))
	agreed, err := terms.Load(path, nil)
	bookstest.Must(t, err)
	for statement, says := range map[string]string{
		`UPDATE settlements SET pay_on = '1999-12-31' WHERE id = 1`: "approved settlement 1 differs from this entry in pay_on",
		`UPDATE settlements SET state = 'draft' WHERE id = 2`:       "approved settlement 2 is no longer in the books",
		`DELETE FROM settled WHERE date = '2026-11-01'`:             "what takings has settled for 2026-11-01 in shop is no longer",
		`DELETE FROM files WHERE series = 0`:                        "the settlement of entry 4 needs the file",
	} {
		b := shop.New(t, 2)
		s := b.Open()
		for day := 1; day <= 2; day++ {
			draft, err := settle.Prepare(t.Context(), s, agreed, shop.Date(day), settle.Options{})
			bookstest.Must(t, err)
			_, err = settle.Approve(t.Context(), bookstest.As(s, "bob"), draft.ID, "")
			bookstest.Must(t, err)
		}
		verify(t, s, Options{})
		bookstest.Tamper(t, b.Where, statement)
		verify(t, s, Options{}, says)
	}
}

func comment(t *testing.T, s books.Session) {
	bookstest.Must(t, s.Write(t.Context(), "test", func(tx *books.Tx) error {
		_, err := tx.Log("test", "", "more")
		return err
	}))
}

func TestACutShowsAfterTheLogHasGrown(t *testing.T) {
	b, s := worked(t)
	early := verify(t, s, Options{}).Head
	comment(t, bookstest.As(s, "eve"))
	head := verify(t, s, Options{}).Head
	if v := verify(t, s, Options{Head: early}); v.HeadEntry != 5 {
		t.Errorf("the earlier head is found at %d", v.HeadEntry)
	}
	unguard(t, b, s)
	bookstest.Tamper(t, b.Where, `DELETE FROM log WHERE seq = 6`)
	comment(t, s)
	comment(t, s)
	verify(t, s, Options{}, "the log has been cut")

	bookstest.Tamper(t, b.Where, `UPDATE log_heads SET entries = 7`)
	verify(t, s, Options{})
	verify(t, s, Options{Head: head}, "no entry has the hash")
}

func TestLostFilesShow(t *testing.T) {
	b, s := worked(t)
	var rows, matches string
	bookstest.Must(t, s.Read(t.Context(), "test", func(tx *books.Tx) error {
		_, err := tx.Get(`SELECT left_file, match_file FROM runs`, nil, &rows, &matches)
		return err
	}))
	content, err := os.ReadFile(filepath.Join(b.Files, rows))
	bookstest.Must(t, err)
	content[len(content)/2]++
	bookstest.Must(t, os.WriteFile(filepath.Join(b.Files, rows), content, 0o666))
	verify(t, s, Options{Quick: true})
	verify(t, s, Options{}, rows+" is damaged")
	bookstest.Must(t, os.Remove(filepath.Join(b.Files, matches)))
	verify(t, s, Options{Quick: true}, matches+" is missing")
}

func TestAnHonestHistoryHolds(t *testing.T) {
	b, s := worked(t)
	steps := []func(){
		func() { shop.Run(t, s, 2, "lost") },
		func() { shop.Run(t, s, 5, "stray") },
		func() { shop.Run(t, s, 4) },
		func() {
			_, err := period.Close(t.Context(), s, period.Options{Through: shop.Date(3)})
			bookstest.Must(t, err)
		},
		func() { shop.Run(t, s, 2, "found") },
	}
	for _, step := range steps {
		step()
		if v := verify(t, s, Options{}); v.Unproved != 0 {
			t.Errorf("%d breaks are unproved", v.Unproved)
		}
	}
	days := upkeep.Retention(1)
	_, err := upkeep.Set(t.Context(), s, upkeep.Settings{Retention: &days})
	bookstest.Must(t, err)
	for day := 6; day < 9; day++ {
		shop.Run(t, s, day)
		_, err = upkeep.Prune(t.Context(), s)
		bookstest.Must(t, err)
		verify(t, s, Options{})
	}
	bookstest.Tamper(t, b.Where, `UPDATE breaks SET state = 'written_off' WHERE date = '2026-11-08' AND state = 'open'`)
	verify(t, s, Options{}, "but the books have it as written_off")
}

func TestManyBreaksInLittleMemory(t *testing.T) {
	b, ids := shop.New(t, 0), make([]string, 3000)
	for i := range ids {
		ids[i] = fmt.Sprint("stray", i)
	}
	s := b.Open()
	shop.Run(t, s, 1, ids...)
	shop.Run(t, s, 1, ids[:2000]...)
	little := Options{Memory: 256 << 10, Scratch: t.TempDir()}
	verify(t, s, little)
	bookstest.Tamper(t, b.Where, `UPDATE breaks SET state = 'open'`)
	verify(t, s, little, "1,000 problems", "and 980 more")
	little.Scratch = filepath.Join(little.Scratch, "absent")
	if _, err := Verify(t.Context(), s, little); err == nil || !strings.Contains(err.Error(), "--scratch") {
		t.Errorf("with nowhere to spill: %v", err)
	}
}

func TestFilters(t *testing.T) {
	_, s := worked(t)
	for filter, want := range map[Filter]string{
		{}: "12345", {Actor: "bob"}: "5", {Action: "run", Last: 2}: "23", {Last: 9, After: 3}: "45",
		{Subject: "11-02"}: "2", {Subject: "%"}: "", {Mentions: "small"}: "4",
		{From: "2000-01-01", Through: "2999-01-01"}: "12345", {From: "2999-01-01"}: "", {Through: "2000-01-01"}: "",
	} {
		var got strings.Builder
		bookstest.Must(t, List(t.Context(), s, filter, func(e *books.Entry) error {
			_, err := io.WriteString(&got, fmt.Sprint(e.Seq))
			return err
		}))
		if got.String() != want {
			t.Errorf("%+v picks %q, want %q", filter, &got, want)
		}
	}
}
