package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/records"
)

// Open signs in, and returns a table whose records are the query's rows. The
// query starts with the first of them, so that no server waits on the other side's reading.
func Open(ctx context.Context, r *connect.Resolver, q Query, in format.Input) (format.Table, error) {
	c, err := q.dial(ctx, r, false)
	if err != nil {
		return nil, err
	}
	cells := make([]int, len(in.Fields))
	for i := range cells {
		cells[i] = i
	}
	var sum digest.Digest
	const likelyRows = 4 << 20
	return records.NewTable(in, records.Source{
		Once: true, Cells: cells, Lines: likelyRows, InCSV: true, Close: c.Close,
		Read: func(out records.Output) error {
			return c.query(ctx, q, func(result *result) error { return result.list(in, out, &sum) })
		},
		Finish: func(stats *format.Stats) error {
			stats.Bytes, stats.Digest = sum.Size(), sum.Hex()
			return nil
		},
	})
}

// result is a query's rows, as they arrive.
type result struct {
	*sql.Rows
	client  *client
	names   []string
	types   []*sql.ColumnType
	values  []any
	targets []any
}

func (c *client) failed(err error) error {
	return c.explain("the query failed on "+fault.Quote(c.address.String()), "check query:, and that the database can still be reached", err)
}

// beginReading starts a transaction that is never committed, and that is read-only where there are such.
func (c *client) beginReading(ctx context.Context) (*sql.Tx, error) {
	const notSupported, badSyntax, unknown = 1235, 1064, 1105
	tx, err := c.BeginTx(ctx, &sql.TxOptions{ReadOnly: c.readOnly == ""})
	// TiDB refuses READ ONLY, and other servers that speak MySQL's protocol may not know it.
	if e, ok := errors.AsType[*mysqldriver.MySQLError](err); ok && (e.Number == notSupported || e.Number == badSyntax || e.Number == unknown) {
		return c.BeginTx(ctx, nil)
	}
	if err == nil && c.readOnly != "" {
		_, err = tx.ExecContext(ctx, c.readOnly)
	}
	return tx, err
}

func (c *client) query(ctx context.Context, q Query, read func(*result) error) error {
	text, values, err := c.bind(q)
	if err != nil {
		return c.explain("", "", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tx, err := c.beginReading(ctx)
	if err != nil {
		return c.failed(err)
	}
	// The end of ctx rolls back, and saves reading the rest of rows that are not wanted.
	r := &result{client: c}
	if r.Rows, err = tx.QueryContext(ctx, text, values...); err == nil {
		r.types, err = r.ColumnTypes()
	}
	if err == nil && c.dialect == sqlite && slices.ContainsFunc(r.types, func(t *sql.ColumnType) bool { return typeOf(t).Kind >= column.Date }) {
		if err = r.Close(); err == nil {
			r.Rows, err = tx.QueryContext(ctx, untyped(text, len(r.types)), values...)
		}
	}
	if err != nil {
		return c.failed(err)
	}
	r.values = make([]any, len(r.types))
	for i, t := range r.types {
		r.names, r.targets = append(r.names, t.Name()), append(r.targets, &r.values[i])
	}
	return read(r)
}

// untyped hides a query's declared types from SQLite's driver, which would
// otherwise read a time with no zone and one in UTC alike.
func untyped(query string, columns int) string {
	names := make([]string, columns)
	for i := range names {
		names[i] = "c" + strconv.Itoa(i)
	}
	return fmt.Sprintf("with tieout_rows(%s) as (%s) select +%s from tieout_rows", strings.Join(names, ", "), query, strings.Join(names, ", +"))
}

// each lists the rows, with cells for the wanted columns.
func (r *result) each(wanted []int, row func(number int64, cells []records.Cell) error) error {
	cells, kinds := make([]records.Cell, len(wanted)), make([]kind, len(wanted))
	for i, at := range wanted {
		kinds[i] = kindOf(r.types[at], r.client.dialect)
	}
	for number := int64(1); r.Next(); number++ {
		if err := r.Scan(r.targets...); err != nil {
			return r.client.failed(err)
		}
		for i, at := range wanted {
			cells[i] = kinds[i].cell(r.values[at])
		}
		if err := row(number, cells); err != nil {
			return err
		}
	}
	if err := r.Err(); err != nil {
		return r.client.failed(err)
	}
	return nil
}

func (r *result) list(in format.Input, out records.Output, sum *digest.Digest) error {
	wanted, err := heading.Require(r.client.address.Place, r.names, in.Fields)
	if err != nil {
		return inQueryTerms(err)
	}
	var waiting []byte
	hash := func() { _, _ = sum.Write(waiting); waiting = waiting[:0] } // never fails
	defer hash()
	return r.each(wanted, func(number int64, cells []records.Cell) error {
		for _, c := range cells {
			waiting = append(append(waiting, c.Text...), 0)
		}
		if len(waiting) > 256<<10 {
			hash()
		}
		return out.Row(number, cells, "")
	})
}

var queryTerms = strings.NewReplacer("the header has", "the query gives", "its headings", "its columns", "the heading", "the column", "in the file", "with as")

func inQueryTerms(err error) error {
	for _, e := range fault.In(err) {
		e.Problem, e.Mend = queryTerms.Replace(e.Problem), queryTerms.Replace(e.Mend)
	}
	return err
}

// Peek returns a sample of a query's rows.
func Peek(ctx context.Context, r *connect.Resolver, q Query) (sample format.Sample, err error) {
	c, err := q.dial(ctx, r, false)
	if err != nil {
		return sample, err
	}
	defer c.close()
	err = c.query(ctx, q, func(result *result) error {
		all := make([]int, len(result.names))
		for i, name := range result.names {
			all[i], sample.Columns = i, append(sample.Columns, format.SampleColumn{Name: name, Type: typeOf(result.types[i])})
		}
		return result.each(all, func(number int64, cells []records.Cell) error {
			if !sample.Add(number, records.Texts(cells)) {
				return format.ErrEnough
			}
			return nil
		})
	})
	if errors.Is(err, format.ErrEnough) {
		err = nil
	}
	return sample, err
}
