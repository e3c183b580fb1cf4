//go:build integration

// Package streams measures change capture, and watches, on real servers.
package streams

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/integration/servers"
)

const partitions = 4

// Bench has the one Kafka that all measures share.
type Bench struct {
	Program, Dir string
	kafka        *kafka
}

type kafka struct {
	*servers.Server
	admin *kadm.Client
}

// Start starts Kafka.
func Start(program, dir string) (*Bench, error) {
	server, err := servers.Start(servers.KafkaWith([]string{"-Xms1g", "-Xmx1g", "-XX:+UseParallelGC"}, nil))
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(server.Addr))
	if err != nil {
		server.Stop()
		return nil, err
	}
	return &Bench{program, dir, &kafka{server, kadm.NewClient(client)}}, nil
}

// Stop stops it.
func (b *Bench) Stop() {
	b.kafka.admin.Close()
	b.kafka.Stop()
}

// ends returns the sum of the offsets up to which a topic's partitions are committed.
func (k *kafka) ends(ctx context.Context, topic string) (total int64, err error) {
	ends, err := k.admin.ListCommittedOffsets(ctx, topic)
	ends.Each(func(end kadm.ListedOffset) { total += end.Offset })
	return total, errors.Join(err, ends.Error())
}

// Database is a kind of source.
type Database struct {
	Name   string
	server servers.Spec
	open   func(*servers.Server) (*sql.DB, error)
	url    func(*servers.Server) string
	create string
	follow func(d servers.Debezium, db *servers.Server, id int, settings map[string]string) error
}

// The databases have TLS off, and whole images in their logs, for both entrants.
var (
	MySQL = Database{
		Name: "MySQL", server: servers.BinlogMySQL("--tls-version=", "--default-time-zone=+00:00", "--innodb-buffer-pool-size=1G"), open: servers.OpenMySQL,
		url:    func(s *servers.Server) string { return "mysql://root@" + s.Addr },
		create: "CREATE DATABASE pay;" + fmt.Sprintf(paymentsTable, "json", "datetime(6)", "timestamp(6)"),
		follow: servers.Debezium.FromMySQL,
	}
	Postgres = Database{
		Name: "PostgreSQL", open: servers.OpenPostgres,
		server: servers.PostgresWith("wal_level = logical", "max_replication_slots = 16", "max_wal_senders = 16", "timezone = UTC", "shared_buffers = 512MB", "max_wal_size = 8GB"),
		url:    func(s *servers.Server) string { return servers.PostgresURL(s, "postgres") },
		create: "CREATE SCHEMA pay;" + fmt.Sprintf(paymentsTable, "jsonb", "timestamp", "timestamptz") + "; ALTER TABLE pay.payments REPLICA IDENTITY FULL",
		follow: func(d servers.Debezium, db *servers.Server, _ int, settings map[string]string) error {
			return d.FromPostgres(db, "postgres", settings)
		},
	}
)

// write commits transactions until the ledger has made some number of changes in all.
func (l *ledger) write(ctx context.Context, db *sql.DB, changes int) error {
	for l.truth.changes < changes {
		var script strings.Builder
		for script.Len() < 256<<10 && l.truth.changes < changes {
			l.transaction(&script, changes-l.truth.changes)
		}
		if _, err := db.ExecContext(ctx, script.String()); err != nil {
			return err
		}
	}
	return nil
}
