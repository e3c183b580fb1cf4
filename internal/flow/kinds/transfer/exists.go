package transfer

import (
	"cmp"
	"context"

	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
)

// Exists reports whether a site has a table, in any database that a task can read. It reads no rows.
// SQLite, Oracle and HBase answer for a missing table with an error, in their own words.
func Exists(ctx context.Context, site *task.Site, t task.Table) (bool, error) {
	var scheme string
	if t.Connection != task.Warehouse {
		c, err := site.Resolver.Connection(t.Connection)
		if err != nil {
			return false, err
		}
		scheme = c.URL.Scheme
	}
	switch scheme {
	case sqlite, oracle:
		db, err := database.OpenReader(ctx, site.Resolver, t.Connection, fault.Place{})
		if err != nil {
			return false, err
		}
		defer db.Close()
		relation := db.Quote(t.Name)
		if schema := cmp.Or(site.Schemas[t.Schema], t.Schema); schema != "public" && schema != "" {
			relation = db.Quote(schema) + "." + relation
		}
		_, err = db.Columns(ctx, "select * from "+relation, nil)
		return err == nil, err
	case "http", "https":
		named := hbaseTable{connection: t.Connection, name: t.Name}
		if t.Schema != "default" {
			named.name = t.Schema + ":" + t.Name
		}
		table, err := named.connect(ctx, &task.Run{Site: site}, nil, false)
		if err == nil {
			table.Close()
		}
		return err == nil, err
	}
	columns, err := engine.Columns(ctx, site, t)
	return len(columns) > 0, err
}
