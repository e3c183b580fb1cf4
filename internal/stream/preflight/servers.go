package preflight

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/broker"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/spec"
)

func scrubbed(c *connect.Connection, err error) error {
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return errors.New(c.Scrub(err.Error()))
}

// state tries the folder, or else the one in which it would be made.
func (c checker) state(_ context.Context, p *Part) error {
	dir, err := c.Resolver.Path(c.Capture.State, true)
	if err == nil {
		for _, missing := os.Stat(dir); errors.Is(missing, fs.ErrNotExist) && dir != filepath.Dir(dir); _, missing = os.Stat(dir) {
			dir = filepath.Dir(dir)
		}
		var probe *disk.File
		if probe, err = (disk.Disk{Place: dir, Setting: "state:"}).Scratch(dir); err == nil {
			probe.Discard()
			p.pass("folder")
			return nil
		}
	}
	p.fail("folder", err.Error())
	return nil
}

// kafka reaches a cluster, which must have enough brokers and some topics.
func (c checker) kafka(ctx context.Context, at spec.Address, replication int, topics []string, p *Part) error {
	server, err := at.Resolve(c.Resolver)
	if err != nil {
		return err
	}
	options, err := broker.Options(c.Resolver, server)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(append(options, kgo.RequestRetries(1))...)
	if err != nil {
		return scrubbed(server, err)
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	cluster, err := admin.BrokerMetadata(ctx)
	if err == nil && len(topics) > 0 {
		cluster, err = admin.Metadata(ctx, topics...)
	}
	if err != nil {
		return scrubbed(server, err)
	}
	if p.pass("connection"); replication > len(cluster.Brokers) {
		p.fail("replication", fmt.Sprintf("it is %d, and the cluster has %s; lower replication:", replication, english.Plural(len(cluster.Brokers), "broker", "")))
	}
	if len(topics) == 0 { // it is written to
		if caution := broker.Caution(ctx, admin); caution != "" {
			p.warn("release", caution)
		}
	}
	for _, name := range topics {
		if topic := cluster.Topics[name]; len(topic.Partitions) == 0 {
			p.fail("topic "+name, "the cluster has no such topic; check its name, or start its writer first")
		} else {
			p.pass("topic " + name)
		}
	}
	return nil
}

func (c checker) leases(ctx context.Context, p *Part) error {
	server, err := c.Capture.Leases.Resolve(c.Resolver)
	if err != nil {
		return err
	}
	db, err := database.OpenPostgres(c.Resolver, server)
	if err != nil {
		return scrubbed(server, err)
	}
	defer func() { _ = db.Close() }() // nothing was written
	var standby, mayCreate bool
	var grant string
	err = db.QueryRowContext(ctx, `SELECT pg_is_in_recovery(), coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),
		format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', coalesce(current_schema(), 'public'), current_user)`).Scan(&standby, &mayCreate, &grant)
	switch {
	case err != nil:
		return scrubbed(server, err)
	case standby:
		p.fail("server", "it is a standby, which cannot be written to; name its primary")
	case !mayCreate:
		p.fail("grants", "the user may not create the tables of the leases and the checksum index", grant)
	default:
		p.pass("grants")
	}
	return nil
}

// sink never claims one, which would take it from a capture that is running.
func (c checker) sink(ctx context.Context, s *spec.Sink, p *Part) error {
	if s.Kind == "debezium" {
		return c.kafka(ctx, s.Address, s.Replication, nil, p)
	}
	opened, err := c.OpenSink(ctx, sink.Options{Resolver: c.Resolver, Capture: c.Capture, Spec: s})
	if err != nil {
		return err
	}
	defer opened.Close()
	if checked, ok := opened.(sink.Checker); ok {
		if p.Findings, err = checked.Check(ctx); err != nil || len(p.wrong()) > 0 {
			return err
		}
	}
	if copied, ok := opened.(sink.Copy); ok {
		if _, err := copied.Safe(ctx, s.Tables[0]); err != nil {
			return err
		}
	}
	if s.Kind == "webhook" {
		// A request would be taken for a delivery.
		server, err := s.Resolve(c.Resolver)
		if err != nil {
			return err
		}
		conn, err := c.Resolver.Dial(ctx, "tcp", server.Address())
		if err != nil {
			return err
		}
		_ = conn.Close() // nothing was sent
	}
	p.pass("connection")
	return nil
}
