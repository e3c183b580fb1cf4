//go:build integration

package postgres_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/service"
	"github.com/tieout/tieout/internal/stream/spec"
)

// consumer keeps a copy of what a whole capture of public.trades* publishes.
type consumer struct {
	*site
	ctx  context.Context
	feed *feed.Feed
	rows map[string]change.Change
	safe int64
}

func (s *site) consume() *consumer {
	path := filepath.Join(s.TempDir(), "pay.yaml")
	file := fmt.Sprintf("heartbeat: 100ms\nsources:\n  %s: {connection: db}\ntables:\n  trades: public.trades*\n", s.name)
	connections := filepath.Join(s.TempDir(), "connections.yaml")
	check(s, os.WriteFile(connections, fmt.Appendf(nil, "db:\n  url: %q\n", servers.PostgresURL(s.server, s.name)), 0o600))
	check(s, os.WriteFile(path, []byte(file), 0o600))
	c, err := spec.Load(path)
	check(s, err)
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	s.Cleanup(cancel)
	running, err := service.Open(ctx, &connect.Resolver{Connections: connections}, c)
	check(s, err)
	done := make(chan error)
	go func() { done <- running.Run(ctx, slog.New(slog.NewTextHandler(s.Output(), nil))) }()
	s.Cleanup(func() { check(s, <-done); running.Close() })
	f, err := feed.Open(ctx, running.Bus, bus.Start{Streams: []string{"trades"}})
	check(s, err)
	s.Cleanup(f.Close)
	return &consumer{site: s, ctx: ctx, feed: f, rows: map[string]change.Change{}}
}

// holds checks the copy at the first safe point that passes the present. It writes no marker, which would have the catalogue read.
func (c *consumer) holds(want string) {
	c.Helper()
	var now int64
	check(c, c.admin.QueryRow(c.ctx, `SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::int8`, pgx.QueryExecModeExec).Scan(&now))
	for c.safe < now {
		b, err := c.feed.Next(c.ctx)
		check(c, err)
		for _, ch := range b.Changes {
			switch ch.Op {
			case change.Truncate:
				maps.DeleteFunc(c.rows, func(_ string, row change.Change) bool { return slices.Contains(ch.Origins(), row.Origin) })
			case change.Delete:
				delete(c.rows, string(ch.Key))
			default:
				c.rows[string(ch.Key)] = ch
			}
		}
		c.safe = max(c.safe, b.Safe["trades"])
	}
	var got []string
	for _, row := range c.rows {
		at := func(name string) int { return change.Find(row.Schema.Columns, name) }
		got = append(got, show(change.Pick(nil, row.After, []int{at("id"), at("a"), at("b")})))
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		c.Fatalf("at the safe point the copy holds %q, and the source %q", got, want)
	}
}

func TestASafePointWaitsForWhatOnlyTheCatalogueShows(t *testing.T) {
	const (
		plain = `CREATE TABLE trades (id int PRIMARY KEY, a int, b int); ALTER TABLE trades REPLICA IDENTITY FULL; INSERT INTO trades VALUES (1, 2, 3)`
		swap  = `ALTER TABLE trades RENAME a TO c; ALTER TABLE trades RENAME b TO a; ALTER TABLE trades RENAME c TO b;`
	)
	parted := `CREATE TABLE trades (id int PRIMARY KEY, a int, b int) PARTITION BY RANGE (id); ALTER TABLE trades REPLICA IDENTITY FULL;` +
		partition("p0", 0) + partition("p1", 10) + `INSERT INTO trades VALUES (1, 2, 3), (10, 2, 3)`
	typed := func(as, value string) string {
		return `CREATE TYPE state AS ENUM ('new', 'paid'); CREATE DOMAIN states AS state[]; CREATE TYPE pair AS (s state, n int);
			CREATE TABLE trades (id int PRIMARY KEY, a ` + as + `, b int); ALTER TABLE trades REPLICA IDENTITY FULL; INSERT INTO trades VALUES (1, '` + value + `', 3)`
	}
	const rename = `ALTER TYPE state RENAME VALUE 'new' TO 'open'`
	for _, c := range []struct{ name, made, before, event, after string }{
		{"new table", plain, "1|2|3", `CREATE TABLE trades2 (LIKE trades INCLUDING ALL); ALTER TABLE trades2 REPLICA IDENTITY FULL; INSERT INTO trades2 VALUES (4, 5, 6)`, "1|2|3 4|5|6"},
		{"dropped partition", parted, "10|2|3 1|2|3", `DROP TABLE p1`, "1|2|3"},
		{"detached partition", parted, "10|2|3 1|2|3", `ALTER TABLE trades DETACH PARTITION p1`, "1|2|3"},
		{"truncated partition", parted, "10|2|3 1|2|3", `TRUNCATE p1`, "1|2|3"},
		{"swapped names", plain, "1|2|3", swap, "1|3|2"},
		{"swapped and back", plain, "1|2|3", swap + `INSERT INTO trades VALUES (4, 5, 6);` + swap, "1|2|3 4|5|6"},
		{"column made anew", plain, "1|2|3", `ALTER TABLE trades DROP a, ADD a int DEFAULT 7`, "1|7|3"},
		{"widened with using", plain, "1|2|3", `ALTER TABLE trades ALTER a TYPE bigint USING a * 100`, "1|200|3"},
		{"key widened with using", plain, "1|2|3", `ALTER TABLE trades ALTER id TYPE bigint USING id + 8`, "9|2|3"},
		{"label", typed("state", "new"), "1|new|3", rename, "1|open|3"},
		{"label and back", typed("state", "new"), "1|new|3", rename + `; UPDATE trades SET b = 4; ALTER TYPE state RENAME VALUE 'open' TO 'new'`, "1|new|4"},
		{"label in a domain", typed("states", "{new}"), "1|{new}|3", rename, "1|{open}|3"},
		{"label in a composite", typed("pair", "(new,2)"), "1|(new,2)|3", rename, "1|(open,2)|3"},
		{"attribute", typed("pair", "(new,2)"), "1|(new,2)|3", `ALTER TYPE pair DROP ATTRIBUTE n`, "1|(new)|3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t, shared, "")
			s.admin.run(c.made)
			copied := s.consume()
			copied.holds(c.before)
			s.admin.run(c.event)
			copied.holds(c.after)
		})
	}
}
