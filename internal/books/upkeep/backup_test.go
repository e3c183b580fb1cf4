package upkeep_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/upkeep"
)

func backupFile(t *testing.T, s books.Session) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup")
	_, err := upkeep.Backup(t.Context(), s, path)
	bookstest.Must(t, err)
	return path
}

func backUp(t *testing.T, s books.Session) *upkeep.Archive {
	t.Helper()
	a, err := upkeep.OpenArchive(t.Context(), backupFile(t, s))
	bookstest.Must(t, err)
	t.Cleanup(a.Close)
	return a
}

// record spells every row, less those that a restore adds or changes.
func record(t *testing.T, tx *books.Tx) (rows []string) {
	t.Helper()
	tables, err := books.Tables(t.Context())
	bookstest.Must(t, err)
	for _, table := range tables {
		table.Columns = slices.DeleteFunc(table.Columns, func(name string) bool { return name == "revision" })
		bookstest.Must(t, tx.EachRow(table, func(row []any) error {
			if table.Name != "log_heads" && !slices.Contains(row, any("restore")) {
				rows = append(rows, fmt.Sprintf("%s %#v", table.Name, row))
			}
			return nil
		}))
	}
	slices.Sort(rows)
	return rows
}

func recordOf(t *testing.T, s books.Session) (rows []string) {
	t.Helper()
	bookstest.Must(t, s.Read(t.Context(), "test", func(tx *books.Tx) error {
		rows = record(t, tx)
		return nil
	}))
	return rows
}

func same(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the books hold %d rows that are not the %d wanted", len(got), len(want))
	}
}

func TestRestoreGivesTheSameBooks(t *testing.T) {
	from := shop.New(t, 3).Open()
	strays := make([]string, 450) // more than one statement takes, in rows that fill more than one piece
	for i := range strays {
		strays[i] = fmt.Sprintf("咖啡%05000d", i)
	}
	other := from
	other.Workspace = "other"
	shop.Run(t, other, 1, strays...)
	retain(t, from, 1)
	prune(t, from)

	to := shop.New(t, 0).Open()
	retain(t, to, 9)
	_, err := upkeep.Restore(t.Context(), to, backUp(t, from), false)
	bookstest.Must(t, err)
	same(t, recordOf(t, to), recordOf(t, from))
	hasJustWhatItKeeps(t, to)
	shop.Run(t, to, 3, "restated")
	holds(t, to)
	to.Workspace = "other"
	holds(t, to)
}

func TestReplace(t *testing.T) {
	b := shop.New(t, 1)
	s := b.Open()
	early, archive := recordOf(t, s), backUp(t, s)
	other := s
	other.Workspace = "other"
	shop.Run(t, s, 2)
	shop.Run(t, other, 1)
	late, revisions := recordOf(t, s), column(t, s, `SELECT revision FROM series`)

	if _, err := upkeep.Restore(t.Context(), s, archive, false); err == nil || !strings.Contains(err.Error(), "--replace") {
		t.Errorf("restoring over books gives %v", err)
	}
	bookstest.Must(t, b.Open().Read(t.Context(), "test", func(tx *books.Tx) error {
		_, err := tx.Retention() // the reader's moment starts here
		bookstest.Must(t, err)
		_, err = upkeep.Restore(t.Context(), s, archive, true)
		same(t, record(t, tx), late)
		return err
	}))
	same(t, recordOf(t, s), early)
	shop.Run(t, other, 1)
	if now := column(t, s, `SELECT revision FROM series`); now[0] <= revisions[len(revisions)-1] {
		t.Errorf("the revisions were %q, and are %q", revisions, now)
	}
	holds(t, s)
}

func TestAFailedReplaceChangesNothing(t *testing.T) {
	s := shop.New(t, 2).Open()
	before, failure := recordOf(t, s), errors.New("the disk is full")
	err := s.Replace(t.Context(), "test", books.Replacement{
		Schema: books.SchemaVersion(),
		Rows:   func(books.Table, func([]any) error) error { return nil },
		Before: func(*books.Tx) error { return nil },
		After:  func(*books.Tx) error { return failure },
	})
	if !errors.Is(err, failure) {
		t.Errorf("it gives %v", err)
	}
	same(t, recordOf(t, s), before)
	shop.Run(t, s, 3)
	holds(t, s)
}

func TestAnOlderSchemaIsMigrated(t *testing.T) {
	from, to := shop.New(t, 2).Open(), shop.New(t, 0).Open()
	archive := backUp(t, from)
	archive.Schema = 1 // later migrations have only added tables, which are then passed over
	_, err := upkeep.Restore(t.Context(), to, archive, false)
	bookstest.Must(t, err)
	isLater := func(row string) bool {
		return strings.HasPrefix(row, "break_changes ") || strings.HasPrefix(row, "run_results ")
	}
	same(t, recordOf(t, to), slices.DeleteFunc(recordOf(t, from), isLater))
	holds(t, to) // a migration has found the log's head
}

func TestBadBackupsAreRefused(t *testing.T) {
	path := backupFile(t, shop.New(t, 1).Open())
	sound, err := os.ReadFile(path)
	bookstest.Must(t, err)
	refused := func(content []byte, says string) {
		t.Helper()
		bookstest.Must(t, os.WriteFile(path, content, 0o666))
		if _, err := upkeep.OpenArchive(t.Context(), path); err == nil || !strings.Contains(err.Error(), says) {
			t.Fatalf("%d bytes of %d give %v, want %q", len(content), len(sound), err, says)
		}
	}
	for at := len(sound) - 1; at >= 0; at -= 97 {
		changed := bytes.Clone(sound)
		changed[at] ^= 0x80
		refused(changed, "damaged")
		refused(sound[:at], "damaged")
	}
	refused(bytes.Replace(sound, []byte(`"version": 1`), []byte(`"version": 9`), 1), "newer version")
	refused(bytes.Replace(sound, []byte(`  "schema": `), []byte(`"schema": 99`), 1), "newer version")
}

func TestAFailedBackupLeavesTheEarlierOne(t *testing.T) {
	b := shop.New(t, 1)
	s := b.Open()
	path := backupFile(t, s)
	earlier, err := os.ReadFile(path)
	bookstest.Must(t, err)
	bookstest.Must(t, os.WriteFile(filepath.Join(filepath.Dir(path), ".backup.partial-killed"), nil, 0o666))
	bookstest.Must(t, os.Remove(filepath.Join(b.Files, column(t, s, `SELECT match_file FROM runs`)[0])))
	_, err = upkeep.Backup(t.Context(), s, path)
	now, _ := os.ReadFile(path)
	if left, _ := os.ReadDir(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), "is missing") || !bytes.Equal(now, earlier) || len(left) != 1 {
		t.Errorf("it gives %v, and leaves %v", err, left)
	}
}
