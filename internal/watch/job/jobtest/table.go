package jobtest

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
)

// Null stands for one among the values of a row.
const Null = "<null>"

// Table makes a schema from columns such as "id integer key", "note text" and "total decimal(2)".
func Table(name string, columns ...string) *change.Schema {
	s := change.Schema{Table: name}
	for i, column := range columns {
		words := strings.Fields(column)
		c := change.Column{Name: words[0], Kind: change.Kind(words[1])}
		if _, err := fmt.Sscanf(words[1], "decimal(%d)", &c.Scale); err == nil {
			c.Kind, c.Size = change.Decimal, 18
		}
		if s.Columns = append(s.Columns, c); len(words) > 2 {
			s.Key = append(s.Key, i)
		}
	}
	return change.NewSchema(s)
}

// Row makes a row of values.
func Row(values ...string) (r change.Row) {
	for _, v := range values {
		if v == Null {
			r = change.AppendNull(r)
		} else {
			r = change.Append(r, v)
		}
	}
	return r
}

// Change is an insert if before is empty, a delete if after is, and else an update.
func Change(s *change.Schema, time, seq int64, before, after change.Row) change.Change {
	c := change.Change{Op: change.Update, Schema: s, Origin: "db/test." + s.Table, Before: before, After: after, Time: time, Committed: time, Seq: seq, Txn: fmt.Sprint(time)}
	switch {
	case len(before) == 0:
		c.Op = change.Insert
	case len(after) == 0:
		c.Op, after = change.Delete, before
	}
	c.Key = change.Pick(nil, after, s.Key)
	return c
}
