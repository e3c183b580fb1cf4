package database

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/records"
)

// keysAtOnce is below Oracle's limit on a list, and SQLite's on the depth of an expression.
const keysAtOnce = 500

// CheckSelect says what is wrong with the query of a Finder, if anything. One that suits any dialect is let through.
func CheckSelect(text string) (problem, mend string) {
	for _, isMySQL := range []bool{true, false} {
		o := scan(text, isMySQL)
		o.isOrdered = true
		if problem, mend = o.fault(); problem == "" && len(o.params) > 0 {
			problem, mend = "this query cannot have parameters", "leave the keys out: they are added to it"
		}
		if problem == "" {
			break
		}
	}
	return problem, mend
}

// Finder finds the rows of a query by their keys. It connects when it must, and serves one goroutine.
type Finder struct {
	resolver *connect.Resolver
	query    Query
	client   *client
	names    []string // of the query's columns, as the database spells them
}

// NewFinder reaches no server.
func NewFinder(r *connect.Resolver, q Query) *Finder { return &Finder{resolver: r, query: q} }

// Close drops the connection.
func (f *Finder) Close() {
	if f.client != nil {
		f.client.close()
		f.client, f.names = nil, nil
	}
}

// Search asks for some columns of the rows in which others have one of some lists of values.
type Search struct {
	Columns, By []string
	Keys        [][]any
}

// Find visits each row once. A null is nil, and cells last for the call. It returns, by their places, the
// database's words about the keys that are no values of its types.
func (f *Finder) Find(ctx context.Context, s Search, visit func(cells [][]byte)) (refused map[int]string, err error) {
	if f.client == nil && len(s.Keys) > 0 {
		if f.client, err = f.query.dial(ctx, f.resolver, false); err != nil {
			return nil, err
		}
		err = f.run(ctx, "*", "1 = 0", nil, func(r *result) error { f.names = r.names; return nil })
	}
	refused = map[int]string{}
	for from := 0; from < len(s.Keys) && err == nil; from += keysAtOnce {
		err = f.search(ctx, s, from, min(from+keysAtOnce, len(s.Keys)), visit, refused)
	}
	if err != nil {
		err = f.client.failed(err)
		f.Close()
	}
	return refused, err
}

func (f *Finder) quoted(names []string) (quoted []string, err error) {
	mark := `"`
	if f.client.isMySQL {
		mark = "`"
	}
	for _, name := range names {
		at := slices.Index(f.names, name)
		if at < 0 {
			at = slices.IndexFunc(f.names, func(has string) bool { return strings.EqualFold(has, name) })
		}
		if at < 0 {
			return nil, &fault.Error{Problem: "it gives no column " + fault.Quote(name), Mend: "select that too; it gives " + fault.Shorten(strings.Join(f.names, ", "), 400)}
		}
		quoted = append(quoted, mark+strings.ReplaceAll(f.names[at], mark, mark+mark)+mark)
	}
	return quoted, nil
}

func (f *Finder) search(ctx context.Context, s Search, from, to int, visit func([][]byte), refused map[int]string) error {
	columns, err := f.quoted(s.Columns)
	if err != nil {
		return err
	}
	by, err := f.quoted(s.By)
	if err != nil {
		return err
	}
	var values []any
	var tuples []string
	for _, key := range s.Keys[from:to] {
		var markers []string
		for _, value := range key {
			values = append(values, value)
			markers = append(markers, f.client.marker(len(values)))
		}
		tuples = append(tuples, "("+strings.Join(markers, ", ")+")")
	}
	started := false
	where := fmt.Sprintf("(%s) in (%s)", strings.Join(by, ", "), strings.Join(tuples, ", "))
	if f.client.dialect == postgres { // so that the server, and not the driver, judges each value
		for i, value := range values {
			if _, isWhole := value.(int64); isWhole {
				values[i] = fmt.Sprint(value)
			}
		}
	}
	err = f.run(ctx, strings.Join(columns, ", "), where, values, func(r *result) error {
		places, row := make([]int, len(columns)), make([][]byte, len(columns))
		for i := range places {
			places[i] = i
		}
		return r.each(places, func(_ int64, cells []records.Cell) error {
			for i, c := range cells {
				if row[i] = nil; r.values[i] != nil {
					row[i] = append([]byte{}, c.Text...)
				}
			}
			started = true
			visit(row)
			return nil
		})
	})
	// PostgreSQL refuses a whole statement for one parameter that is not of its type, such as text that is no UUID.
	e, isServers := errors.AsType[*pgconn.PgError](err)
	switch half := (from + to) / 2; {
	case !isServers || started || !strings.HasPrefix(e.Code, "22") || !strings.Contains(e.Where, "$"):
		return err
	case to-from == 1:
		refused[from] = e.Message
		return nil
	default:
		if err := f.search(ctx, s, from, half, visit, refused); err != nil {
			return err
		}
		return f.search(ctx, s, half, to, visit, refused)
	}
}

func (f *Finder) run(ctx context.Context, columns, where string, values []any, read func(*result) error) error {
	tx, err := f.client.beginReading(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it has written nothing
	text := f.query.Text[:scan(f.query.Text, f.client.isMySQL).end]
	r := &result{client: f.client}
	if r.Rows, err = tx.QueryContext(ctx, fmt.Sprintf("select %s from (%s) tieout_rows where %s", columns, text, where), values...); err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // each reports a failure to read
	if r.types, err = r.ColumnTypes(); err != nil {
		return err
	}
	r.values = make([]any, len(r.types))
	for i, t := range r.types {
		r.names, r.targets = append(r.names, t.Name()), append(r.targets, &r.values[i])
	}
	return read(r)
}
