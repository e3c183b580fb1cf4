package sqlcopy

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/tieout/tieout/internal/stream/change"
)

const (
	postgresTable = `select coalesce(obj_description(oid, 'pg_class'), ''),
		coalesce((select min(conname::text) from pg_constraint where contype = 'f' and c.oid in (conrelid, confrelid)), '')
		from pg_class c where oid = to_regclass($1)`

	// A domain is followed down to the type that it is of.
	postgresColumns = `with recursive typed (number, type, modifier) as (
			select attnum, atttypid, atttypmod from pg_attribute where attrelid = to_regclass($1) and attnum > 0 and not attisdropped
			union all select number, typbasetype, typtypmod from typed join pg_type on oid = type where typtype = 'd')
		select attname, format_type(atttypid, atttypmod), format_type(type, -1), modifier, attnotnull,
			atthasdef or attidentity <> '', attgenerated <> '', t.typname = 'citext' or not coalesce(collisdeterministic, true)
		from typed join pg_type t on t.oid = type and typtype <> 'd'
		join pg_attribute on attrelid = to_regclass($1) and attnum = number
		left join pg_collation l on l.oid = attcollation order by number`

	postgresIndexes = `select to_json(array(select attname from pg_attribute where attrelid = indrelid and attnum = any ((indkey::int2[])[0:indnkeyatts - 1])))::text,
		indexprs is not null or indpred is not null or not indimmediate or not indisvalid
		from pg_index where indrelid = to_regclass($1) and indisunique`

	// An early server has no generated columns, loose collations or included columns. Only one domain is followed there.
	earlyColumns = `select attname, format_type(atttypid, atttypmod), format_type(case typtype when 'd' then typbasetype else atttypid end, -1),
			case typtype when 'd' then typtypmod else atttypmod end, attnotnull, atthasdef, false, typname = 'citext'
		from pg_attribute join pg_type t on t.oid = atttypid where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum`

	earlyIndexes = `select to_json(array(select attname::text from pg_attribute where attrelid = indrelid and attnum = any (indkey)))::text,
		indexprs is not null or indpred is not null or not indimmediate or not indisvalid
		from pg_index where indrelid = to_regclass($1) and indisunique`
)

var postgresColumnsByType = map[string]change.Column{
	"boolean": {Kind: change.Boolean}, "numeric": {Kind: change.Decimal}, "bytea": {Kind: change.Bytes}, "date": {Kind: change.Date},
	"smallint": {Kind: change.Integer, Size: 16}, "integer": {Kind: change.Integer, Size: 32}, "bigint": {Kind: change.Integer, Size: 64},
	"real": {Kind: change.Float, Size: 32}, "double precision": {Kind: change.Float, Size: 64},
	"time without time zone": {Kind: change.Time}, "timestamp without time zone": {Kind: change.Timestamp}, "timestamp with time zone": {Kind: change.Instant},
	"json": {Kind: change.JSON}, "jsonb": {Kind: change.JSON, Type: "jsonb"}, "text": {Kind: change.Text},
}

func (d postgres) describe(ctx context.Context, q querier, t *table) error {
	const longestName = 63
	var comment, foreignKey string
	if t.longestName = longestName; len(t.bare) > longestName {
		return t.stop("its name is longer than PostgreSQL keeps", "choose a shorter one with into")
	}
	if err := q.QueryRowContext(ctx, postgresTable, t.quoted).Scan(&comment, &foreignKey); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	if t.own = comment == t.role.comment; foreignKey != "" {
		t.flaw, t.flawMend = "rows arrive in order only for each key, so the foreign key "+foreignKey+" would refuse or delete some", "drop it for as long as the copy is kept up"
	}

	columns, indexes := postgresColumns, postgresIndexes
	if d.early {
		columns, indexes = earlyColumns, earlyIndexes
	}
	var c column
	var modifier int
	err := eachRow(ctx, q, columns, []any{t.quoted}, []any{&c.Name, &c.declared, &c.base, &modifier, &c.required, &c.filled, &c.generated, &c.loose}, func() error {
		t.columns = append(t.columns, postgresColumn(c, modifier))
		return nil
	})
	if err != nil {
		return err
	}
	var names []byte
	var inexact bool
	return eachRow(ctx, q, indexes, []any{t.quoted}, []any{&names, &inexact}, func() error {
		t.indexes = append(t.indexes, uniqueIndex{inexact: inexact})
		return json.Unmarshal(names, &t.indexes[len(t.indexes)-1].columns)
	})
}

func postgresColumn(c column, modifier int) *column {
	const header, microseconds = 4, 6
	holds, known := postgresColumnsByType[c.base]
	if !known {
		holds = change.Column{Kind: change.Text, Type: c.base}
	}
	holds.Name = c.Name
	c.Column, c.places, c.padded = holds, anyPlaces, c.base == "bpchar"
	switch {
	case c.Kind == change.Integer:
		c.places = 0
	case c.Kind == change.Decimal && modifier >= header:
		// The scale is a signed number in the lowest 11 bits.
		c.Size, c.Scale = (modifier-header)>>16, ((modifier-header)&0x7ff^1024)-1024
		c.places = c.Scale
	case c.Kind == change.Time, c.Kind == change.Timestamp, c.Kind == change.Instant, c.base == "interval":
		if c.places = microseconds; modifier >= 0 {
			c.places = min(modifier&0xffff, microseconds)
		}
	case c.base == "bpchar", c.base == "character varying":
		c.characters = max(modifier-header, 0)
	}
	return &c
}
