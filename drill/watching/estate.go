//go:build integration

package watching

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/drill/readback"
	"github.com/tieout/tieout/integration/servers"
)

const (
	window = 4 * time.Second
	// stalled is how long the safe point stands still before an alert says so.
	stalled = 2 * window

	bankTopic      = "bank.entries"
	bankPartitions = 2
)

//go:embed watch.yaml
var watchFile string

// schema is that of each shard. No two rows of a table have the same id, in any shard.
var schema = map[string]string{
	"orders":    "ref varchar(20), receipt varchar(20), total decimal(18,2), status varchar(10), paid_at timestamp(6), note varchar(40)",
	"accounts":  "balance decimal(18,2), last_transfer bigint",
	"transfers": "payer bigint, payee bigint, amount decimal(18,2)",
	"pools":     "size decimal(18,2)",
	"prizes":    "pool_id bigint, amount decimal(18,2)",
	"cards":     "combined_id bigint, kind integer",
	"policy":    "policy_no varchar(20), status varchar(10), issued_on date, agent_id bigint, premium decimal(18,2), reserve decimal(18,2), rider_total decimal(18,2)",
	"rider":     "policy_id bigint, premium decimal(18,2)",
	"claim":     "policy_no varchar(20), status varchar(10), amount decimal(18,2)",
	"agent":     "name varchar(40), branch_id bigint",
	"branch":    "name varchar(40)",
}

// The shards, by their places in an estate. The second is the one that stalls.
const (
	inMySQL = iota
	inPostgres
)

// estate is the servers, and what is in them.
type estate struct {
	mysql, postgres, dwh, kafka, valkey *servers.Server

	shards    [2]*sql.DB
	scratch   *sql.DB // beside the shard and the books
	warehouse *sql.DB
	producer  *kgo.Client
}

func (e *estate) open(ctx context.Context) (err error) {
	var starting errgroup.Group
	for server, spec := range map[**servers.Server]servers.Spec{
		&e.mysql: servers.BinlogMySQL("--performance-schema=OFF"), &e.postgres: servers.LogicalPostgres, &e.dwh: servers.Postgres, &e.kafka: servers.Kafka, &e.valkey: servers.Valkey(),
	} {
		starting.Go(func() (err error) {
			*server, err = servers.Start(spec)
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	var errs [6]error
	var root *sql.DB
	root, errs[0] = servers.OpenMySQL(e.mysql)
	e.scratch, errs[1] = servers.OpenPostgres(e.postgres)
	e.warehouse, errs[2] = servers.OpenPostgres(e.dwh)
	e.shards[inMySQL], errs[3] = sql.Open("mysql", "root@tcp("+e.mysql.Addr+")/shop?multiStatements=true")
	e.shards[inPostgres], errs[4] = sql.Open("pgx", servers.PostgresURL(e.postgres, "shop"))
	e.producer, errs[5] = kgo.NewClient(kgo.SeedBrokers(e.kafka.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic(bankTopic), kgo.ProducerLinger(0))
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	_, err = kadm.NewClient(e.producer).CreateTopic(ctx, bankPartitions, 1, nil, bankTopic)
	return errors.Join(err, readback.Execute(ctx, root, "CREATE DATABASE shop"), root.Close(),
		readback.Execute(ctx, e.scratch, "CREATE DATABASE shop", "CREATE DATABASE books"), e.furnish(ctx))
}

func (e *estate) furnish(ctx context.Context) error {
	var mysql, postgres []string
	for table, columns := range schema {
		create := fmt.Sprintf("CREATE TABLE %s (id bigint PRIMARY KEY, %s)", table, columns)
		mysql = append(mysql, strings.ReplaceAll(create, "timestamp(6)", "datetime(6)"))
		postgres = append(postgres, create, "ALTER TABLE "+table+" REPLICA IDENTITY FULL")
	}
	indexes := []string{"CREATE INDEX riders ON rider (policy_id)", "CREATE INDEX claims ON claim (policy_no)"}
	return errors.Join(readback.Execute(ctx, e.shards[inMySQL], append(mysql, indexes...)...), readback.Execute(ctx, e.shards[inPostgres], append(postgres, indexes...)...))
}

// describe writes the connections and the capture's file, and returns the text of the watch's.
func (e *estate) describe(captureFile, webhook string) (string, error) {
	var connections strings.Builder
	for name, s := range map[string]*servers.Server{"postgres": e.postgres, "dwh": e.dwh} {
		fmt.Fprintf(&connections, "%s: {url: 'postgres://%s?sslmode=disable', user: %s, password: '%s'}\n", name, s.Addr, servers.User, servers.Password)
	}
	fmt.Fprintf(&connections, "valkey: {url: 'redis://%s', password: '%s'}\n", e.valkey.Addr, servers.Password)
	capture := fmt.Sprintf("kafka: kafka://%s\nchunk: 500\nsources:\n  shop-0: mysql://root@%s\n  shop-1: postgres://%s/shop\ntables:\n", e.kafka.Addr, e.mysql.Addr, e.postgres.Addr)
	for table := range schema {
		capture += fmt.Sprintf("  %[1]s: {from: [shop.%[1]s, public.%[1]s], partitions: 2}\n", table)
	}
	path := filepath.Join(filepath.Dir(captureFile), "connections.yaml")
	watch := strings.NewReplacer("POSTGRES", e.postgres.Addr, "WAREHOUSE", e.dwh.Addr, "VALKEY", e.valkey.Addr, "WEBHOOK", webhook, "TOPIC", bankTopic,
		"WINDOW", window.String(), "STALLED", stalled.String(), "BOOK", bookMetric.sql, "SALES", salesMetric.sql).Replace(watchFile)
	return watch, errors.Join(os.WriteFile(path, []byte(connections.String()), 0o600), os.WriteFile(captureFile, []byte(capture), 0o644),
		os.Setenv("TIEOUT_CONNECTIONS", path), os.Setenv("TIEOUT_BOOKS", "postgres://"+e.postgres.Addr+"/books"), os.Setenv("DRILL_ALERT_SECRET", alertSecret))
}

func (e *estate) close() {
	if e.producer != nil {
		e.producer.Close()
	}
	for _, db := range append(e.shards[:], e.scratch, e.warehouse) {
		if db != nil {
			_ = db.Close() // its server goes too
		}
	}
	for _, s := range []*servers.Server{e.valkey, e.kafka, e.mysql, e.dwh, e.postgres} {
		if s != nil {
			s.Stop()
		}
	}
}

// script is the statements of one transaction.
type script []string

func (s *script) add(format string, args ...any) { *s = append(*s, fmt.Sprintf(format, args...)) }

func (s *script) commit(ctx context.Context, db *sql.DB) error {
	if len(*s) == 0 {
		return nil
	}
	defer func() { *s = nil }()
	return readback.Execute(ctx, db, "BEGIN; "+strings.Join(*s, "; ")+"; COMMIT")
}

// cents is an amount, which prints as SQL and JSON have it.
type cents int64

func (c cents) String() string {
	if c < 0 {
		return "-" + (-c).String()
	}
	return fmt.Sprintf("%d.%02d", c/100, c%100)
}
