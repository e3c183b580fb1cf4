package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

// wanted are the columns that a new table would have.
func (s *Stage) wanted() []Column {
	columns := slices.Clone(s.staged)
	for _, p := range s.addedParts() {
		c := change.Column{Name: p.Column, Kind: change.Text}
		if p.Value == task.DateValue {
			c.Kind = change.Date
		}
		if s.view.Dialect == sqltext.Postgres { // as SQL that does not quote it will look for it
			c.Name = strings.ToLower(c.Name)
		}
		columns = append(columns, s.view.typed(c, true))
	}
	return columns
}

// lockTable lists the table's columns, once no other write can change them. On PostgreSQL, writes
// to partitions of a table that needs no new column share the lock.
func (s *Stage) lockTable(ctx context.Context) (err error) {
	v := &s.view
	if v.Dialect == sqltext.Postgres && len(s.write.Partition) > 0 {
		if err := v.lockPostgres(ctx, "pg_advisory_lock_shared", s.tableLock()); err != nil {
			return err
		}
		if v.Listed, err = v.Columns(ctx, s.write.Table); err != nil || len(s.newColumns()) == 0 {
			return err
		}
		if err := v.lockPostgres(ctx, "pg_advisory_unlock_shared", s.tableLock()); err != nil {
			return err
		}
	}
	if err := v.lock(ctx, s.tableLock()); err != nil {
		return err
	}
	v.Listed, err = v.Columns(ctx, s.write.Table)
	return err
}

func (s *Stage) newColumns() []Column {
	return slices.DeleteFunc(s.wanted(), func(c Column) bool {
		_, there := Find(s.view.Listed, c.Name)
		return there
	})
}

// prepareTable makes or alters the table, and leaves a transaction begun.
func (s *Stage) prepareTable(ctx context.Context) (err error) {
	v := &s.view
	if err := s.lockTable(ctx); err != nil {
		return err
	}
	var changes []string
	switch whole := s.replaces() && len(s.write.Partition) == 0; {
	case v.Listed == nil, whole && v.Dialect == sqltext.DuckDB:
		changes = s.creation()
	default:
		if changes, err = s.alterations(ctx); err != nil {
			return err
		}
	}
	statements := append([]string{"begin"}, changes...)
	if v.Dialect == sqltext.MySQL { // they would commit
		statements = append(changes, "begin")
	}
	if err := s.run(ctx, statements...); err != nil || changes == nil {
		return err
	}
	v.Listed, err = v.Columns(ctx, v.real(s.write.Table))
	return err
}

// alterations fit a table that is there to the rows. They never lose a value.
func (s *Stage) alterations(ctx context.Context) (changes []string, err error) {
	v := &s.view
	if v.Dialect == sqltext.MySQL {
		if err := v.checkTransactional(ctx, s.write.Target); err != nil {
			return nil, err
		}
	}
	if err := s.checkLeftOut(); err != nil {
		return nil, err
	}
	for _, from := range s.staged {
		to, there := Find(v.Listed, from.Name)
		if !there || s.direct { // Rows.Add checks those
			continue
		}
		// Nobody but a task can alter the warehouse's tables.
		if wider := sqlcopy.Widened(to.Column, from.Column); v.Dialect == sqltext.DuckDB && from.isExact() && to.isExact() && from.Declared != to.Declared {
			if wider.Kind == change.Decimal && (wider.Size == 0 || wider.Size > widestDecimal) {
				wider.Size, wider.Scale = widestDecimal, max(from.Scale, to.Scale)
			}
			if declared := v.typed(wider, false).Declared; declared != to.Declared {
				changes = append(changes, "alter table "+v.Relation()+" alter column "+v.Quote(to.Name)+" type "+declared)
			}
		} else if err := s.checkFit(ctx, from, to); err != nil {
			return nil, err
		}
	}
	for _, c := range s.newColumns() {
		changes = append(changes, "alter table "+v.Relation()+" add column "+v.definition(c))
		v.Run.Log.Info("adding a column", "table", s.write.Table.String(), "column", c.Name, "type", c.Declared)
	}
	return changes, nil
}

// widestDecimal is DuckDB's.
const widestDecimal = 38

func (s *Stage) checkLeftOut() error {
	v, wanted := &s.view, s.wanted()
	for _, c := range v.Listed {
		switch _, given := Find(wanted, c.Name); {
		case given, c.filled:
		case c.required:
			return v.refuse(fmt.Sprintf("the rows have no column %s, which %s cannot do without", fault.Quote(c.Name), s.write.Table), "add it to them, or give it a default")
		default:
			v.Run.Result.Warnings = append(v.Run.Result.Warnings, fmt.Sprintf("the rows have no column %s, so it is null for them in %s; %s", fault.Quote(c.Name), s.write.Table, s.howToDrop(c)))
		}
	}
	return nil
}

func (s *Stage) howToDrop(c Column) string {
	name := s.view.Quote(c.Name)
	if s.view.Dialect != sqltext.DuckDB {
		return "to be rid of it, run alter table ... drop column " + name + " on the server"
	}
	return fmt.Sprintf("to be rid of it, run once a sql task with the query select * exclude (%s) from %s, into that table, with no partition or key", name, s.write.Table)
}

// converted spells a staged value for a column. A cast to text would cut it to length.
func (db *DB) converted(value string, from, to Column) string {
	switch {
	case db.Dialect == sqltext.MySQL, from.Declared == to.Declared, from.isExact() && to.isExact():
		return value
	case to.IsText():
		return db.AsText(value)
	case from.Kind == change.Boolean && to.Kind == change.Integer:
		return "cast(" + value + " as integer)"
	}
	return "cast(" + db.AsText(value) + " as " + to.Declared + ")"
}

// comparable is converted for a value that is to be compared with a column's.
func (db *DB) comparable(value string, from, to Column) string {
	switch {
	case db.Dialect != sqltext.MySQL:
		return db.converted(value, from, to)
	case to.IsText() && to.collation != "":
		charset, _, _ := strings.Cut(to.collation, "_")
		return "convert(" + value + " using " + db.Quote(charset) + ") collate " + db.Quote(to.collation)
	case to.isExact() && !from.isExact():
		return fmt.Sprintf("cast(%s as decimal(65,%d))", value, to.Scale)
	}
	return value
}
