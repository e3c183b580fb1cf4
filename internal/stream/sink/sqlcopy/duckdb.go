package sqlcopy

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// duckdb serves only a Loader. Its tables have no index, which would have to fit in memory.
type duckdb struct{}

// widestDuckDecimal is DuckDB's limit. A decimal that states none gets looseDuckScale of those digits as places.
const widestDuckDecimal, looseDuckScale = 38, 18

var duckIntegers = []struct {
	name string
	bits int
}{{"TINYINT", 8}, {"SMALLINT", 16}, {"INTEGER", 32}, {"BIGINT", 64}}

var duckTypes = map[change.Kind]string{
	change.Boolean: "BOOLEAN", change.Integer: "HUGEINT", change.Float: "DOUBLE", change.Text: "VARCHAR", change.Bytes: "BLOB", change.JSON: "JSON",
	change.Date: "DATE", change.Time: "TIME", change.Timestamp: "TIMESTAMP", change.Instant: "TIMESTAMP WITH TIME ZONE",
}

func (duckdb) quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (duckdb) bind(statement string) string { return statement }

func (duckdb) seize(ctx context.Context, conn *sql.Conn, lock string) error {
	return duck.Seize(ctx, conn, lock)
}

func (duckdb) typeOf(c change.Column, _ int) string {
	for _, integer := range duckIntegers {
		if c.Kind == change.Integer && c.Size > 0 && c.Size <= integer.bits && c.Unsigned {
			return "U" + integer.name
		} else if c.Kind == change.Integer && c.Size > 0 && c.Size <= integer.bits {
			return integer.name
		}
	}
	if c.Kind == change.Decimal {
		switch c = asDecimal(c); {
		case c.Size == 0:
			return fmt.Sprintf("DECIMAL(%d,%d)", widestDuckDecimal, looseDuckScale)
		case c.Size <= widestDuckDecimal:
			return fmt.Sprintf("DECIMAL(%d,%d)", c.Size, c.Scale)
		case c.Scale == 0:
			return duckTypes[change.Integer]
		}
		return duckTypes[change.Text]
	}
	if c.Kind == change.Float && c.Size == 32 {
		return "FLOAT"
	}
	return duckTypes[c.Kind]
}

func (d duckdb) create(t *table, definitions, _ string) string {
	space := ""
	if t.space != "" {
		space = "create schema if not exists " + d.quote(t.space) + "; "
	}
	return "begin; " + space + "create table " + t.quoted + " (" + definitions + "); comment on table " + t.quoted + " is '" + t.role.comment + "'; commit"
}

func (duckdb) alter(t *table, clauses []string) string {
	return "alter table " + t.quoted + " " + strings.Join(clauses, "; alter table "+t.quoted+" ")
}

func (d duckdb) retype(c *column, to string) string {
	// The type for a decimal of no limit may be narrower than the column.
	if to == d.typeOf(change.Column{Kind: change.Decimal}, 0) && (c.Scale > looseDuckScale || asDecimal(c.Column).Size-c.Scale > widestDuckDecimal-looseDuckScale) {
		return ""
	}
	return "alter column " + d.quote(c.Name) + " type " + to
}

func (duckdb) describe(ctx context.Context, q querier, t *table) error {
	const query = `select column_name, data_type, coalesce(numeric_precision, 0), coalesce(numeric_scale, 0), not is_nullable, column_default is not null, coalesce(t.comment, '')
		from duckdb_columns() join duckdb_tables() t using (database_oid, table_oid)
		where t.database_name = current_database() and lower(t.schema_name) = lower(coalesce(nullif(?, ''), 'main')) and lower(t.table_name) = lower(?) order by column_index`
	var c column
	var comment string
	t.unindexed = true
	return eachRow(ctx, q, query, []any{t.space, t.bare}, []any{&c.Name, &c.declared, &c.Size, &c.Scale, &c.required, &c.filled, &comment}, func() error {
		t.columns, t.own = append(t.columns, duckColumn(c)), comment == t.role.comment
		return nil
	})
}

func duckColumn(c column) *column {
	const microseconds = 6
	holds := change.Column{Name: c.Name, Kind: change.Text, Type: c.declared}
	for kind, name := range duckTypes {
		if c.declared == name {
			holds.Kind, holds.Type = kind, ""
		}
	}
	for _, integer := range duckIntegers {
		if c.declared == integer.name || c.declared == "U"+integer.name {
			holds = change.Column{Name: c.Name, Kind: change.Integer, Size: integer.bits, Unsigned: c.declared != integer.name}
		}
	}
	c.base, c.places = c.declared, anyPlaces
	switch places, scaled := map[string]int{"TIMESTAMP_S": 0, "TIMESTAMP_MS": 3, "TIMESTAMP_NS": 9}[c.declared]; {
	case scaled:
		holds.Kind, c.places = change.Timestamp, places
	case strings.HasPrefix(c.declared, "DECIMAL(") && strings.HasSuffix(c.declared, ")"):
		holds.Kind, holds.Size, holds.Scale, c.places = change.Decimal, c.Size, c.Scale, c.Scale
	case holds.Kind == change.Integer, c.declared == "UHUGEINT", c.declared == "BIGNUM":
		holds.Kind, c.places = change.Integer, 0
	case c.declared == "FLOAT":
		holds.Kind, holds.Size = change.Float, 32
	case holds.Kind == change.Float:
		holds.Size = 64
	case holds.Kind == change.Time, holds.Kind == change.Timestamp, holds.Kind == change.Instant, c.declared == "INTERVAL":
		c.places = microseconds
	}
	c.Column = holds
	return &c
}

func (duckdb) unfit(f *field, value []byte) string {
	switch f.Kind {
	case change.Date, change.Timestamp, change.Instant:
		if bytes.HasSuffix(value, []byte("BC")) {
			return "DuckDB would not read its era"
		}
	case change.Text, change.JSON:
		if !utf8.Valid(value) {
			return "it is not UTF-8"
		}
	}
	return ""
}

// appended returns some fields of rows as text, and the query that gives them their types.
func (duckdb) appended(p *plan, fields []*field, rows sink.Step, whole bool) (*duck.Rows, string, error) {
	packed := &duck.Rows{}
	for _, row := range rows {
		p.load(row, whole)
		for _, f := range fields {
			value, err := p.value(row, f)
			if err != nil {
				return nil, "", err
			}
			packed.Add(value)
		}
	}
	return packed, "select " + list(fields, func(i int, f *field) string {
		packed.Binary = append(packed.Binary, f.Kind == change.Bytes)
		return fmt.Sprintf("cast(col%d as %s) as v%[1]d", i+1, f.declared)
	}) + " from appended_data", nil
}

func (d duckdb) erase(ctx context.Context, q querier, p *plan, rows sink.Step) error {
	packed, given, err := d.appended(p, p.identity, rows, false)
	if err != nil {
		return err
	}
	var equal []string
	for i, f := range p.identity {
		equal = append(equal, fmt.Sprintf("kept.%s = given.v%d", f.quoted, i+1))
	}
	_, err = q.ExecContext(ctx, "delete from "+p.quoted+" as kept where exists (select 1 from ("+given+") as given where "+strings.Join(equal, " and ")+")", packed)
	return err
}

func (d duckdb) bulk(ctx context.Context, _ *sql.Conn, q querier, p *plan, rows sink.Step) error {
	packed, given, err := d.appended(p, p.written, rows, true)
	if err == nil {
		_, err = q.ExecContext(ctx, "insert into "+p.quoted+" ("+list(p.written, quoted)+") "+given, packed)
	}
	return err
}

func (duckdb) classify(err error) trouble {
	if refusal, ok := errors.AsType[*duck.Error](err); ok {
		switch refusal.Class {
		case "Appender", "Conversion", "Constraint", "Out of Range", "Invalid Input":
			return ofData
		case "Binder", "Parser", "Dependency", "Not implemented":
			return ofSetup
		}
	}
	return passing
}

func (d duckdb) blame(ctx context.Context, q querier, p *plan, row *change.Change, _ error) string {
	fields, whole := p.written, row.Op != change.Delete
	if !whole {
		fields = p.identity
	}
	p.load(row, whole)
	for _, f := range fields {
		if value, _ := p.value(row, f); value != nil && f.Kind != change.Bytes {
			if _, err := q.ExecContext(ctx, "select cast(?::varchar as "+f.declared+")", string(value)); err != nil && d.classify(err) == ofData {
				return f.from.Name
			}
		}
	}
	return ""
}
