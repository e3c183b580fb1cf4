//go:build integration

// Package mysql tests the binary log's source against real MySQL and MariaDB.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/mysql"
	"github.com/tieout/tieout/internal/stream/spec"
)

// The servers' defaults are awkward on purpose.
var awkward = []string{"--default-time-zone=+05:45", "--sql-mode=PAD_CHAR_TO_FULL_LENGTH,NO_ENGINE_SUBSTITUTION", "--max-allowed-packet=256M"}

type flavour struct {
	name   string
	spec   servers.Spec
	once   sync.Once
	shared *servers.Server
	err    error
}

var flavours = []*flavour{{name: "mysql", spec: servers.BinlogMySQL(awkward...)}, {name: "mariadb", spec: servers.MariaDB(awkward...)}}

func TestMain(m *testing.M) {
	m.Run()
	for _, f := range flavours {
		if f.shared != nil {
			f.shared.Stop()
		}
	}
}

// rig is an empty database called shop, whose tables are wanted unless their names start with "other".
type rig struct {
	*testing.T
	mariadb  bool
	flavour  *flavour
	server   *servers.Server
	replicas []*servers.Server
	admin    *sql.Conn
	scratch  string
	db       source.Database
	at       source.Position
}

func onBoth(t *testing.T, test func(*rig)) {
	for _, f := range flavours {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			if f.once.Do(func() { f.shared, f.err = servers.Start(f.spec) }); f.err != nil {
				t.Fatal(f.err)
			}
			test(newRig(t, f, f.shared))
		})
	}
}

const account = servers.User + "@'%'"

func newRig(t *testing.T, f *flavour, s *servers.Server) *rig {
	r := &rig{T: t, mariadb: f.name == "mariadb", flavour: f, server: s, scratch: t.TempDir()}
	r.admin = r.session(s)
	r.exec(`DROP DATABASE IF EXISTS shop; DROP DATABASE IF EXISTS tieout; CREATE DATABASE shop CHARSET utf8mb4; USE shop;
		DROP USER IF EXISTS ` + account + `; CREATE USER ` + account + ` IDENTIFIED BY '` + servers.Password + `';
		GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ` + account + `; GRANT CREATE, INSERT, UPDATE, DELETE ON tieout.* TO ` + account)
	return r
}

func (r *rig) session(s *servers.Server) *sql.Conn {
	pool, err := servers.OpenMySQL(s)
	r.must(err)
	conn, err := pool.Conn(r.Context())
	r.must(err)
	r.Cleanup(func() { _, _ = conn.Close(), pool.Close() })
	return conn
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) exec(statements string) { r.Helper(); r.execOn(r.admin, statements) }

func (r *rig) execOn(conn *sql.Conn, statements string) {
	r.Helper()
	if _, err := conn.ExecContext(context.WithoutCancel(r.Context()), statements); err != nil {
		r.Fatalf("%.300s: %v", statements, err)
	}
}

func (r *rig) value(conn *sql.Conn, query string) (value string) {
	r.Helper()
	r.must(conn.QueryRowContext(r.Context(), query).Scan(&value))
	return value
}

// either picks what suits the server.
func (r *rig) either(mysql, mariadb string) string {
	if r.mariadb {
		return mariadb
	}
	return mysql
}

func (r *rig) open() {
	var connections strings.Builder
	src := &spec.Source{Name: "one"}
	for i, s := range append([]*servers.Server{r.server}, r.replicas...) {
		address := url.URL{Scheme: r.flavour.name, Host: s.Addr, User: url.UserPassword(servers.User, servers.Password), RawQuery: "readTimeout=6s"}
		fmt.Fprintf(&connections, "s%d:\n  url: %q\n", i, address.String())
		src.Replicas = append(src.Replicas, spec.Address{Connection: fmt.Sprint("s", i)})
	}
	src.Address, src.Replicas = src.Replicas[0], src.Replicas[1:]
	file := filepath.Join(r.TempDir(), "connections.yaml")
	r.must(os.WriteFile(file, []byte(connections.String()), 0o600))
	db, err := mysql.Open(r.Context(), source.Options{
		Resolver: &connect.Resolver{Connections: file}, Capture: "test", Spec: src, Scratch: r.scratch,
		Wanted: func(n source.Name) bool { return n.Space == "shop" && !strings.HasPrefix(n.Table, "other") },
	})
	r.must(err)
	r.Cleanup(db.Close)
	r.db = db
}

func (r *rig) start() {
	r.Helper()
	r.open()
	var err error
	r.at, err = r.db.Start(r.Context())
	r.must(err)
}

// heard is a receiver that ends at a marker.
type heard struct {
	until     string
	reached   bool
	lines     []string
	txns      []source.Txn
	positions []source.Position
	ends      []int // of each transaction's lines
	rewritten []string
	onRow     func(t *source.Table, before, after change.Row)
}

var errReached = errors.New("the marker has come")

func show(r change.Row) string {
	var cells []string
	for _, c := range r.Cells(nil) {
		if c == nil {
			c = change.Cell("NULL")
		}
		cells = append(cells, string(c))
	}
	return strings.Join(cells, ",")
}

func (h *heard) say(line string) error { h.lines = append(h.lines, line); return nil }

func (h *heard) Begin(t source.Txn) error     { h.txns = append(h.txns, t); return nil }
func (h *heard) Truncate(n source.Name) error { return h.say("truncate " + n.Table) }
func (h *heard) Altered() error               { return h.say("altered") }
func (h *heard) Replaced(n source.Name) error { return h.say("replaced " + n.Table) }
func (h *heard) Marker(payload string) error  { h.reached = payload == h.until; return nil }

func (h *heard) Rewritten(n source.Name, column string) error {
	h.rewritten = append(h.rewritten, n.Table+"."+column)
	return nil
}

func (h *heard) Through(int64, source.Position) error { return errors.New("a database said Through") }

func (h *heard) Row(t *source.Table, before, after change.Row) error {
	if h.onRow != nil {
		h.onRow(t, before, after)
		return nil
	}
	return h.say(t.Table + " " + show(before) + ">" + show(after))
}

func (h *heard) Commit(p source.Position) error {
	if h.positions, h.ends = append(h.positions, p), append(h.ends, len(h.lines)); h.reached {
		return errReached
	}
	return nil
}

// follow reads up to a new marker, and moves the rig's position there.
func (r *rig) follow(h *heard) error {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Minute)
	defer cancel()
	h.until = fmt.Sprint("é'\\", time.Now().UnixNano())
	if err := r.db.Mark(ctx, h.until); err != nil {
		return err
	}
	if err := r.db.Follow(ctx, r.at, h); !errors.Is(err, errReached) {
		return err
	}
	r.at = h.positions[len(h.positions)-1]
	return nil
}

func (r *rig) expect(lines ...string) *heard {
	r.Helper()
	h := &heard{}
	if r.must(r.follow(h)); !slices.Equal(h.lines, lines) {
		r.Fatalf("heard %q\n want %q", h.lines, lines)
	}
	return h
}

func (r *rig) isStop(err error, words ...string) {
	r.Helper()
	if _, ok := errors.AsType[*source.Stop](err); !ok {
		r.Fatalf("want a stop for %q, got %v", words, err)
	}
	for _, w := range words {
		if !strings.Contains(err.Error(), w) {
			r.Fatalf("the stop lacks %q: %v", w, err)
		}
	}
}

// expectStop also resyncs.
func (r *rig) expectStop(words ...string) {
	r.Helper()
	r.isStop(r.follow(&heard{}), append(words, "tieout capture resync FILE one")...)
	r.start()
}

func shop(table string) source.Name { return source.Name{Space: "shop", Table: table} }

// snapshot reads a whole table in chunks.
func (r *rig) snapshot(table string, rows int, key ...string) (t *source.Table, all []change.Row) {
	r.Helper()
	for next := (source.Range{Name: shop(table), Key: key, Rows: rows, Bytes: 1 << 30}); ; {
		chunk, err := r.db.Read(r.Context(), next)
		r.must(err)
		if all = append(all, chunk.Rows...); chunk.Last {
			return chunk.Table, all
		}
		next.After = keyOf(chunk.Table, all[len(all)-1], key)
	}
}

func keyOf(t *source.Table, row change.Row, key []string) change.Row {
	var places []int
	for _, name := range key {
		places = append(places, change.Find(t.Columns, name))
	}
	return change.Pick(nil, row, places)
}
