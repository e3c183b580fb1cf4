package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

const mostRows = 1 << 30 // in a chunk

// keyset writes the queries that page through a table in the server's order of some columns.
type keyset struct {
	*shape
	from   string
	places []int
}

func newKeyset(r source.Range, s *shape, partitioned bool) (*keyset, error) {
	k := &keyset{shape: s, from: " FROM ONLY " + quoteTable(r.Name) + " t"} // a table that inherits is one of its own
	if partitioned {
		k.from = " FROM " + quoteTable(r.Name) + " t"
	}
	for _, name := range r.Key {
		k.places = append(k.places, change.Find(s.columns, name))
	}
	if len(r.Key) == 0 || slices.Contains(k.places, -1) {
		return nil, source.Stopped(fmt.Sprintf("the table %s cannot be read by the key (%s)", r.Name, strings.Join(r.Key, ", ")), "give it a primary key, or name columns that it has with key:")
	}
	for _, key := range append([]change.Row{r.After}, r.Keys...) {
		if len(key) > 0 && key.Count() != len(r.Key) {
			return nil, fmt.Errorf("a key of %s has %d values for %d columns", r.Name, key.Count(), len(r.Key))
		}
	}
	return k, nil
}

func (k *keyset) each(separator string, text func(i int) string) string {
	parts := make([]string, len(k.places))
	for i := range parts {
		parts[i] = text(i)
	}
	return strings.Join(parts, separator)
}

func (k *keyset) typeOf(i int) *dataType { return k.types[k.places[i]] }

func (k *keyset) name(i int) string { return "t." + quote(k.columns[k.places[i]].Name) }

// bare is a key column without its domain, which may lack operators. The cast costs no index.
func (k *keyset) bare(i int) string {
	if k.typeOf(i).kind.Type == "enum" {
		return k.name(i) + "::" + k.typeOf(i).sql
	}
	return k.name(i)
}

// compare uses an extension's own operator. The built-in one that a cast would find may order values otherwise than ORDER BY does.
func (k *keyset) compare(i int, operator, text string) string {
	if space := k.typeOf(i).operators; space != "" {
		operator = "OPERATOR(" + quote(space) + "." + operator + ")"
	}
	return k.bare(i) + " " + operator + " " + k.typeOf(i).cast(text)
}

func parameter(i int) string { return "$" + strconv.Itoa(i+1) }

func (k *keyset) beyond() string {
	if !slices.ContainsFunc(k.places, func(at int) bool { return k.types[at].operators != "" }) {
		return "(" + k.each(", ", k.bare) + ") > (" + k.each(", ", func(i int) string { return k.typeOf(i).cast(parameter(i)) }) + ")"
	}
	// Rows cannot be compared by operators from several schemas.
	last := len(k.places) - 1
	condition := k.compare(last, ">", parameter(last))
	for i := last - 1; i >= 0; i-- {
		condition = k.compare(i, ">=", parameter(i)) + " AND (" + k.compare(i, ">", parameter(i)) + " OR " + condition + ")"
	}
	return condition
}

// query returns the statement for a range, and its arguments.
func (k *keyset) query(r source.Range) (sql string, args []any) {
	names := make([]string, len(k.columns))
	for i, c := range k.columns {
		names[i] = "t." + quote(c.Name)
	}
	sql = "SELECT " + strings.Join(names, ", ") + k.from
	switch {
	case len(r.Keys) > 0:
		sql += " WHERE EXISTS (SELECT FROM unnest(" + k.each(", ", func(i int) string { return parameter(i) + "::text[]" }) +
			") k(" + k.each(", ", func(i int) string { return "k" + strconv.Itoa(i) }) +
			") WHERE " + k.each(" AND ", func(i int) string { return k.compare(i, "=", "k.k"+strconv.Itoa(i)) }) + ")"
		args = k.arrays(r.Keys)
	case len(r.After) > 0:
		sql += " WHERE " + k.beyond()
		for i, cell := range r.After.Cells(nil) {
			args = append(args, k.typeOf(i).input(cell))
		}
	}
	sql += " ORDER BY " + k.each(", ", k.name)
	if len(r.Keys) == 0 && r.Rows > 0 {
		sql += " LIMIT " + strconv.Itoa(min(r.Rows, mostRows)+1) // one more tells whether any follow
	}
	return sql, args
}

// arrays returns the values of each column. A key with a null in it finds no row.
func (k *keyset) arrays(keys []change.Row) (args []any) {
	values := make([][]string, len(k.places))
	var cells []change.Cell
	for _, key := range keys {
		if cells = key.Cells(cells); slices.ContainsFunc(cells, isNull) {
			continue
		}
		for i, cell := range cells {
			values[i] = append(values[i], k.typeOf(i).input(cell))
		}
	}
	for _, v := range values {
		args = append(args, v)
	}
	return args
}

// refuseNulls looks, before the first chunk, for keys that no comparison would find. Rows that get one later are in the log.
func (k *keyset) refuseNulls(ctx context.Context, q querier, r source.Range) (err error) {
	found := slices.ContainsFunc(r.After.Cells(nil), isNull)
	if len(r.After) == 0 && len(r.Keys) == 0 && slices.ContainsFunc(k.places, func(at int) bool { return k.nullable[at] }) {
		sql := "SELECT EXISTS (SELECT" + k.from + " WHERE " + k.each(" OR ", func(i int) string { return k.name(i) + " IS NULL" }) + ")"
		err = q.QueryRow(ctx, sql, pgx.QueryExecModeExec).Scan(&found)
	}
	if found {
		return source.Stopped(fmt.Sprintf("a row of %s has a null in its key (%s)", r.Name, strings.Join(r.Key, ", ")), "fill it in, or name other columns with key:")
	}
	return err
}

func isNull(c change.Cell) bool { return c == nil }
