package database

import (
	"context"
	"database/sql"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/records"
)

// Bound is a side's query that its caller has parsed, and has given the database's own marks for values.
type Bound struct {
	Address
	Text   string
	Values []any
	// DB, if set, is asked in place of the address. The caller closes it.
	DB *sql.DB
	// Adapt may change a record's cells, which are in the order of the fields.
	Adapt func([]records.Cell) error
}

// OpenBound is Open for such a query.
func OpenBound(ctx context.Context, r *connect.Resolver, b Bound, in format.Input) (_ format.Table, err error) {
	c, release := &client{DB: b.DB, dialect: new(dialect), address: b.Address, connection: new(connect.Connection)}, func() error { return nil }
	if b.DB == nil {
		if c, err = b.dial(ctx, r, false); err != nil {
			return nil, err
		}
		release = c.Close
	}
	source, sum := records.Source{Once: true, Lines: 4 << 20, InCSV: true, Close: release}, new(digest.Digest)
	for i := range in.Fields {
		source.Cells = append(source.Cells, i)
	}
	source.Finish = func(stats *format.Stats) error {
		stats.Bytes, stats.Digest = sum.Size(), sum.Hex()
		return nil
	}
	source.Read = func(out records.Output) error {
		ctx, cancel := context.WithCancel(ctx) // its end rolls back
		defer cancel()
		rows, err := c.begin(ctx, b)
		if err != nil {
			return c.failed(err)
		}
		return rows.list(in, adapted{out, b.Adapt}, sum)
	}
	return records.NewTable(in, source)
}

func (c *client) begin(ctx context.Context, b Bound) (*result, error) {
	tx, err := c.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	r := &result{client: c}
	if r.Rows, err = tx.QueryContext(ctx, b.Text, b.Values...); err == nil {
		r.types, err = r.ColumnTypes()
	}
	r.values = make([]any, len(r.types))
	for i, t := range r.types {
		r.names, r.targets = append(r.names, t.Name()), append(r.targets, &r.values[i])
	}
	return r, err
}

type adapted struct {
	records.Output
	adapt func([]records.Cell) error
}

func (a adapted) Row(line int64, cells []records.Cell, text string) error {
	if err := a.adapt(cells); err != nil {
		return err
	}
	return a.Output.Row(line, cells, text)
}
