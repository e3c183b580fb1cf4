package books

import (
	"slices"
	"strconv"
	"strings"
)

// Put inserts rows, many to a statement. Into is a table with its columns, and the values are those of one row
// after another. The tail may say what to do on a conflict; no two of the rows may then have one key.
func (tx *Tx) Put(into, tail string, values []any) error {
	width := strings.Count(into, ",") + 1
	statements := map[int]string{}
	for some := range slices.Chunk(values, addedAtOnce*width) {
		if statements[len(some)] == "" {
			statements[len(some)] = tx.putting(into, width, len(some)) + " " + tail
		}
		if _, err := tx.Exec(statements[len(some)], some...); err != nil {
			return err
		}
	}
	return nil
}

// putting spells its verb and its marks as insertOf does, and for the same reasons.
func (tx *Tx) putting(into string, width, values int) string {
	verb, marks := "INSERT OR FAIL", slices.Repeat([]string{"?"}, values)
	if tx.books.postgres {
		verb = "INSERT"
		for i := range marks {
			marks[i] = "$" + strconv.Itoa(i+1)
		}
	}
	var rows []string
	for row := range slices.Chunk(marks, width) {
		rows = append(rows, strings.Join(row, ", "))
	}
	return verb + " INTO " + into + " VALUES (" + strings.Join(rows, "), (") + ")"
}

// Replacing is a tail for Put, by which rows that are there already take the new values of some columns.
func Replacing(key, columns string) string {
	var set []string
	for name := range strings.SplitSeq(columns, ",") {
		set = append(set, name+" = excluded."+strings.TrimSpace(name))
	}
	return "ON CONFLICT (" + key + ") DO UPDATE SET " + strings.Join(set, ",")
}

// EachIn runs a query that ends in IN for any number of the books' own IDs, which it spells out: SQLite is slow to bind many values.
func (tx *Tx) EachIn(query string, ids []string, visit func(Scan) error) error {
	for some := range slices.Chunk(ids, 1000) {
		list := strings.ReplaceAll(strings.ReplaceAll(strings.Join(some, "\x00"), "'", "''"), "\x00", "', '")
		if err := tx.Each(query+" ('"+list+"')", nil, visit); err != nil {
			return err
		}
	}
	return nil
}
