package breaks

import (
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books"
)

// clause is a piece of SQL, with a ? for each of its values.
type clause struct {
	text string
	args []any
}

func sql(text string, args ...any) clause { return clause{text, args} }

func (c clause) then(more ...clause) clause {
	c.args = c.args[:len(c.args):len(c.args)]
	for _, m := range more {
		c.text, c.args = c.text+" "+m.text, append(c.args, m.args...)
	}
	return c
}

// and adds a condition to those that follow a WHERE and its first.
func (c *clause) and(text string, args ...any) { *c = c.then(sql("AND "+text, args...)) }

func (c clause) each(tx *books.Tx, visit func(books.Scan) error) error {
	var b strings.Builder
	for i, part := range strings.Split(c.text, "?") {
		if i > 0 {
			b.WriteString("$" + strconv.Itoa(i))
		}
		b.WriteString(part)
	}
	return tx.Each(b.String(), c.args, visit)
}

// values returns the rows of a query of one column.
func values[T any](tx *books.Tx, c clause) (list []T, err error) {
	err = c.each(tx, func(scan books.Scan) error {
		list = append(list, *new(T))
		return scan(&list[len(list)-1])
	})
	return list, err
}

// load returns the workspace's breaks that meet a condition, which may end in an order and a limit.
func load(tx *books.Tx, where clause) (list []*books.Break, err error) {
	err = sql(`SELECT `+books.BreakColumns+` FROM breaks WHERE workspace = ? AND`, tx.Workspace).then(where).each(tx, func(scan books.Scan) error {
		list = append(list, new(books.Break))
		return books.ScanBreak(scan, list[len(list)-1])
	})
	return list, err
}

// idsOf spells series for an IN, however many there are.
func idsOf(series []*books.Series) string {
	ids := make([]string, len(series))
	for i, s := range series {
		ids[i] = strconv.FormatInt(s.ID, 10)
	}
	return "(" + strings.Join(ids, ", ") + ")"
}

func oneOf(args []any) clause { return sql("IN (?"+strings.Repeat(", ?", len(args)-1)+")", args...) }
