//go:build integration

package capturing

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	driver "github.com/go-sql-driver/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/drill/readback"
	"github.com/tieout/tieout/integration/servers"
)

// estate is the servers, and what is in them. The sinks and the leases are on the sources' servers, and restart with them.
type estate struct {
	mysql, mariadb, postgres, kafka, valkey, search *servers.Server

	pools     map[*servers.Server]*sql.DB // of MySQL, MariaDB and PostgreSQL's own database
	opened    []*sql.DB
	shards    []*shard
	warehouse *sql.DB
	receiver  *receiver
	webhook   *httptest.Server
}

func (e *estate) open(ctx context.Context, work string) error {
	_ = driver.SetLogger(&driver.NopLogger{}) // it would tell of each connection that a restart breaks
	var starting errgroup.Group
	for server, spec := range map[**servers.Server]servers.Spec{
		&e.mysql: servers.BinlogMySQL("--performance-schema=OFF"), &e.mariadb: servers.MariaDB(), &e.postgres: servers.LogicalPostgres,
		&e.kafka: servers.Kafka, &e.valkey: servers.Valkey(), &e.search: servers.OpenSearch,
	} {
		starting.Go(func() (err error) {
			*server, err = servers.Start(spec)
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	e.pools = map[*servers.Server]*sql.DB{}
	for server, open := range map[*servers.Server]func(*servers.Server) (*sql.DB, error){e.mysql: servers.OpenMySQL, e.mariadb: servers.OpenMySQL, e.postgres: servers.OpenPostgres} {
		db, err := open(server)
		if err != nil {
			return err
		}
		db.SetMaxIdleConns(8)
		e.pools[server], e.opened = db, append(e.opened, db)
	}
	connections := filepath.Join(work, "connections.yaml")
	text := fmt.Sprintf("postgres: {url: 'postgres://%s?sslmode=disable', user: %s, password: '%s'}\nvalkey: {url: 'redis://%s', password: '%[3]s'}\n",
		e.postgres.Addr, servers.User, servers.Password, e.valkey.Addr)
	if err := errors.Join(os.WriteFile(connections, []byte(text), 0o600), os.Setenv("TIEOUT_CONNECTIONS", connections)); err != nil {
		return err
	}
	return e.furnish(ctx)
}

func (e *estate) furnish(ctx context.Context) (err error) {
	mysql, mariadb := e.pools[e.mysql], e.pools[e.mariadb]
	if err := errors.Join(readback.Execute(ctx, mysql, "CREATE DATABASE pay_0 CHARACTER SET utf8mb4", "CREATE DATABASE copied"), readback.Execute(ctx, mariadb, "CREATE DATABASE pay_1")); err != nil {
		return err
	}
	e.shards = []*shard{
		{table: trades, source: "pay-0", db: mysql, name: "pay_0.trade_0"},
		{table: trades, source: "pay-0", db: mysql, name: "pay_0.trade_1", firstID: 2e9},
		{table: trades, source: "pay-1", db: mariadb, name: "pay_1.trade_2", firstID: 4e9},
	}
	for i := range 2 {
		db, err := e.createPostgres(ctx, fmt.Sprint("shop_", i))
		if err != nil {
			return err
		}
		e.shards = append(e.shards, &shard{table: orders, source: fmt.Sprint("shop-", i), db: db, name: "public.orders"})
	}
	e.warehouse, err = e.createPostgres(ctx, "warehouse")
	return err
}

func (e *estate) createPostgres(ctx context.Context, name string) (*sql.DB, error) {
	if err := readback.Execute(ctx, e.pools[e.postgres], "CREATE DATABASE "+name); err != nil {
		return nil, err
	}
	db, err := sql.Open("pgx", servers.PostgresURL(e.postgres, name))
	if err == nil {
		e.opened = append(e.opened, db)
	}
	return db, err
}

func (e *estate) postgresURL(database string) string {
	return "postgres://" + e.postgres.Addr + "/" + database
}

func mysqlURL(s *servers.Server) string { return "mysql://root@" + s.Addr }

func (e *estate) close() {
	if e.webhook != nil {
		e.webhook.Close()
	}
	for _, db := range e.opened {
		_ = db.Close() // its server goes too
	}
	for _, s := range []*servers.Server{e.search, e.valkey, e.kafka, e.mysql, e.mariadb, e.postgres} {
		if s != nil {
			s.Stop()
		}
	}
}

// Chunks are small, so that a snapshot lasts through several kills.
const file = `kafka: kafka://KAFKA
leases: {url: "POSTGRES/postgres", term: TERM}
chunk: 100
slice: 1m
sources:
  pay-0: MYSQL
  pay-1: MARIADB
  shop-{0..1}: POSTGRES/shop_{0..1}
tables:
  trades: {from: pay_*.trade_*, sources: pay-*, partitions: PARTITIONS}
  orders: {from: public.orders, sources: shop-*, partitions: PARTITIONS, namespace: "{source}", partition_by: merchant}
sinks:
  postgres: POSTGRES/warehouse
  mysql: MYSQL/copied
  redis: redis://VALKEY
  opensearch: {url: "http://SEARCH", kind: opensearch}
  parquet: {folder: lake, every: 2s}
  webhook: {url: "WEBHOOK", kind: webhook}
  debezium: {kind: debezium}
`

func (t *trial) writeFile() error {
	text := strings.NewReplacer("KAFKA", t.kafka.Addr, "POSTGRES/", t.postgresURL(""), "MYSQL", mysqlURL(t.mysql), "MARIADB", mysqlURL(t.mariadb),
		"VALKEY", t.valkey.Addr, "SEARCH", t.search.Addr, "WEBHOOK", t.webhook.URL, "TERM", term.String(), "PARTITIONS", fmt.Sprint(t.partitions)).Replace(file)
	// A process that is starting must not read half of it.
	draft := t.fleet.File + ".new"
	return errors.Join(os.WriteFile(draft, []byte(text), 0o644), os.Rename(draft, t.fleet.File))
}
