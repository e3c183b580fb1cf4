//go:build integration

package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/postgres"
	"github.com/tieout/tieout/internal/stream/spec"
)

const patience = time.Minute

var (
	shared  *servers.Server
	version int
	serial  atomic.Int32
)

var logical = servers.PostgresWith("wal_level = logical", "max_replication_slots = 64", "max_prepared_transactions = 4", "logical_decoding_work_mem = 64kB")

func TestMain(m *testing.M) {
	var err error
	if shared, err = servers.Start(logical); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer shared.Stop()
	text, _ := os.ReadFile(shared.Dir + "/PG_VERSION")
	_, _ = fmt.Sscan(string(text), &version)
	m.Run()
}

// site is a database of one test's own, and its source. Tables whose names start with other are not wanted.
type site struct {
	*testing.T
	source.Database
	server *servers.Server
	name   string
	spec   spec.Source
	admin  *session
}

type session struct {
	t *testing.T
	*pgx.Conn
}

func signIn(t *testing.T, s *servers.Server, database string) *session {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), servers.PostgresURL(s, database)+"&client_encoding=UTF8")
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return &session{t, conn}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *session) run(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		if _, err := s.Exec(s.t.Context(), sql); err != nil {
			s.t.Fatalf("%.200s: %v", sql, err)
		}
	}
}

// await polls the server until a condition holds.
func (s *session) await(condition string, args ...any) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		var holds bool
		check(s.t, s.QueryRow(s.t.Context(), "SELECT coalesce(("+condition+"), false)", args...).Scan(&holds))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("it never came to pass that %s", condition)
		}
	}
}

func newSite(t *testing.T, s *servers.Server, options string) *site {
	name := fmt.Sprint("db", serial.Add(1))
	signIn(t, s, "postgres").run("CREATE DATABASE " + name + " " + options)
	return &site{T: t, server: s, name: name, admin: signIn(t, s, name), spec: spec.Source{Name: name, Address: spec.Address{URL: servers.PostgresURL(s, name)}}}
}

// started makes a database on the shared server, and starts to capture its tables.
func started(t *testing.T, statements ...string) (*site, source.Position) {
	s := newSite(t, shared, "")
	s.admin.run(statements...)
	return s, s.start()
}

const accounts = `CREATE TABLE accounts (id int PRIMARY KEY, note text); ALTER TABLE accounts REPLICA IDENTITY FULL`

func (s *site) slot() string { return "tieout_pay_" + s.name }

// open opens the source anew, as another process would.
func (s *site) open() source.Database {
	s.Helper()
	wanted := func(n source.Name) bool { return !strings.HasPrefix(n.Table, "other") }
	db, err := postgres.Open(s.Context(), source.Options{Resolver: &connect.Resolver{}, Capture: "pay", Spec: &s.spec, Wanted: wanted})
	check(s, err)
	s.Cleanup(db.Close)
	s.Database = db
	return db
}

func (s *site) start() source.Position {
	s.Helper()
	at, err := s.open().Start(s.Context())
	check(s, err)
	check(s, s.Include(s.Context(), s.tables()))
	return at
}

func (s *site) tables() []*source.Table {
	s.Helper()
	tables, err := s.Tables(s.Context())
	check(s, err)
	return tables
}

func (s *site) read(r source.Range) *source.Chunk {
	s.Helper()
	chunk, err := s.Read(s.Context(), r)
	check(s, err)
	return chunk
}

func public(table string) source.Name { return source.Name{Space: "public", Table: table} }

func show(r change.Row) string {
	var cells []string
	for _, c := range r.Cells(nil) {
		if c == nil {
			c = change.Cell("∅")
		}
		cells = append(cells, string(c))
	}
	return strings.Join(cells, "|")
}

// stopped checks that an error is a Stop with some words in it.
func stopped(t testing.TB, err error, words ...string) {
	t.Helper()
	if _, ok := errors.AsType[*source.Stop](err); !ok {
		t.Fatalf("got %v, which is no Stop", err)
	}
	for _, w := range words {
		if !strings.Contains(err.Error(), w) {
			t.Errorf("%q is not in: %v", w, err)
		}
	}
}

// follower writes down what a source hands over.
type follower struct {
	site *site
	db   source.Database
	stop func()
	done chan struct{}
	err  error

	marks  chan caught
	lines  []string
	marked bool
	txn    source.Txn
	txns   []source.Txn
	tables map[source.Name]*source.Table
	// onRow, if it is set, takes the rows.
	onRow func(t *source.Table, before, after change.Row) error
}

type caught struct {
	lines []string
	txns  []source.Txn
	at    source.Position
}

func (s *site) follow(after source.Position, options ...func(*follower)) *follower {
	ctx, cancel := context.WithCancel(s.Context())
	f := &follower{site: s, db: s.Database, done: make(chan struct{}), marks: make(chan caught, 64), tables: map[source.Name]*source.Table{}}
	for _, option := range options {
		option(f)
	}
	go func() {
		defer close(f.done)
		f.err = f.db.Follow(ctx, after, f)
	}()
	f.stop = sync.OnceFunc(func() { cancel(); <-f.done })
	s.Cleanup(f.stop)
	return f
}

func (f *follower) note(format string, args ...any) error {
	if len(f.txns) == 0 || f.txns[len(f.txns)-1] != f.txn {
		f.txns = append(f.txns, f.txn)
	}
	f.lines = append(f.lines, fmt.Sprintf(format, args...))
	return nil
}

func (f *follower) Begin(t source.Txn) error     { f.txn = t; return nil }
func (f *follower) Truncate(n source.Name) error { return f.note("truncate %s", n.Table) }
func (f *follower) Altered() error               { return f.note("altered") }
func (f *follower) Replaced(n source.Name) error { return f.note("replaced %s", n.Table) }
func (f *follower) Rewritten(n source.Name, column string) error {
	return f.note("rewritten %s.%s", n.Table, column)
}
func (f *follower) Through(int64, source.Position) error {
	return errors.New("a database said Through")
}

func (f *follower) Row(t *source.Table, before, after change.Row) error {
	if was := f.tables[t.Name]; was != nil && was != t && slices.Equal(was.Columns, t.Columns) && !slices.Contains(f.lines, "altered") {
		return errors.New("an unaltered table has a new pointer")
	}
	if f.tables[t.Name] = t; f.onRow != nil {
		return f.onRow(t, before, after)
	}
	return f.note("%s %s > %s", t.Table, show(before), show(after))
}

func (f *follower) Marker(payload string) error {
	if f.marked = payload == f.mark(); f.marked || strings.HasPrefix(payload, "0x") {
		return nil
	}
	return f.note("marker %s", payload)
}

func (f *follower) Commit(at source.Position) error {
	if f.marked {
		f.marks <- caught{f.lines, f.txns, at}
		f.lines, f.txns, f.marked = nil, nil, false
	}
	return nil
}

func (f *follower) mark() string { return fmt.Sprintf("%p", f) }

// catchUp returns what has been committed since it was last called.
func (f *follower) catchUp() caught {
	f.site.Helper()
	check(f.site, f.db.Mark(f.site.Context(), f.mark()))
	select {
	case c := <-f.marks:
		return c
	case <-f.done:
		f.site.Fatalf("Follow ended: %v", f.err)
	case <-time.After(patience):
		f.site.Fatal("the marker never came")
	}
	return caught{}
}

func (f *follower) expect(want ...string) caught {
	f.site.Helper()
	c := f.catchUp()
	if !slices.Equal(c.lines, want) {
		f.site.Fatalf("got\n%.3000s\nwant\n%.3000s", strings.Join(c.lines, "\n"), strings.Join(want, "\n"))
	}
	return c
}

func (f *follower) failure() error {
	f.site.Helper()
	select {
	case <-f.done:
	case <-time.After(patience):
		f.site.Fatal("Follow goes on")
	}
	return f.err
}

// confirm acknowledges a position, and waits until the slot is there.
func (s *site) confirm(at source.Position) {
	s.Helper()
	s.Ack(at)
	s.admin.await(`SELECT confirmed_flush_lsn::text = $2 FROM pg_replication_slots WHERE slot_name = $1`, s.slot(), lsnOf(at))
}

func lsnOf(at source.Position) string { return string(at[strings.LastIndex(string(at), ":")+1:]) }

// meanwhile runs a call, and checks that it is still waiting when release is called.
func meanwhile(t *testing.T, call func() error, release func()) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		t.Fatalf("it did not wait, and returned %v", err)
	case <-time.After(500 * time.Millisecond):
	}
	release()
	check(t, <-done)
}
