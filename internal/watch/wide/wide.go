// Package wide keeps a wide table: a row for each row of a root table, with aggregates of its children and the
// rows that it looks up. After every whole round the table equals the same left joins and groupings in SQL, less
// the rows in quarantine.
//
// A round has four steps:
//
//  1. Each change is cut down to what the table needs, and sent to the owner of its row's identity.
//  2. That owner applies the changes in order. It remembers what each row last gave to which group, so it trusts
//     no before image, and tells the group's owner what to take back and what to add.
//  3. A group is the rows of a child or a lookup that share a join key. If that key is the root's own, the group
//     and its root are in one partition. Otherwise the group's summary is copied to every partition.
//  4. The roots that were touched are composed, judged, and compared with what was last emitted.
//
// Rows are composed only when the tables stand as they did at one moment, so that neither half a snapshot nor
// half a transaction puts a row in quarantine.
package wide

import (
	"context"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	capture "github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/spec"
)

// table is one entry of wide:, as it is written.
type table struct {
	watch *spec.Watch
	name  string
	// sources has the root first.
	sources []*source
	columns []formula
	quality []formula
	ttl     time.Duration
	redis   capture.Address

	bound *design
}

type role uint8

const (
	root role = iota
	child
	lookup
)

// source is one use of a table. The same table may have several.
type source struct {
	role  role
	name  string
	node  *plan.Node
	table string // "" for a query that no captured change invalidates

	where, on  []formula
	namespace  string // same, any or ""
	quality    []formula
	aggregates []formula
	calls      []call // those within the aggregates

	query  *database.Query
	fields []change.Column // of a query with no table
}

// formula is an expression that has been parsed, and perhaps named.
type formula struct {
	name string
	plan.Statement
	e *expr.Expr
	// all says that it is NAME.*, or * alone, and e then has only the qualifier.
	all bool
}

// with returns a part of a formula.
func (f formula) with(e *expr.Expr) formula {
	f.e = e
	return f
}

func (t *table) Name() string { return "wide/" + t.name }

func (t *table) Writes() string { return t.name }

func (t *table) Reads() (tables []string) {
	for _, s := range t.sources {
		if s.table != "" && !slices.Contains(tables, s.table) {
			tables = append(tables, s.table)
		}
	}
	return tables
}

func (t *table) Bind(tables map[string]*change.Schema) (job.Shape, error) {
	d, err := bind(t, tables)
	if err != nil {
		return job.Shape{}, err
	}
	t.bound = d
	return job.Shape{Steps: steps, Output: d.output, Digest: d.digest, NeedsAllRows: true, FindsAgain: true}, nil
}

func (t *table) Open(_ context.Context, p job.Partition) (job.Task, error) { return open(t.bound, p) }
