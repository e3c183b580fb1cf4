//go:build integration

package capturing

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// The logical tables.
const (
	trades = "trades" // in MySQL and MariaDB, with keys that no two shards share
	orders = "orders" // in PostgreSQL, where both shards use the same keys
)

var tables = []string{trades, orders}

// shard is a physical table.
type shard struct {
	table   string // the logical one
	firstID int64
	// place is held for each transaction, and taken by a move.
	place  sync.RWMutex
	source string
	db     *sql.DB
	name   string
	hasFee atomic.Bool
}

const columns = `(id bigint PRIMARY KEY, merchant integer NOT NULL, amount decimal(24,4) NOT NULL, version integer NOT NULL, note varchar(80), memo text)`

// usualFee is the default of the column that is added later.
const usualFee = "0.30"

func addFee(table string) string {
	return "ALTER TABLE " + table + " ADD COLUMN fee decimal(8,2) DEFAULT " + usualFee
}

// values has a row's columns, without those that are null.
type values map[string]string

// contents has a table's rows, by namespace/id.
type contents map[string]values

func (s *shard) namespace() string {
	if s.table == orders {
		return s.source
	}
	return ""
}

func identity(namespace, id string) string { return namespace + "/" + id }

// query returns rows as their database spells them.
func query(ctx context.Context, db *sql.DB, text string) (all []values, err error) {
	rows, err := db.QueryContext(ctx, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text, err)
	}
	defer func() { err = errors.Join(err, rows.Err(), rows.Close()) }()
	names, err := rows.Columns()
	cells, places := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range cells {
		places[i] = &cells[i]
	}
	for err == nil && rows.Next() {
		row := values{}
		err, all = rows.Scan(places...), append(all, row)
		for i, cell := range cells {
			if cell.Valid {
				row[names[i]] = cell.String
			}
		}
	}
	return all, err
}

func execute(ctx context.Context, db *sql.DB, statements ...string) error {
	for _, s := range statements {
		if _, err := db.ExecContext(ctx, s); err != nil {
			return fmt.Errorf("%.200s: %w", s, err)
		}
	}
	return nil
}

// truth reads a logical table from its shards.
func truth(ctx context.Context, shards []*shard, table string) (contents, error) {
	all := contents{}
	for _, s := range shards {
		if s.table != table {
			continue
		}
		rows, err := query(ctx, s.db, "SELECT * FROM "+s.name)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if err := all.add(s.namespace(), row); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (c contents) add(namespace string, row values) error {
	id := identity(namespace, row["id"])
	if c[id] != nil {
		return fmt.Errorf("row %s is there twice", id)
	}
	c[id] = row
	return nil
}

// differs returns nil if a copy has just these rows.
func (c contents) differs(copied contents) error {
	var wrong []string
	for id, row := range c {
		if !maps.Equal(row, copied[id]) {
			wrong = append(wrong, fmt.Sprintf("%s is %v, and should be %v", id, copied[id], row))
		}
	}
	for id, row := range copied {
		if c[id] == nil {
			wrong = append(wrong, fmt.Sprintf("%s is %v, and should be absent", id, row))
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	return fmt.Errorf("%d of %d rows differ:\n%s", len(wrong), len(c), strings.Join(wrong[:min(len(wrong), 5)], "\n"))
}

func (v values) String() string {
	if v == nil {
		return "absent"
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(v)) {
		parts = append(parts, fmt.Sprintf("%s=%.30q", name, v[name]))
	}
	return strings.Join(parts, " ")
}
