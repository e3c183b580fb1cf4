// Package shard says how the rows of a physical table become those of a logical one.
package shard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Shape is a physical table at one moment, as its logical table sees it.
type Shape struct {
	Physical *source.Table
	Schema   *change.Schema
	places   []int // of the schema's columns among the physical ones; nil if they are the same
}

// ShapeOf takes the columns and the key that a logical table asks for. The primary key is for a table that names none.
func ShapeOf(t *spec.Table, origin string, physical *source.Table, primary []string) (*Shape, error) {
	s := &Shape{Physical: physical}
	if _, err := Places(physical.Columns, t.Columns, origin, "columns", t.Name); err != nil {
		return nil, err
	}
	key := t.Key
	if key == nil {
		key = primary
	}
	if len(key) == 0 {
		return nil, source.Stopped(origin+" has no primary key", "add one, or name columns that are unique and never null in key: of table "+t.Name)
	}
	schema := change.Schema{Table: t.Name, Namespaced: t.Namespace != "", Merged: t.Merged()}
	for i, c := range physical.Columns {
		if (t.Columns == nil || among(t.Columns, c.Name) || among(key, c.Name)) && !among(t.Omit, c.Name) {
			schema.Columns, s.places = append(schema.Columns, c), append(s.places, i)
		}
	}
	if len(s.places) == len(physical.Columns) {
		s.places = nil
	}
	var err error
	if schema.Key, err = Places(schema.Columns, key, origin, "key", t.Name); err != nil {
		return nil, err
	}
	s.Schema = change.NewSchema(schema)
	return s, nil
}

func among(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// Find returns the place of a column that a user named, in whatever letter case, or -1.
func Find(columns []change.Column, name string) int {
	if at := change.Find(columns, name); at >= 0 {
		return at
	}
	return slices.IndexFunc(columns, func(c change.Column) bool { return strings.EqualFold(c.Name, name) })
}

// Places finds the columns that a setting of a logical table names.
func Places(columns []change.Column, names []string, origin, setting, table string) (places []int, err error) {
	for _, name := range names {
		at := Find(columns, name)
		if at < 0 {
			return nil, source.Stopped(fmt.Sprintf("%s has no captured column %s, which table %s needs for its %s", origin, fault.Quote(name), table, setting),
				"name one of "+fault.Shorten(strings.Join(Names(columns), ", "), 400))
		}
		places = append(places, at)
	}
	return places, nil
}

// Names returns those of some columns.
func Names(columns []change.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// Project returns the captured columns of a physical row, in the storage of buf if they are not all.
func (s *Shape) Project(buf *change.Row, row change.Row) change.Row {
	if s.places == nil || len(row) == 0 {
		return row
	}
	*buf = change.Pick((*buf)[:0], row, s.places)
	return *buf
}

// Key returns the key of a projected row, in the storage of buf.
func (s *Shape) Key(buf *change.Row, origin string, row change.Row) (change.Row, error) {
	*buf = change.Pick((*buf)[:0], row, s.Schema.Key)
	for i, rest := 0, *buf; len(rest) > 0; i++ {
		var cell change.Cell
		if cell, rest = rest.Next(); cell == nil {
			return nil, source.Stopped(fmt.Sprintf("a row of %s has a null in %s, which is in the key of table %s", origin, s.Schema.Columns[s.Schema.Key[i]].Name, s.Schema.Table),
				"choose a key whose columns are never null")
		}
	}
	return *buf, nil
}

// Order returns the columns by which a snapshot goes through the table: those that have an index, if any do.
func (s *Shape) Order() []string {
	if len(s.Physical.Key) > 0 {
		return s.Physical.Key
	}
	return Names(s.Schema.KeyColumns())
}

// Cursor returns where a snapshot goes on after a physical row.
func (s *Shape) Cursor(row change.Row) change.Row {
	var places []int
	for _, name := range s.Order() {
		places = append(places, change.Find(s.Physical.Columns, name))
	}
	return change.Pick(nil, row, places)
}
