//go:build integration

package engine_test

import (
	"bytes"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/stream/change"
)

// BenchmarkCopy gives the rate of publishing to PostgreSQL, as a share of that of a bare COPY of ready text.
func BenchmarkCopy(b *testing.B) {
	const rows = 1_000_000
	url, site := servers.PostgresURL(servers.For(b, servers.PostgresWith()), "postgres"), tasktest.NewSite(b)
	b.Setenv("TIEOUT_CONNECTION_DB", url)
	conn, err := pgx.Connect(b.Context(), url)
	bookstest.Must(b, err)
	defer func() { _ = conn.Close(b.Context()) }()
	var text []byte
	for i := range rows {
		text = fmt.Appendf(text, "%d\t1234.56\tan account's name\t2026-11-30 12:00:00\n", i)
	}
	columns := []change.Column{{Name: "id", Kind: change.Integer, Size: 64}, {Name: "amount", Kind: change.Decimal, Size: 18, Scale: 2}, {Name: "name", Kind: change.Text}, {Name: "paid", Kind: change.Timestamp}}
	spent := map[string]time.Duration{}
	timed := func(name string, work func() error) {
		began := time.Now()
		bookstest.Must(b, work())
		spent[name] += time.Since(began)
	}
	for b.Loop() {
		_, err := conn.Exec(b.Context(), "drop table if exists bare, whole, parted; create table bare (id bigint, amount numeric(18,2), name text, paid timestamp); checkpoint")
		bookstest.Must(b, err)
		timed("bare", func() error {
			_, err := conn.PgConn().CopyFrom(b.Context(), bytes.NewReader(text), "copy bare from stdin")
			return err
		})
		for i, name := range []string{"new_table", "replaced_table", "first_partition", "next_partition"} {
			w, run := engine.Write{}, tasktest.NewRun(b, site, new(spec.Flow), "t")
			if w.Connection, w.Table = "db", (task.Table{Connection: "db", Schema: "public", Name: "whole"}); i > 1 {
				w.Table.Name, w.Partition, run.Date = "parted", []engine.Part{{Column: "day", Value: task.DateValue}}, fmt.Sprint("2026-11-0", i)
			}
			timed(name, func() error {
				_, err := engine.Publish(b.Context(), run, w, func(s *engine.Stage) error {
					return s.Copy(b.Context(), columns, func(to *engine.Rows) (err error) {
						row := [][]byte{nil, []byte("1234.56"), []byte("an account's name"), []byte("2026-11-30 12:00:00")}
						for id := int64(0); id < rows && err == nil; id++ {
							row[0] = strconv.AppendInt(row[0][:0], id, 10)
							err = to.Add(row)
						}
						return err
					})
				})
				return err
			})
		}
	}
	for name, took := range spent {
		b.ReportMetric(spent["bare"].Seconds()/took.Seconds(), name)
	}
}
