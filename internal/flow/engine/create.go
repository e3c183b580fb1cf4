package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/stream/change"
)

// creation returns the statements that make the table.
func (s *Stage) creation() []string {
	v, columns := &s.view, s.wanted()
	s.fresh = true
	switch v.Dialect {
	case sqltext.DuckDB:
		return []string{"create or replace table " + v.Relation() + " (" + list(columns, ", ", v.definition) + ")"}
	case sqltext.Postgres:
		return []string{"create table " + v.Relation() + " (" + list(columns, ", ", v.definition) + ")"}
	}
	// MySQL would commit an empty table, so it is filled under another name. The next write finds one that a kill has left.
	v.standIn = fmt.Sprintf("%snew_%.12x", ownPrefix, sha256.Sum256([]byte(s.write.Table.Name)))
	return []string{"drop table if exists " + v.Relation(), "create table " + v.Relation() + " (" + s.mysqlDefinitions(columns) + ")"}
}

func (s *Stage) mysqlDefinitions(columns []Column) string {
	// What fits in InnoDB's row, and in its key of 3,072 bytes.
	const mostLengthened, usualLength, mostIndexed, prefix = 40, 255, 4, 191
	v, lengthened := &s.view, 0
	for i, c := range columns {
		switch {
		case c.IsText() && hasName(s.write.PartitionColumns(), c.Name): // or the partition gd would replace GD
			columns[i] = v.typed(c.Column, true)
		case c.IsText() && c.length() < usualLength && lengthened < mostLengthened: // a query's text may be only as long as today's values
			columns[i].Declared, lengthened = fmt.Sprintf("varchar(%d)", usualLength), lengthened+1
		}
	}
	definitions, indexed := list(columns, ", ", v.definition), s.indexed(columns)
	if len(indexed) == 0 {
		return definitions
	}
	return definitions + ", index (" + list(indexed[:min(len(indexed), mostIndexed)], ", ", func(c Column) string {
		if (c.IsText() || c.Kind == change.Bytes) && c.length() > prefix {
			return fmt.Sprintf("%s(%d)", v.Quote(c.Name), prefix)
		}
		return v.Quote(c.Name)
	}) + ")"
}

// length is the longest that a column of text or bytes takes.
func (c Column) length() int {
	if m := sizes.FindStringSubmatch(c.Declared); m != nil {
		n, _ := strconv.Atoi(m[1]) // it is digits
		return n
	}
	return math.MaxInt
}

// indexed are the columns by which later writes find the rows that they replace.
func (s *Stage) indexed(columns []Column) (indexed []Column) {
	for _, name := range slices.Concat(s.write.PartitionColumns(), s.Key) {
		if _, twice := Find(indexed, name); !twice {
			if c, there := Find(columns, name); there {
				indexed = append(indexed, c)
			}
		}
	}
	return indexed
}

// index comes after a new table's first rows. A partition's rows lie together, so a range index finds them at next to no cost in writing.
func (s *Stage) index(ctx context.Context) error {
	v := &s.view
	switch indexed := s.indexed(v.Listed); {
	case !s.fresh || v.Dialect != sqltext.Postgres || len(indexed) == 0:
		return nil
	case len(s.Key) > 0:
		return s.run(ctx, "create index on "+v.Relation()+" ("+v.names(indexed)+")")
	case slices.ContainsFunc(indexed, func(c Column) bool { return !c.IsText() && !c.isExact() && c.Kind != change.Date }):
		return nil
	default:
		return s.run(ctx, "create index on "+v.Relation()+" using brin ("+v.names(indexed)+") with (autosummarize = on)")
	}
}
