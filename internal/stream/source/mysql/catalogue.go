package mysql

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/internal/stream/source"
)

// table is a physical table as the catalogue has it.
type table struct {
	*source.Table
	stored  []stored // one for each column
	engine  string
	foreign bool // it has foreign keys
	// unfit says why it cannot be captured, and mend what to do.
	unfit, mend string
}

// catalogue keeps the wanted tables while nothing can have changed them. The server's counts of
// statements show that one has begun, and the log, while it is followed, that one has ended.
type catalogue struct {
	followers, definitions atomic.Int64

	mu     sync.Mutex
	tables []*table
	stamp  string
	read   time.Time

	// known has each wanted table that has been seen, since DROP DATABASE does not list them.
	known sync.Map
}

// catalogueLife bounds how long a change that bypasses the log goes unseen.
const catalogueLife = time.Minute

// Announces is true since the log has every statement that defines a table.
func (*shard) Announces() bool { return true }

func (d *shard) Tables(ctx context.Context) (tables []*source.Table, err error) {
	err = d.onPrimary(ctx, "listing the tables", func(s *server, _ *facts) error {
		all, err := d.tables(ctx, s)
		for _, t := range all {
			tables = append(tables, t.Table)
		}
		return err
	})
	return tables, err
}

func (d *shard) tables(ctx context.Context, s *server) ([]*table, error) {
	c := &d.catalogue
	c.mu.Lock()
	defer c.mu.Unlock()
	counts, err := ask(ctx, s.pool, "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_create_table', 'Com_alter_table', 'Com_drop_table', "+
		"'Com_rename_table', 'Com_create_db', 'Com_drop_db', 'Com_create_index', 'Com_drop_index', 'Com_grant')")
	if err != nil {
		return nil, err
	}
	stamp := fmt.Sprint(s, c.definitions.Load(), counts)
	if stamp == c.stamp && c.followers.Load() > 0 && time.Since(c.read) < catalogueLife {
		return c.tables, nil
	}
	rows, err := ask(ctx, s.pool, "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA NOT IN ('"+strings.Join(systemDatabases, "', '")+"')")
	if err != nil {
		return nil, err
	}
	names := map[string][]string{}
	for _, row := range rows {
		if d.wanted(source.Name{Space: row[0], Table: row[1]}) {
			names[row[0]] = append(names[row[0]], row[1])
		}
	}
	var all []*table
	for _, space := range slices.Sorted(maps.Keys(names)) {
		slices.Sort(names[space])
		tables, err := describe(ctx, s.pool, space, names[space])
		if err != nil {
			return nil, err
		}
		all = append(all, tables...)
	}
	for _, t := range all {
		c.known.Store(t.Name, nil)
	}
	c.tables, c.stamp, c.read = all, stamp, time.Now()
	return all, nil
}

// describe returns those of some tables in one database that are there. Views and sequences are left out.
func describe(ctx context.Context, q querier, space string, names []string) (tables []*table, err error) {
	args, byName := []any{space}, map[string]*table{}
	for _, name := range names {
		args, byName[name] = append(args, name), &table{Table: &source.Table{Name: source.Name{Space: space, Table: name}}}
	}
	// The catalogue may ignore letter case, so rows are matched to tables here.
	each := func(columns, view, order string, visit func(*table, []string)) {
		var rows [][]string
		if err == nil {
			rows, err = ask(ctx, q, "SELECT TABLE_SCHEMA, TABLE_NAME, "+columns+" FROM information_schema."+view+
				" WHERE TABLE_SCHEMA = ? AND TABLE_NAME IN (?"+strings.Repeat(", ?", len(names)-1)+")"+order, args...)
		}
		for _, row := range rows {
			if t := byName[row[1]]; t != nil && row[0] == space {
				visit(t, row[2:])
			}
		}
	}
	each("TABLE_TYPE, ENGINE", "TABLES", "", func(t *table, row []string) {
		switch t.engine = row[1]; row[0] {
		case "BASE TABLE":
		case "SYSTEM VERSIONED":
			t.unfit, t.mend = "it is system-versioned, so the log mixes its history with its rows", "-- leave it out of the capture, or drop its system versioning"
		default:
			t.engine = ""
		}
	})
	each(columnFacts, "COLUMNS", " ORDER BY ORDINAL_POSITION", (*table).addColumn)
	each("CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_NAME", "KEY_COLUMN_USAGE", " ORDER BY ORDINAL_POSITION", func(t *table, row []string) {
		if t.foreign = t.foreign || row[2] != ""; row[0] == "PRIMARY" {
			t.Key = append(t.Key, row[1])
		}
	})
	for _, name := range names {
		if t := byName[name]; err == nil && t.engine != "" && len(t.Columns) > 0 {
			tables, err = append(tables, t), t.findCascades(ctx, q)
		}
	}
	return tables, err
}

var cascade = regexp.MustCompile(`(?m)^\s*CONSTRAINT (.+?) FOREIGN KEY .* (ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL|SET DEFAULT))`)

// findCascades reads the definition, since MariaDB's catalogue hides the rules of foreign keys from one who may only select.
func (t *table) findCascades(ctx context.Context, q querier) error {
	if !t.foreign {
		return nil
	}
	rows, err := ask(ctx, q, "SHOW CREATE TABLE "+quoteTable(t.Name))
	if among(err, missing) || among(err, denied) { // the next listing, or the first read, tells
		return nil
	}
	for _, row := range rows {
		if m := cascade.FindStringSubmatch(row[1]); m != nil {
			t.Warning = fmt.Sprintf("its foreign key %s has %s, and the server does not log the rows that this changes; "+
				"make the key RESTRICT, and have the application change those rows itself", m[1], m[2])
		}
	}
	return err
}
