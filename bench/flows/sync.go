//go:build integration

package flows

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tieout/tieout/integration/servers"
)

const (
	paymentColumns = `(id bigint, ref text, merchant text, amount numeric(12,2), day date, paid timestamp)`
	syncFlow       = `flow: %s
tasks:
  copy:
    sync:
      from: %s
      connection: target
      into: public.%[1]s
      %[3]s
`
	fromTable = `{connection: source, table: public.payments}`
	fromFile  = `{files: payments.csv, fields: {id: integer, ref: text, merchant: text, amount: decimal(2), day: date, paid: timestamp}}`
)

// Syncs are the times that some rows took into PostgreSQL.
type Syncs struct {
	// Copy is a bare COPY of a CSV file, and Piped one that is fed by the COPY of another database's table.
	Copy, Piped time.Duration
	// File and Table are whole commands that sync the same into a new table.
	File, Table time.Duration
	// FileAgain and TableAgain replace all the rows of that table, and PartitionAgain those of a partition, from the file.
	FileAgain, TableAgain, PartitionAgain time.Duration
}

// Sync checks each table against the source.
func (b *Bench) Sync(ctx context.Context, rows int64) (s Syncs, err error) {
	log.Printf("copying %d rows in eight ways", rows)
	source, err := b.newDatabase(ctx, "source")
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	target, err := b.newDatabase(ctx, "target")
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	from, into := servers.PostgresURL(b.postgres, "source"), servers.PostgresURL(b.postgres, "target")
	d, err := b.newDesk(ctx, "sync", false, "TIEOUT_CONNECTION_SOURCE="+from, "TIEOUT_CONNECTION_TARGET="+into)
	if err != nil {
		return s, err
	}
	_, err = source.ExecContext(ctx, fmt.Sprintf(`CREATE TABLE payments %s; INSERT INTO payments SELECT i, 'PAY-' || md5(i::text)::char(12), 'M' || i %% 5000,
		i * 7919 %% 1000000 / 100.0, date '2026-11-01' + (i %% 30)::int, timestamp '2026-11-01' + i * interval '1 second' FROM generate_series(1::bigint, %d) i`, paymentColumns, rows))
	csv := filepath.Join(d.Dir, "payments.csv")
	if err := errors.Join(err, dump(ctx, from, csv), d.Write(
		"of_file.yaml", fmt.Sprintf(syncFlow, "of_file", fromFile, ""), "of_table.yaml", fmt.Sprintf(syncFlow, "of_table", fromTable, ""),
		"parted.yaml", fmt.Sprintf(syncFlow, "parted", fromFile, "partition: {loaded: date}"),
	)); err != nil {
		return s, err
	}
	want, err := digestOf(ctx, source, "payments")
	timed := func(table string, fill func() error) (took time.Duration) {
		if err == nil {
			_, err = target.ExecContext(ctx, "CHECKPOINT")
		}
		if began := time.Now(); err == nil {
			err = fill()
			took = time.Since(began)
		}
		if got, failed := digestOf(ctx, target, table); err == nil && got != want {
			err = errors.Join(failed, fmt.Errorf("wrong result: %s has %s, and its source %s", table, got, want))
		}
		return took
	}
	drop := func(table string) {
		if err == nil {
			_, err = target.ExecContext(ctx, "DROP TABLE "+table)
		}
	}
	// The second run finds the table as a day leaves it: read, vacuumed and checkpointed.
	twice := func(table string) (first, again time.Duration) {
		defer drop(table)
		run := func() error { return d.Do(ctx, "flow run "+table+".yaml --date "+date) }
		if first = timed(table, run); err == nil {
			_, err = target.ExecContext(ctx, "VACUUM ANALYZE "+table)
		}
		return first, timed(table, run)
	}
	s.Copy = timed("bare", func() error { return copyFile(ctx, into, csv) })
	drop("bare")
	s.File, s.FileAgain = twice("of_file")
	_, s.PartitionAgain = twice("parted")
	s.Piped = timed("bare", func() error {
		r, w := io.Pipe()
		go func() { w.CloseWithError(copyOut(ctx, from, w)) }()
		return errors.Join(copyIn(ctx, into, r), r.Close())
	})
	drop("bare")
	s.Table, s.TableAgain = twice("of_table")
	return s, err
}

func digestOf(ctx context.Context, db *sql.DB, table string) (digest string, err error) {
	err = db.QueryRowContext(ctx, `SELECT concat_ws(' ', count(*), sum(id), sum(hashtext(ref || merchant)), sum(amount), sum(day - date '2026-01-01'), sum(extract(epoch FROM paid))) FROM `+table).Scan(&digest)
	return digest, err
}

func dump(ctx context.Context, url, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(copyOut(ctx, url, file), file.Close())
}

func copyFile(ctx context.Context, url, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(copyIn(ctx, url, file), file.Close())
}

func copyOut(ctx context.Context, url string, to io.Writer) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(to, 256<<10)
	_, err = conn.CopyTo(ctx, buffered, "COPY payments TO STDOUT (FORMAT csv, HEADER)")
	return errors.Join(err, buffered.Flush(), conn.Close(ctx))
}

func copyIn(ctx context.Context, url string, from io.Reader) error {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	if err = conn.Exec(ctx, "CREATE TABLE bare "+paymentColumns).Close(); err == nil {
		_, err = conn.CopyFrom(ctx, from, "COPY bare FROM STDIN (FORMAT csv, HEADER)")
	}
	return errors.Join(err, conn.Close(ctx))
}
