// Package sqlcopy keeps copies of tables in PostgreSQL, MySQL or MariaDB: as a capture's sink, which
// upserts, or through a Loader, which deletes and loads in bulk, and knows Greenplum and DuckDB too.
//
// A batch's rows, its position and its safe points are one transaction, which commits only under
// the epoch that Claim stored. A value is stored exactly, or else the sink stops and names it.
package sqlcopy

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/source"
)

// The names that the sink takes for itself.
const (
	stateTable      = "tieout_sinks"
	originColumn    = "_tieout_origin"
	namespaceColumn = "_tieout_namespace"
)

// role is what differs between a sink and a loader.
type role struct {
	// noun is what people call it, and the column of its ledger that has its name. parent is that for its capture's or watch's.
	noun, parent string
	// ledger is the table with its epoch and state.
	ledger string
	// comment marks a table that it made, and whose types it may so widen.
	comment string
	// omit is the mend that does without a column.
	omit string
}

var sinkRole = role{noun: "sink", parent: "capture", ledger: stateTable, comment: "Copied by Tieout", omit: "leave it out with omit"}

// dialect is what differs between databases.
type dialect interface {
	quote(name string) string
	// bind gives the database's own markers for each ? of a statement.
	bind(statement string) string
	// seize ends the session that holds a lock, and holds it until this one ends.
	seize(ctx context.Context, conn *sql.Conn, lock string) error
	// describe fills in a table from the catalogue, and leaves it without columns if it is not there.
	describe(ctx context.Context, q querier, t *table) error
	// typeOf returns the type that holds a column's values. One of the key may take keyBytes, which is 0 for any other.
	typeOf(c change.Column, keyBytes int) string
	// create makes a table. Its key is quoted names with commas between.
	create(t *table, definitions, key string) string
	alter(t *table, clauses []string) string
	// retype returns the clause of ALTER TABLE that changes a column's type, or "" if that could lose something.
	retype(c *column, to string) string

	// unfit says why the database would spoil a value, beyond what field.spell knows.
	unfit(f *field, value []byte) string
	// erase deletes any number of rows by their identities.
	erase(ctx context.Context, q querier, p *plan, rows sink.Step) error
	// bulk adds rows that are not there, in the transaction q of the session.
	bulk(ctx context.Context, session *sql.Conn, q querier, p *plan, rows sink.Step) error

	classify(err error) trouble
	// blame returns the column at which a row was refused, or "".
	blame(ctx context.Context, q querier, p *plan, row *change.Change, refusal error) string
}

// server is what a sink needs besides.
type server interface {
	// lacks says what keeps the user from making or writing a table, and the statements that mend it.
	lacks(ctx context.Context, db *sql.DB, t *table) (source.Finding, error)
	store(ctx context.Context, q querier, p *plan, rows sink.Step) error
	// match returns the condition that picks rows by their identities, of which it takes up to matchedAtOnce.
	match(p *plan, rows sink.Step) (condition string, args []any, err error)
	matchedAtOnce() int
	// reading returns the expression that gives a column's values in full.
	reading(c *column) string
}

// trouble is the kind of a database's error.
type trouble int

const (
	passing trouble = iota
	ofData
	ofSetup
)

type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

type replica struct {
	sink.Options
	dialect
	server     // nil for DuckDB
	role       role
	connection *connect.Connection
	db         *sql.DB

	// The rest is the owner's. All that it writes goes through one session.
	session *sql.Conn
	epoch   int64
	state   state
	plans   map[*change.Schema]*plan
	planned time.Time
}

// Open connects to a sink of kind postgres or mysql.
func Open(ctx context.Context, o sink.Options) (sink.Copy, error) {
	r, err := dial(ctx, o, sinkRole)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// dial takes an empty kind for that of the address.
func dial(ctx context.Context, o sink.Options, as role) (*replica, error) {
	connection, err := o.Spec.Resolve(o.Resolver)
	if err != nil {
		return nil, err
	}
	r := &replica{Options: o, role: as, connection: connection}
	switch scheme := connection.URL.Scheme; {
	case o.Spec.Kind != "mysql" && (scheme == "postgres" || scheme == "postgresql"):
		r.db, r.dialect, err = openPostgres(ctx, o.Resolver, connection)
	case o.Spec.Kind != "postgres" && (scheme == "mysql" || scheme == "mariadb"):
		r.db, r.dialect, err = openMySQL(ctx, o.Resolver, connection)
	case o.Spec.Kind == "":
		return nil, sink.Stopped(fmt.Sprintf("the connection of %s %s has a %s URL", as.noun, o.Spec.Name, scheme), "name one to PostgreSQL, Greenplum, MySQL or MariaDB")
	default:
		return nil, sink.Stopped(fmt.Sprintf("sink %s is of kind %s, and its address is a %s URL", o.Spec.Name, o.Spec.Kind, scheme), "correct one of the two")
	}
	if err != nil {
		r.Close()
		return nil, sink.Failed(connection, "cannot connect to "+connection.Address(), "check the address, and the user and password of its connection", err)
	}
	r.server = r.dialect.(server)
	return r, nil
}

func (r *replica) Close() {
	if r.session != nil {
		_ = r.session.Close()
	}
	if r.db != nil {
		_ = r.db.Close()
	}
}

// explain says what was being done, with no secret, and makes a *sink.Stop of what would happen again.
func (r *replica) explain(doing string, err error) error {
	if _, stopped := errors.AsType[*sink.Stop](err); stopped || err == nil {
		return err
	}
	if r.classify(err) != passing {
		return sink.Stopped(doing+": "+r.words(err), fmt.Sprintf("mend that in the %s's database, where the user must be free to create, alter, read and write the %[1]s's tables", r.role.noun))
	}
	return sink.Failed(r.connection, doing, "", err)
}

func (r *replica) words(err error) string {
	return strings.Join(strings.Fields(r.connection.Scrub(err.Error())), " ")
}

// eachRow scans a query's rows into some places, and calls visit after each.
func eachRow(ctx context.Context, q querier, query string, args, into []any, visit func() error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err = rows.Scan(into...); err == nil {
			err = visit()
		}
		if err != nil {
			cancel() // or the rest would be read first
			return err
		}
	}
	return rows.Err()
}
