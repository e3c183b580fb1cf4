package books_test

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/connect"
)

func cannotOpen(t *testing.T, where string, o books.Options, says string) {
	t.Helper()
	b, err := books.Open(t.Context(), where, o)
	if err == nil {
		bookstest.Must(t, b.Close())
	}
	if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("opening %s gives %v, want %q", where, err, says)
	}
}

func logOne(ctx context.Context, s books.Session) error {
	return s.Write(ctx, "test", func(tx *books.Tx) error {
		_, err := tx.Log("test", "", nil)
		return err
	})
}

func TestPlacesThatAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	bookstest.Must(t, errors.Join(os.Mkdir("papers", 0o777), os.WriteFile("papers/a.csv", nil, 0o666),
		os.Mkdir("junk", 0o777), os.WriteFile("junk/books.db", []byte(strings.Repeat("no database ", 50)), 0o666), os.Mkdir("foreign", 0o777)))
	db, err := sql.Open("sqlite", "foreign/books.db")
	bookstest.Must(t, err)
	_, err = db.Exec(`CREATE TABLE novels (title TEXT)`)
	bookstest.Must(t, errors.Join(err, db.Close()))

	for where, says := range map[string]string{
		"":                                   "no books were named",
		"papers":                             `other things, such as "a.csv"`,
		"papers/a.csv":                       "this is a file",
		"papers/a.csv/below":                 "not a directory",
		"junk":                               "is no database",
		"foreign":                            "some other program",
		"mysql://u:s3cret@127.0.0.1/db":      "cannot be kept at a mysql:// URL",
		"s3://bucket/books":                  "not their database",
		"postgres://u:s3cret/x@127.0.0.1/db": "cannot be read",
		"postgres:/u:s3cret@127.0.0.1/db":    "cannot be read",
		"host=127.0.0.1 password=s3cret":     "connection string",
		"connection:absent":                  `there is no connection "absent"`,
		"postgres://u:s3cret@127.0.0.1:1/db": "not allowed to reach the host",
		"postgresql://127.0.0.1:1/db?sslmode=x&password=s3cret": "sslmode",
	} {
		noHosts := &connect.Resolver{Connections: os.DevNull, Allow: func(a connect.Access) error {
			if a.Kind == connect.KindHost {
				return errors.New("no hosts")
			}
			return nil
		}}
		cannotOpen(t, where, books.Options{Create: true, Resolver: noHosts}, says)
	}
	cannotOpen(t, "absent/books", books.Options{}, "there are no books here")
	cannotOpen(t, "new", books.Options{Create: true, Files: "sftp://127.0.0.1/files"}, "only in a folder or in S3")
	if made, _ := filepath.Glob("*"); len(made) != 3 {
		t.Errorf("refusals have left %q", made)
	}
}

func TestManyCreateAtOnce(t *testing.T) {
	where, files := bookstest.Where(t), t.TempDir()
	cannotOpen(t, where, books.Options{}, "there are no books here")
	var group errgroup.Group
	var created atomic.Int32
	for range 6 {
		group.Go(func() error {
			b, err := books.Open(t.Context(), where, books.Options{Create: true, Files: files})
			if err != nil {
				return err
			}
			if b.Created {
				created.Add(1)
			}
			return errors.Join(b.Files.Reach(t.Context()), logOne(t.Context(), books.Session{Books: b, Workspace: "w", Actor: "ann"}), b.Close())
		})
	}
	if bookstest.Must(t, group.Wait()); created.Load() != 1 {
		t.Errorf("they were created %d times", created.Load())
	}
}

func TestMakingIsTakenUpWhereItStopped(t *testing.T) {
	for _, undone := range []string{`name = 'format'`, `name <> 'id'`} {
		where, o := bookstest.Where(t), books.Options{Create: true, Files: t.TempDir()}
		first := bookstest.Open(t, where, o)
		bookstest.Tamper(t, where, `DELETE FROM settings WHERE `+undone)
		cannotOpen(t, where, books.Options{}, "there are no books here")
		if again := bookstest.Open(t, where, o); !again.Created || again.ID() != first.ID() {
			t.Errorf("without %s: created %v, as %s and then as %s", undone, again.Created, first.ID(), again.ID())
		}
	}
}

func TestNewerBooksAreRefused(t *testing.T) {
	where := bookstest.Where(t)
	s := bookstest.Open(t, where, books.Options{Create: true, Files: t.TempDir()})
	bookstest.Tamper(t, where, `UPDATE settings SET value = '99' WHERE name = 'format'`)
	cannotOpen(t, where, books.Options{Create: true}, "newer version of Tieout: their format is 99")
	bookstest.Tamper(t, where, `INSERT INTO tieout_schema (version_id, is_applied) VALUES (999, true)`)
	cannotOpen(t, where, books.Options{Create: true}, "newer version of Tieout: their schema is 999")
	if err := logOne(t.Context(), s); err == nil || !strings.Contains(err.Error(), "newer version") {
		t.Errorf("books that were open already take a write: %v", err)
	}
}

func TestAWriterHoldsUpOnlyWriters(t *testing.T) {
	where := bookstest.Where(t)
	s := bookstest.Open(t, where, books.Options{Create: true, Files: t.TempDir()})
	bookstest.Must(t, logOne(t.Context(), s))
	bookstest.Must(t, s.Write(t.Context(), "test", func(*books.Tx) error {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		other := bookstest.Open(t, where, books.Options{Allow: func(_ books.Session, operation string) error {
			if operation == "test" {
				go stop()
			}
			return nil
		}})
		if err := logOne(ctx, other); !errors.Is(err, context.Canceled) {
			t.Errorf("a second writer that is stopped gives %v", err)
		}
		return other.Read(t.Context(), "look", func(tx *books.Tx) error {
			_, err := tx.Retention()
			return err
		})
	}))
}

func TestThePlaceForFilesIsRecorded(t *testing.T) {
	where, files := bookstest.Where(t), filepath.Join(t.TempDir(), "bulk")
	bookstest.Open(t, where, books.Options{Create: true, Files: files})
	bookstest.Must(t, bookstest.Open(t, where, books.Options{Files: files + "/"}).Files.Reach(t.Context()))
	cannotOpen(t, where, books.Options{Files: t.TempDir()}, "these books keep their files in")
	cannotOpen(t, bookstest.Where(t), books.Options{Create: true, Files: files}, "belong to other books")
	cannotOpen(t, bookstest.Where(t), books.Options{Create: true, Files: filepath.Dir(files)}, "holds other things")

	bookstest.Must(t, os.RemoveAll(files))
	if _, err := bookstest.Open(t, where, books.Options{}).Files.Create(); !errors.Is(err, blob.ErrElsewhere) {
		t.Errorf("without their folder, storing gives %v", err)
	}
}

func TestAFolderMoves(t *testing.T) {
	first, second := filepath.Join(t.TempDir(), "a ?#%"), filepath.Join(t.TempDir(), "postgres")
	b, err := books.Open(t.Context(), first, books.Options{Create: true})
	bookstest.Must(t, err)
	f, err := b.Files.Add(t.Context(), strings.NewReader("rows"))
	bookstest.Must(t, errors.Join(err, b.Close(), os.Rename(first, second)))
	bookstest.Must(t, bookstest.Open(t, second, books.Options{}).Files.Copy(t.Context(), io.Discard, f.Digest))
}

func TestTheLogIsAppendOnly(t *testing.T) {
	s := bookstest.New(t)
	bookstest.Must(t, logOne(t.Context(), s))
	statements := []string{`UPDATE log SET actor = 'bob'`, `DELETE FROM log`, `REPLACE INTO log SELECT * FROM log`}
	if s.Database() == "PostgreSQL" {
		statements[2] = `TRUNCATE log`
	}
	for _, statement := range statements {
		err := s.Write(t.Context(), "test", func(tx *books.Tx) error {
			_, err := tx.Exec(statement)
			return err
		})
		if err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s gives %v", statement, err)
		}
	}
}
