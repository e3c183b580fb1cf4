package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/sqltext"
)

// move begins the transaction, and puts the rows of the temporary table in their place.
func (s *Stage) move(ctx context.Context) error {
	v := &s.view
	if v.Dialect == sqltext.Postgres && len(s.Key) > 0 { // nothing else gives it the size of a temporary table
		if err := s.run(ctx, "analyze "+s.temporary()); err != nil {
			return err
		}
	}
	if err := s.checkPartition(ctx); err != nil {
		return err
	}
	if err := s.checkKey(ctx, s.temporary()); err != nil {
		return err
	}
	if err := s.prepareTable(ctx); err != nil {
		return err
	}
	if err := s.checkKeyForms(ctx); err != nil {
		return err
	}
	if err := s.clear(ctx); err != nil {
		return err
	}
	a := v.Args()
	var into []Column
	var values []string
	for _, c := range s.staged {
		to, _ := Find(v.Listed, c.Name)
		into, values = append(into, to), append(values, v.converted(v.Quote(c.Name), c, to))
	}
	for _, p := range s.addedParts() {
		to, _ := Find(v.Listed, p.Column)
		into, values = append(into, to), append(values, a.BindAs(to, Value(v.Run, p.Value)))
	}
	stored, err := v.Exec(ctx, "insert into "+v.Relation()+" ("+v.names(into)+") select "+strings.Join(values, ", ")+" from "+s.temporary(), a.Values...)
	if err != nil {
		return err
	}
	return s.allStored(stored)
}

func (s *Stage) allStored(stored int64) error {
	if stored != s.rows {
		return s.view.refuse(fmt.Sprintf("%s took %d of %d rows", s.write.Table, stored, s.rows), "drop the trigger or the rule that keeps rows out")
	}
	return nil
}

// clear deletes the rows that give way. TRUNCATE would commit on MySQL, and hold up readers on PostgreSQL.
func (s *Stage) clear(ctx context.Context) error {
	if s.fresh || s.Append && len(s.Key) == 0 {
		return nil
	}
	v := &s.view
	a, table := v.Args(), v.Relation()
	statement := "delete from " + table + " where " + v.Within(a, table)
	if key := s.stagedKey(); len(key) > 0 {
		var kept, given []string
		for _, c := range key {
			to, _ := Find(v.Listed, c.Name)
			kept, given = append(kept, v.Quote(to.Name)), append(given, v.comparable(v.Quote(c.Name), c, to))
		}
		statement += " and (" + strings.Join(kept, ", ") + ") in (select " + strings.Join(given, ", ") + " from " + s.temporary() + ")"
	}
	_, err := v.Exec(ctx, statement, a.Values...)
	return err
}

// addedParts are the partition's columns that the rows lack.
func (s *Stage) addedParts() []Part {
	return slices.DeleteFunc(slices.Clone(s.write.Partition), func(p Part) bool {
		_, given := Find(s.staged, p.Column)
		return given
	})
}

// stagedKey leaves out the added columns, which are alike in all the rows.
func (s *Stage) stagedKey() (key []Column) {
	for _, name := range s.Key {
		if c, given := Find(s.staged, name); given {
			key = append(key, c)
		}
	}
	return key
}

func (s *Stage) checkPartition(ctx context.Context) error {
	v := &s.view
	for _, p := range s.write.Partition {
		c, given := Find(s.staged, p.Column)
		if !given {
			continue
		}
		a, name := v.Args(), v.Quote(c.Name)
		query := fmt.Sprintf("select count(*), min(%s) from %s where %s is null or %[3]s <> %s", v.AsText(name), s.temporary(), name, a.BindAs(c, Value(v.Run, p.Value)))
		row, err := v.Row(ctx, query, a.Values...)
		if err != nil {
			return v.explain(ctx, "the partition's column "+fault.Quote(c.Name)+" is "+c.Declared, err)
		} else if row[0].String != "0" {
			return s.outside(row[0].String, ": "+c.Name+" is "+v.shown(row[1].String, row[1].Valid))
		}
	}
	return nil
}

func (s *Stage) outside(rows, example string) error {
	return s.view.refuse(fmt.Sprintf("the partition %s does not hold %s of the %d rows%s", s.write.Describe(s.view.Run), rows, s.rows, example),
		"filter the rows to the partition, or leave its column out to have it filled in")
}

func (db *DB) shown(value string, valid bool) string {
	switch {
	case !valid:
		return "null"
	case db.Discreet:
		return "***"
	}
	return fault.Quote(value)
}

// checkKey refuses rows that a rerun would double, or between which it would have to choose.
func (s *Stage) checkKey(ctx context.Context, table string) error {
	v, key := &s.view, s.stagedKey()
	for _, name := range s.Key {
		if _, given := Find(s.staged, name); !given && (len(key) == 0 || !hasName(s.write.PartitionColumns(), name)) {
			return v.refuse("the rows have no column "+fault.Quote(name)+" for their key", Missing(s.staged, name))
		}
	}
	if len(key) == 0 {
		return nil
	}
	row, err := v.Row(ctx, fmt.Sprintf("select count(*), %s from %s group by %s having count(*) > 1 or %s limit 1",
		list(key, ", ", func(c Column) string { return v.AsText(v.Quote(c.Name)) }), table, v.names(key),
		list(key, " or ", func(c Column) string { return "count(" + v.Quote(c.Name) + ") = 0" })))
	if row == nil {
		return err
	}
	var values []string
	for i, c := range key {
		values = append(values, c.Name+" = "+v.shown(row[i+1].String, row[i+1].Valid))
	}
	return v.refuse(fmt.Sprintf("the key %s is that of %s of the rows for %s", strings.Join(values, ", "), row[0].String, s.write.Table), "give each row a key of its own, with no null in it")
}
