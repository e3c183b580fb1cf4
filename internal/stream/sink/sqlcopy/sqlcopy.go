// Package sqlcopy keeps copies of tables in PostgreSQL, MySQL or MariaDB.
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
	// ownComment marks a table that the sink made, and whose types it may so widen.
	ownComment = "Copied by Tieout"
)

// dialect is what differs between databases.
type dialect interface {
	quote(name string) string
	// bind gives the database's own markers for each ? of a statement.
	bind(statement string) string
	// seize ends the session that holds a lock, and holds it until this one ends.
	seize(ctx context.Context, conn *sql.Conn, lock string) error
	// describe fills in a table from the catalogue, and leaves it without columns if it is not there.
	describe(ctx context.Context, q querier, t *table) error
	// lacks says what keeps the user from making or writing a table, and the statements that mend it.
	lacks(ctx context.Context, db *sql.DB, t *table) (source.Finding, error)
	// typeOf returns the type that holds a column's values. One of the key may take keyBytes, which is 0 for any other.
	typeOf(c change.Column, keyBytes int) string
	create(t *table, definitions string) string
	// retype returns the clause of ALTER TABLE that changes a column's type, or "" if that could lose something.
	retype(c *column, to string) string

	// unfit says why the database would spoil a value, beyond what field.spell knows.
	unfit(f *field, value []byte) string
	store(ctx context.Context, q querier, p *plan, rows sink.Step) error
	// match returns the condition that picks rows by their identities, of which it takes up to matchedAtOnce.
	match(p *plan, rows sink.Step) (condition string, args []any, err error)
	matchedAtOnce() int
	// reading returns the expression that gives a column's values in full.
	reading(c *column) string

	classify(err error) trouble
	// blame returns the column at which a row was refused, or "".
	blame(ctx context.Context, q querier, p *plan, row *change.Change, refusal error) string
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
	connection, err := o.Spec.Resolve(o.Resolver)
	if err != nil {
		return nil, err
	}
	r := &replica{Options: o, connection: connection}
	switch scheme := connection.URL.Scheme; {
	case o.Spec.Kind == "postgres" && (scheme == "postgres" || scheme == "postgresql"):
		r.db, r.dialect, err = openPostgres(ctx, o.Resolver, connection)
	case o.Spec.Kind == "mysql" && (scheme == "mysql" || scheme == "mariadb"):
		r.db, r.dialect, err = openMySQL(ctx, o.Resolver, connection)
	default:
		return nil, sink.Stopped(fmt.Sprintf("sink %s is of kind %s, and its address is a %s URL", o.Spec.Name, o.Spec.Kind, scheme), "correct one of the two")
	}
	if err != nil {
		r.Close()
		return nil, sink.Failed(connection, "cannot connect to "+connection.Address(), "check the address, and the user and password of its connection", err)
	}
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
		return sink.Stopped(doing+": "+r.words(err), "mend that in the sink's database, where the user must be free to create, alter, read and write the sink's tables")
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
