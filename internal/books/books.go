// Package books is the system of record: runs by plan, partition and business
// date, the breaks that they leave, and a log of every change.
//
// Nothing reaches the books but through a [Session], which names a workspace and
// an actor. Its writes are whole or absent, take turns, and are always logged.
// The packages below this one are the operations.
package books

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/connect"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Options say how to open books.
type Options struct {
	// Create allows books that do not exist yet.
	Create bool
	// Files is a folder or an s3:// URL for the bulk data of new books.
	Files    string
	Resolver *connect.Resolver
	// Now is the clock. The default is the machine's.
	Now func() time.Time
	// Allow refuses an operation by returning the reason. Nil allows all.
	Allow func(s Session, operation string) error
}

// Books are open books. They are safe for concurrent use, also by several processes.
type Books struct {
	Files *blob.Store

	db       *sql.DB
	postgres bool
	options  Options
}

// Open opens the books in a folder or at a postgres:// URL, and brings their schema up to date.
func Open(ctx context.Context, where string, o Options) (_ *Books, err error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	b, dialect := &Books{options: o, postgres: strings.HasPrefix(where, "postgres")}, goose.DialectSQLite3
	if b.postgres {
		b.db, err = sql.Open("pgx", where)
		dialect = goose.DialectPostgres
	} else if err = os.MkdirAll(where, 0o777); err == nil {
		path := (&url.URL{Path: filepath.ToSlash(filepath.Join(where, "books.db"))}).EscapedPath()
		b.db, err = sql.Open("sqlite", "file:"+path+"?_txlock=immediate&_pragma=busy_timeout(600000)&_pragma=journal_mode(wal)")
		o.Files = filepath.Join(where, "files")
	}
	if err != nil {
		return nil, err
	}
	scripts, _ := fs.Sub(migrations, "migrations")
	provider, err := goose.NewProvider(dialect, b.db, scripts)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err == nil {
		b.Files, err = blob.Open(ctx, o.Files, o.Resolver)
	}
	return b, err
}

// Close closes the database.
func (b *Books) Close() error { return b.db.Close() }
