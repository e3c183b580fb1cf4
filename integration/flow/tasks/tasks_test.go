//go:build integration

package tasks

import (
	"crypto/md5"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/kinds/booking"
	"github.com/tieout/tieout/internal/flow/kinds/files"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func newSite(t *testing.T, connections string) *task.Site {
	site := tasktest.NewSite(t)
	tasktest.Write(t, site.Home, "connections.yaml", connections)
	site.Resolver.Connections = filepath.Join(site.Home, "connections.yaml")
	return site
}

func TestFilesFromFTPToS3(t *testing.T) {
	t.Parallel()
	served := t.TempDir()
	ftp, s3 := servers.For(t, servers.Rclone("ftp", served)), servers.For(t, servers.MinIO)
	client, err := minio.New(s3.Addr, &minio.Options{Creds: credentials.NewStaticV4(servers.User, servers.Password, "")})
	bookstest.Must(t, err)
	bookstest.Must(t, client.MakeBucket(t.Context(), "vault", minio.MakeBucketOptions{}))
	site := newSite(t, fmt.Sprintf("bank: {url: 'ftp://%s/out', user: %s, password: '%s'}\nvault: {url: 's3://vault/raw', endpoint: 'http://%s', access_key: %[2]s, secret_key: '%[3]s'}",
		ftp.Addr, servers.User, servers.Password, s3.Addr))
	f, err := tasktest.Load(t, files.Kinds, `flow: night
params: {n: "0"}
tasks:
  wait: {arrive: {connection: bank, files: "{date}/*.csv", marker: DONE}}
  keep: {backup: {to: "{date}", to_connection: vault}}
  check: {validate: {checksum: .md5, fields: {paid: decimal(2)}, control: {file: DONE, count: rows, total: sum}}}
  race: {backup: {files: "{n}/b.csv", to: s3://vault/raw/2026-11-30}}
`)
	bookstest.Must(t, err)
	const bill = "paid\n1.50\n2.25\n"
	tasktest.Write(t, served, "out/2026-11-30/a.csv", bill, "out/2026-11-30/a.csv.md5", fmt.Sprintf("%x", md5.Sum([]byte(bill))))
	if err := f.Step("wait").Task.Run(t.Context(), tasktest.NewRun(t, site, f, "wait")); !errors.As(err, new(*task.Later)) {
		t.Fatal(err)
	}
	tasktest.Write(t, served, "out/2026-11-30/DONE", "rows=2\nsum=3.75")
	var last task.Result
	for _, name := range []string{"wait", "keep", "keep", "check"} {
		r := tasktest.NewRun(t, site, f, name)
		r.Needed = []task.Needed{{Result: last}}
		bookstest.Must(t, f.Step(name).Task.Run(t.Context(), r))
		last = r.Result
	}
	if last.Figures["total_paid"] != "3.75" {
		t.Error(last)
	}

	want := []string{bill}
	var racing sync.WaitGroup
	for n := range 4 {
		r := tasktest.NewRun(t, site, f, "race")
		r.Key, r.Params["n"], want = fmt.Sprint(n), fmt.Sprint(n), append(want, fmt.Sprint("rival ", n))
		tasktest.Write(t, site.Home, fmt.Sprint(n, "/b.csv"), want[n+1])
		racing.Go(func() {
			if err := f.Step("race").Task.Run(t.Context(), r); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	var got []string
	for object := range client.ListObjectsIter(t.Context(), "vault", minio.ListObjectsOptions{Prefix: "raw/2026-11-30/"}) {
		body, err := client.GetObject(t.Context(), "vault", object.Key, minio.GetObjectOptions{})
		bookstest.Must(t, err)
		text, err := io.ReadAll(body)
		bookstest.Must(t, errors.Join(err, body.Close()))
		got = append(got, string(text))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

const twoServers = `name: orders
write_back: {connection: shop, table: dw.results}
sides:
  shop:
    connection: shop
    query: select ref, paid, day from dw.orders where day = :date and region = :region order by ref
    fields: &fields {ref: text, paid: decimal(3), day: date}
  bank:
    connection: bank
    query: select ref, paid, day from dw.orders where region = :region and day = :date order by ref
    fields: *fields
match:
  - where: [shop.ref = bank.ref, shop.paid = bank.paid, shop.day = bank.day]
`

func TestSidesOnServersTakeTheSitesSchemas(t *testing.T) {
	t.Parallel()
	postgres, mysql := servers.For(t, servers.Postgres), servers.For(t, servers.MySQL)
	var shop *sql.DB
	for server, open := range map[*servers.Server]func(*servers.Server) (*sql.DB, error){postgres: servers.OpenPostgres, mysql: servers.OpenMySQL} {
		db, err := open(server)
		bookstest.Must(t, err)
		t.Cleanup(func() { _ = db.Close() })
		for statement := range strings.SplitSeq(`create schema dw_dev; create table dw_dev.orders (ref text, paid decimal(9,3), day date, region text);
			insert into dw_dev.orders values ('A', 1.234, '2026-11-30', 'north'), ('B', 1, '2026-11-29', 'north'), ('C', 1, '2026-11-30', 'south')`, ";") {
			_, err := db.ExecContext(t.Context(), statement)
			bookstest.Must(t, err)
		}
		if server == postgres {
			shop = db
		}
	}
	site := newSite(t, fmt.Sprintf("shop: '%s'\nbank: 'mysql://root@%s/dw_dev'", servers.PostgresURL(postgres, "postgres"), mysql.Addr))
	site.Schemas = map[string]string{"dw": "dw_dev"}
	for engines, refusal := range map[string]string{"{shop: postgres, bank: mysql}": "", "postgres": "is not postgres"} {
		f, err := tasktest.Load(t, booking.Kinds, "flow: night\nparams: {region: north}\ntasks:\n  match: {reconcile: {plan: plan.yaml, max_breaks: 0, engine: "+engines+"}}", "plan.yaml", twoServers)
		bookstest.Must(t, err)
		r := tasktest.NewRun(t, site, f, "match")
		if err := f.Step("match").Task.Run(t.Context(), r); refusal == "" && (err != nil || r.Result.Figures["matches"] != "1") || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Error(engines, err, r.Result)
		}
	}
	var written int
	if err := shop.QueryRowContext(t.Context(), "select count(*) from dw_dev.results").Scan(&written); err != nil || written != 2 {
		t.Error(written, err)
	}
}
