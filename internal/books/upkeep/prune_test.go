package upkeep_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/books/upkeep"
)

func column(t *testing.T, s books.Session, query string) (values []string) {
	t.Helper()
	bookstest.Must(t, s.Read(t.Context(), "test", func(tx *books.Tx) error {
		return tx.Each(query, nil, func(scan books.Scan) error {
			values = append(values, "")
			return scan(&values[len(values)-1])
		})
	}))
	slices.Sort(values)
	return values
}

func retain(t *testing.T, s books.Session, days upkeep.Retention) {
	t.Helper()
	_, err := upkeep.Set(t.Context(), s, upkeep.Settings{Retention: &days})
	bookstest.Must(t, err)
}

func prune(t *testing.T, s books.Session) *upkeep.Pruned {
	t.Helper()
	p, err := upkeep.Prune(t.Context(), s)
	bookstest.Must(t, err)
	return p
}

func pruneSeries(t *testing.T, s books.Session) {
	t.Helper()
	var series *books.Series
	bookstest.Must(t, s.Read(t.Context(), "test", func(tx *books.Tx) (err error) {
		series, err = tx.Series("shop", "")
		return err
	}))
	bookstest.Must(t, upkeep.PruneSeries(t.Context(), s, series.ID))
}

func holds(t *testing.T, s books.Session) {
	t.Helper()
	v, err := audit.Verify(t.Context(), s, audit.Options{})
	if bookstest.Must(t, err); !v.Verified {
		t.Errorf("the audit finds %v", v.Findings)
	}
}

// hasJustWhatItKeeps compares the folder of files with the books' list.
func hasJustWhatItKeeps(t *testing.T, s books.Session) {
	t.Helper()
	entries, err := os.ReadDir(s.Files.String())
	bookstest.Must(t, err)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	if want := append(column(t, s, `SELECT DISTINCT digest FROM files`), "tieout-books-id"); !slices.Equal(names, want) {
		t.Errorf("the folder has\n%q, want\n%q", names, want)
	}
}

func wantPruned(t *testing.T, s books.Session, want string) {
	t.Helper()
	if got := strings.Join(column(t, s, `SELECT substr(date, 10) FROM runs WHERE pruned = 1`), ""); got != want {
		t.Errorf("the pruned days are %q, want %q", got, want)
	}
}

func TestRetention(t *testing.T) {
	b := shop.New(t, 5)
	b.Visit(func(s books.Session) {
		shop.Run(t, s, 3, "restated")
		s.Workspace = "other"
		shop.Run(t, s, 1) // the same rows, and so some of the same files
	})
	s := b.Open()
	if p := prune(t, s); *p != (upkeep.Pruned{}) {
		t.Errorf("with no retention, a prune does %+v", p)
	}
	files := `SELECT digest FROM files WHERE date = '2026-11-03'`
	versions := column(t, s, files)
	retain(t, s, 2)
	pruneSeries(t, s)
	wantPruned(t, s, "12")
	hasJustWhatItKeeps(t, s)
	if got := column(t, s, files); !slices.Equal(got, versions) {
		t.Errorf("of a date within retention, %d files of %d are kept", len(got), len(versions))
	}
	holds(t, s)

	bookstest.Must(t, s.Write(t.Context(), "test", func(*books.Tx) error {
		pruneSeries(t, s) // it would wait for ever, if it wrote
		return nil
	}))
	s.Workspace = "other"
	holds(t, s)
}

func TestAnAdjustmentLastsAsLongAsTheDateItIsBookedOn(t *testing.T) {
	s := shop.New(t, 4).Open()
	_, err := period.Close(t.Context(), s, period.Options{Through: shop.Date(3)})
	bookstest.Must(t, err)
	shop.Run(t, s, 2, "corrected")
	retain(t, s, 1)
	pruneSeries(t, s)
	wantPruned(t, s, "1")
	shop.Run(t, s, 6)
	pruneSeries(t, s)
	wantPruned(t, s, "12234")
}

func TestAnAdjustmentPutsNoDatePastRetention(t *testing.T) {
	s := shop.New(t, 4).Open()
	retain(t, s, 3)
	_, err := period.Close(t.Context(), s, period.Options{Through: shop.Date(4)})
	bookstest.Must(t, err)
	shop.Run(t, s, 4, "corrected")
	wantPruned(t, s, "")
}

func keep(t *testing.T, s books.Session, f blob.File) {
	t.Helper()
	bookstest.Must(t, s.Write(t.Context(), "test", func(tx *books.Tx) error {
		_, err := tx.Log("test", "", nil)
		return errors.Join(err, tx.Keep(0, "", f))
	}))
}

func TestAFileThatIsAboutToBeKeptStays(t *testing.T) {
	// Past some number of files, a process holds them all at once.
	for _, before := range []int{0, 70} {
		b := shop.New(t, 3)
		pruner, runner := b.Open(), b.Open()
		for i := range before {
			_, err := runner.Files.Add(t.Context(), strings.NewReader(strings.Repeat("x", i)))
			bookstest.Must(t, err)
		}
		old, err := os.ReadFile(filepath.Join(b.Files, column(t, pruner, `SELECT left_file FROM runs WHERE date = '2026-11-01'`)[0]))
		bookstest.Must(t, err)
		again, err := runner.Files.Add(t.Context(), strings.NewReader(string(old)))
		bookstest.Must(t, err)
		unfinished, err := runner.Files.Create()
		bookstest.Must(t, err)

		retain(t, pruner, 1)
		prune(t, pruner)
		prune(t, runner)
		keep(t, runner, again)
		_, err = unfinished.Commit(t.Context())
		bookstest.Must(t, errors.Join(err, runner.Close()))
		prune(t, pruner)
		bookstest.Must(t, pruner.Files.Copy(t.Context(), io.Discard, again.Digest))
		hasJustWhatItKeeps(t, pruner)
	}
}

func TestFilesOutlastAReaderOfTheWhole(t *testing.T) {
	b := shop.New(t, 3)
	reader, pruner := b.Open(), b.Open()
	retain(t, pruner, 1)
	bookstest.Must(t, reader.ReadWhole(t.Context(), "test", func(tx *books.Tx) error {
		return tx.EachFile(func(f blob.File) error {
			pruneSeries(t, pruner)
			return tx.Files().Find(t.Context(), f)
		})
	}))
	wantPruned(t, pruner, "1")
	pruneSeries(t, pruner)
	hasJustWhatItKeeps(t, pruner)
}

func TestLitter(t *testing.T) {
	b := shop.New(t, 1)
	b.Visit(func(s books.Session) {
		_, err := s.Files.Add(t.Context(), strings.NewReader("never kept"))
		bookstest.Must(t, err)
		_, err = s.Files.Create()
		bookstest.Must(t, err)
	})
	notes := filepath.Join(b.Files, "notes.txt")
	bookstest.Must(t, os.WriteFile(notes, nil, 0o666))
	s := b.Open()
	if p := prune(t, s); p.Swept != (books.Swept{Files: 2, Bytes: 10}) {
		t.Errorf("a prune does %+v", p)
	}
	bookstest.Must(t, os.Remove(notes))
	hasJustWhatItKeeps(t, s)
}

func TestAllowRefuses(t *testing.T) {
	b, path := shop.New(t, 1), filepath.Join(t.TempDir(), "backup")
	archive := backUp(t, b.Open())
	refusal := errors.New("not for you")
	s := bookstest.Open(t, b.Where, books.Options{Allow: func(books.Session, string) error { return refusal }})
	_, pruning := upkeep.Prune(t.Context(), s)
	_, setting := upkeep.Set(t.Context(), s, upkeep.Settings{Files: b.Files})
	_, describing := upkeep.Describe(t.Context(), s)
	_, backingUp := upkeep.Backup(t.Context(), s, path)
	_, restoring := upkeep.Restore(t.Context(), s, archive, true)
	for i, err := range []error{pruning, setting, describing, backingUp, restoring} {
		if !errors.Is(err, refusal) {
			t.Errorf("operation %d gives %v", i, err)
		}
	}
}
