package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/change"
)

// shape is the columns of a table that the log has. It never changes once it is made.
type shape struct {
	revision
	layout
	nullable []bool
	key      []string
	numbers  map[string]int16 // of the columns in the catalogue, where none is used again
	virtual  []string         // generated columns that are not stored
	deferred bool             // the primary key is DEFERRABLE
}

// revision tells the states of a table's definition apart.
type revision struct {
	// File differs after the table has been truncated or rewritten.
	File uint32 `json:"file,omitempty"`
	// Stamp differs after any statement that touches the columns or the primary key.
	Stamp int64 `json:"stamp,omitempty"`
}

// layout is some columns, and how to respell their values.
type layout struct {
	columns []change.Column
	types   []*dataType
}

func (l *layout) add(name string, t *dataType, modifier int32) {
	l.columns, l.types = append(l.columns, t.column(name, modifier)), append(l.types, t)
}

// readShapes returns the shapes of those tables that are still there. It reads only the ones that have changed.
func (d *database) readShapes(ctx context.Context, q querier, oids []uint32) (map[uint32]*shape, error) {
	shapes := make(map[uint32]*shape, len(oids))
	var oid uint32
	var now revision
	var changed []uint32
	rows, _ := q.Query(ctx, `SELECT c.oid, c.relfilenode, hashtextextended(concat_ws(' ',
			(SELECT count(*) || ' ' || sum(a.xmin::text::int8) FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0),
			(SELECT i.indexrelid FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary)), 0)
		FROM pg_class c WHERE c.oid = ANY($1)`, oids)
	_, err := pgx.ForEachRow(rows, []any{&oid, &now.File, &now.Stamp}, func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if shapes[oid] = d.shapes[oid]; shapes[oid] == nil || shapes[oid].revision != now {
			shapes[oid], changed = &shape{revision: now, numbers: map[string]int16{}}, append(changed, oid)
		}
		return nil
	})
	if err != nil || len(changed) == 0 {
		return shapes, err
	}
	if err := d.fillShapes(ctx, q, changed, shapes); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, oid := range changed {
		d.shapes[oid] = shapes[oid]
	}
	return shapes, nil
}

func (d *database) fillShapes(ctx context.Context, q querier, oids []uint32, shapes map[uint32]*shape) error {
	type attribute struct {
		Table, Type uint32
		Modifier    int32
		Number      int16
		Name        string
		Generated   string
		Nullable    bool
		InKey       int // its place in the primary key, from 1, or 0
		Deferred    bool
	}
	rows, _ := q.Query(ctx, `SELECT a.attrelid, a.atttypid, a.atttypmod, a.attnum, a.attname, a.attgenerated::text, NOT a.attnotnull,
			coalesce(array_position((i.indkey::int2[])[0:i.indnkeyatts - 1], a.attnum), 0), coalesce(NOT i.indimmediate, false)
		FROM pg_attribute a LEFT JOIN pg_index i ON i.indrelid = a.attrelid AND i.indisprimary
		WHERE a.attrelid = ANY($1) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum`, oids)
	attributes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[attribute])
	if err != nil {
		return err
	}
	for _, a := range attributes {
		s := shapes[a.Table]
		if a.InKey > 0 {
			s.key = append(s.key, slices.Repeat([]string{""}, max(0, a.InKey-len(s.key)))...)
			s.key[a.InKey-1], s.deferred = a.Name, a.Deferred
		}
		switch {
		case a.Generated == "v":
			s.virtual = append(s.virtual, a.Name)
		case a.Generated == "" || d.version >= generatedVersion:
			t, err := d.types.find(ctx, q, a.Type, "")
			if err != nil {
				return err
			}
			s.add(a.Name, t, a.Modifier)
			s.nullable, s.numbers[a.Name] = append(s.nullable, a.Nullable), a.Number
		}
	}
	return nil
}
