package sqlcopy

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
)

const (
	ofMySQLTable = " where table_schema = coalesce(nullif(?, ''), database()) and table_name = ?"

	mysqlTable = `select table_comment, coalesce((select transactions = 'YES' from information_schema.engines e where e.engine = t.engine), false)
		from information_schema.tables t` + ofMySQLTable

	// MariaDB spells a default of null as a word.
	mysqlColumns = `select column_name, column_type, data_type, coalesce(numeric_precision, 0), coalesce(numeric_scale, datetime_precision, -1),
		coalesce(character_maximum_length, 0), coalesce(character_octet_length, 0), coalesce(collation_name, ''), coalesce(character_set_name, ''), is_nullable = 'NO',
		coalesce(column_default, 'NULL') <> 'NULL' or extra like '%auto_increment%', coalesce(generation_expression, '') <> ''
		from information_schema.columns` + ofMySQLTable + " order by ordinal_position"

	mysqlIndexes = `select seq_in_index, coalesce(column_name, ''), sub_part is not null or column_name is null
		from information_schema.statistics` + ofMySQLTable + " and non_unique = 0 order by index_name, seq_in_index"
)

var mysqlKinds = map[string]change.Kind{
	"bit": change.Integer, "year": change.Integer, "decimal": change.Decimal, "float": change.Float, "double": change.Float, "json": change.JSON,
	"date": change.Date, "time": change.Time, "datetime": change.Timestamp, "timestamp": change.Instant,
	"uuid": change.Text, "inet4": change.Text, "inet6": change.Text,
}

func (mysql) describe(ctx context.Context, q querier, t *table) error {
	var comment string
	var transactional bool
	args := []any{t.space, t.bare}
	if err := q.QueryRowContext(ctx, mysqlTable, args...).Scan(&comment, &transactional); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	if t.own = comment == t.role.comment; !transactional {
		t.flaw, t.flawMend = "it has no transactions, so its rows cannot be committed with the position", "run: ALTER TABLE "+t.quoted+" ENGINE = InnoDB"
	}

	var c column
	var collation, charset string
	into := []any{&c.Name, &c.declared, &c.base, &c.Size, &c.places, &c.characters, &c.bytes, &collation, &charset, &c.required, &c.filled, &c.generated}
	err := eachRow(ctx, q, mysqlColumns, args, into, func() error {
		t.columns = append(t.columns, mysqlColumn(c, collation, charset))
		return nil
	})
	if err != nil {
		return err
	}
	var nth int
	var name string
	var inexact bool
	return eachRow(ctx, q, mysqlIndexes, args, []any{&nth, &name, &inexact}, func() error {
		if nth == 1 {
			t.indexes = append(t.indexes, uniqueIndex{})
		}
		index := &t.indexes[len(t.indexes)-1]
		index.columns, index.inexact = append(index.columns, name), index.inexact || inexact
		return nil
	})
}

func mysqlColumn(c column, collation, charset string) *column {
	c.Kind, c.Unsigned = mysqlKinds[c.base], strings.Contains(c.declared, " unsigned")
	for _, integer := range mysqlIntegers {
		if c.base == integer.name {
			c.Kind, c.Size = change.Integer, integer.bits
		}
	}
	if c.places < 0 {
		c.places = anyPlaces
	}
	switch c.padded = c.base == "char" || c.base == "binary"; {
	case c.Kind == change.Integer:
		c.places = 0
	case c.Kind == change.Decimal:
		c.Scale = c.places
	case c.base == "float":
		c.Size = 32
	case c.base == "double":
		c.Size = 64
	case c.Kind == "" && collation == "":
		c.Kind, c.characters = change.Bytes, 0
	case c.Kind == "":
		c.Kind, c.loose = change.Text, !strings.HasSuffix(collation, "_0900_bin") && !strings.HasSuffix(collation, "_nopad_bin")
		if !strings.HasPrefix(charset, "utf8") { // its bytes are not those that are sent
			c.bytes = 0
		}
	}
	return &c
}
