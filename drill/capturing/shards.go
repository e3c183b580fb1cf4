//go:build integration

package capturing

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tieout/tieout/drill/readback"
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

func (s *shard) namespace() string {
	if s.table == orders {
		return s.source
	}
	return ""
}

func identity(namespace, id string) string { return namespace + "/" + id }

// truth reads a logical table from its shards.
func truth(ctx context.Context, shards []*shard, table string) (readback.Table, error) {
	all := readback.Table{}
	for _, s := range shards {
		if s.table != table {
			continue
		}
		rows, err := readback.Query(ctx, s.db, "SELECT * FROM "+s.name)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if err := add(all, s.namespace(), row); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func add(c readback.Table, namespace string, row readback.Row) error {
	id := identity(namespace, row["id"])
	if c[id] != nil {
		return fmt.Errorf("row %s is there twice", id)
	}
	c[id] = row
	return nil
}
