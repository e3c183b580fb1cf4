// Package sourcetest is a database in memory, with a log, for tests and simulations of capture.
package sourcetest

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// Server is safe for concurrent use. Each table's key is its first column.
type Server struct {
	// Clock gives commit times, and is called with the server's lock. It is the machine's by default.
	Clock func() int64
	// Fault, if it is set, is called before each event is handed over, and its error ends Follow.
	Fault func() error

	mu     sync.Mutex
	tables map[source.Name]*table
	log    []transaction
	grown  chan struct{}
	purged int // the transactions that are no longer kept
	acked  int
}

type table struct {
	*source.Table
	rows map[string]change.Row
}

type transaction struct {
	committed int64
	events    []func(*connection, source.Receiver) error
}

// Tx is an open transaction.
type Tx struct {
	server *Server
	transaction
}

// Do commits what a function does, as one.
func (s *Server) Do(do func(*Tx)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := &Tx{server: s}
	do(tx)
	if tx.committed = time.Now().UnixMicro(); s.Clock != nil {
		tx.committed = s.Clock()
	}
	s.log = append(s.log, tx.transaction)
	if s.grown != nil {
		close(s.grown)
		s.grown = nil
	}
}

// Purge forgets the log so far.
func (s *Server) Purge() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.purged = len(s.log)
}

func (tx *Tx) add(name source.Name, event func(source.Receiver) error) {
	tx.events = append(tx.events, func(c *connection, to source.Receiver) error {
		if !c.wanted(name) {
			return nil
		}
		return event(to)
	})
}

// Create makes a table.
func (tx *Tx) Create(name source.Name, columns ...change.Column) {
	if tx.server.tables == nil {
		tx.server.tables = map[source.Name]*table{}
	}
	t := &source.Table{Name: name, Columns: columns, Key: []string{columns[0].Name}, ID: strconv.Itoa(len(tx.server.log))}
	tx.server.tables[name] = &table{Table: t}
	tx.add(name, source.Receiver.Altered)
}

// Alter gives a table other columns, and rewrites its rows without logging them.
func (tx *Tx) Alter(name source.Name, columns []change.Column, rewrite func(change.Row) change.Row) {
	t := tx.server.tables[name]
	altered := *t.Table
	altered.Columns, t.Table = columns, &altered
	for key, row := range t.rows {
		t.rows[key] = rewrite(slices.Clip(row))
	}
	tx.add(name, source.Receiver.Altered)
}

// Rewrite changes a column's values without logging them, and leaves the columns as they are.
func (tx *Tx) Rewrite(name source.Name, column string, rewrite func(change.Row) change.Row) {
	tx.Alter(name, tx.Columns(name), rewrite)
	tx.add(name, func(to source.Receiver) error { return to.Rewritten(name, column) })
}

// Drop removes a table.
func (tx *Tx) Drop(name source.Name) {
	delete(tx.server.tables, name)
	tx.add(name, func(to source.Receiver) error { return to.Replaced(name) })
}

// Rename gives a table another name, and logs none of its rows.
func (tx *Tx) Rename(from, to source.Name) {
	t := tx.server.tables[from]
	renamed := *t.Table
	renamed.Name, t.Table, tx.server.tables[to] = to, &renamed, t
	tx.Drop(from)
	tx.add(to, func(r source.Receiver) error { return r.Replaced(to) })
}

// Break ends each Follow that reaches this place in the transaction, while something is so.
func (tx *Tx) Break(while func() bool) {
	tx.events = append(tx.events, func(*connection, source.Receiver) error {
		if while() {
			return errors.New("the connection broke")
		}
		return nil
	})
}

// Truncate removes a table's rows.
func (tx *Tx) Truncate(name source.Name) {
	tx.server.tables[name].rows = nil
	tx.add(name, func(to source.Receiver) error { return to.Truncate(name) })
}

// Write replaces the row with a key, if there is one, by another that may have a new key, or by none.
func (tx *Tx) Write(name source.Name, key string, after change.Row) {
	t := tx.server.tables[name]
	before, shape := t.rows[key], t.Table
	if before == nil && after == nil {
		return
	}
	if delete(t.rows, key); after != nil {
		if t.rows == nil {
			t.rows = map[string]change.Row{}
		}
		key, _ := after.Next()
		t.rows[string(key)] = after
	}
	tx.add(name, func(to source.Receiver) error { return to.Row(shape, before, after) })
}

// Rows returns a copy of a table's rows, by key.
func (tx *Tx) Rows(name source.Name) map[string]change.Row {
	if t := tx.server.tables[name]; t != nil {
		return maps.Clone(t.rows)
	}
	return nil
}

// Columns returns those that a table has now.
func (tx *Tx) Columns(name source.Name) []change.Column { return tx.server.tables[name].Columns }
