package engine

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/flow/task"
)

const markFormat = "1"

// marks is a table in the target's schema, so that it is committed, backed up and dropped with the rows.
func (s *Stage) marks() task.Table {
	return task.Table{Connection: s.write.Connection, Schema: s.write.Table.Schema, Name: ownPrefix + "marks"}
}

func (s *Stage) markID() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.write.Table.Name+"\x00"+s.part())))
}

func (s *Stage) hasMarks(ctx context.Context) (bool, error) {
	columns, err := s.view.Columns(ctx, s.marks())
	return columns != nil, err
}

// readMark ignores one that has outlived its rows.
func (s *Stage) readMark(ctx context.Context) error {
	v, text, key := &s.view, "text", " primary key"
	switch v.Dialect {
	case sqltext.MySQL:
		text = "longtext collate utf8mb4_bin"
	case sqltext.DuckDB:
		key = ""
	}
	create := fmt.Sprintf("create table if not exists %s (id char(64) not null%s, table_name %s not null, part %[3]s not null, format integer not null, mark %[3]s not null)", v.Name(s.marks()), key, text)
	if err := v.make(ctx, create, func() (bool, error) { return s.hasMarks(ctx) }); err != nil {
		return err
	}
	if there, err := s.hasRows(ctx); !there {
		return err
	}
	a := v.Args()
	query := "select format, mark from " + v.Name(s.marks()) + " where id = " + a.Bind(s.markID())
	row, err := v.Row(ctx, query, a.Values...)
	if row == nil {
		return err
	} else if row[0].String != markFormat {
		return v.refuse("the position of "+s.write.Table.String()+" was kept by a newer version of Tieout", "upgrade Tieout")
	}
	s.Mark = row[1].String
	return nil
}

// hasRows reports whether the table is there, with any row in the run's partition.
func (s *Stage) hasRows(ctx context.Context) (_ bool, err error) {
	v := s.view
	if v.Listed, err = v.Columns(ctx, s.write.Table); v.Listed == nil {
		return false, err
	}
	for _, p := range s.write.Partition {
		if _, there := Find(v.Listed, p.Column); !there {
			return false, nil
		}
	}
	a := v.Args()
	query := "select 1 from " + v.From(a, "t") + " limit 1"
	row, err := v.Row(ctx, query, a.Values...)
	return row != nil, err
}

func (s *Stage) writeMark(ctx context.Context) error {
	v := &s.view
	if there, err := s.hasMarks(ctx); !there || !s.write.Marked && !s.fresh && !s.replaces() {
		return err
	}
	a, column, value := v.Args(), "id", s.markID()
	if s.fresh || s.replaces() && len(s.write.Partition) == 0 {
		column, value = "table_name", s.write.Table.Name
	}
	statement := "delete from " + v.Name(s.marks()) + " where " + column + " = " + a.Bind(value)
	if _, err := v.Exec(ctx, statement, a.Values...); err != nil || !s.write.Marked {
		return err
	}
	a = v.Args()
	statement = fmt.Sprintf("insert into %s (id, table_name, part, format, mark) values (%s, %s, %s, %s, %s)",
		v.Name(s.marks()), a.Bind(s.markID()), a.Bind(s.write.Table.Name), a.Bind(s.part()), markFormat, a.Bind(s.Mark))
	_, err := v.Exec(ctx, statement, a.Values...)
	return err
}
