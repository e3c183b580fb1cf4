package tables

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
)

// Selection is a table of the warehouse, or a partition of it.
type Selection struct {
	TableInput
	Partition []string `query:"partition,explode" maxItems:"32" doc:"Only rows in which a column has a value, as day=2026-11-30; repeat it for each column"`
}

// rowAlias is no column's name, so that it stands for a whole row.
const rowAlias = `"the row of tieout"`

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// InWarehouse reports whether the server can read the rows of a table in the catalogue.
func InWarehouse(name string) bool { return !strings.Contains(name, ":") }

// source returns the table's name, and a query's text from FROM through WHERE.
func (s *Selection) source(c *api.Call) (name string, q workspace.Question, err error) {
	entry, err := s.entry(c)
	if err != nil {
		return "", q, err
	}
	if q.Environment, _ = environment(s.Environment); !InWarehouse(entry.Name) { // the entry was found in it
		connection, _ := access.SplitConnection(entry.Name)
		return "", q, &fault.Error{Problem: entry.Name + " is not in the warehouse", Mend: "read it from " + connection + ", or have a flow sync it into the warehouse"}
	} else if entry.Freshness == nil {
		return "", q, &fault.Error{Problem: entry.Name + " has not been published in " + string(q.Environment), Mend: "run its flow", Cause: fault.ErrMissing}
	}
	schema, table, _ := strings.Cut(entry.Name, ".")
	q.SQL = " from " + quoted(schema) + "." + quoted(table) + " as " + rowAlias + " where true"
	var columns []string
	for _, column := range entry.Columns {
		columns = append(columns, access.Fold(column.Name))
	}
	for _, given := range s.Partition {
		column, value, hasValue := strings.Cut(given, "=")
		if column = access.Fold(column); !hasValue || !slices.Contains(columns, column) {
			return "", q, &fault.Error{
				Problem: "the partition " + fault.Quote(given) + " names no column of " + entry.Name + " with a value",
				Mend:    cmp.Or(fault.DidYouMean(column, slices.DeleteFunc(columns, func(name string) bool { return name == column })), "write it as day=2026-11-30"),
			}
		}
		q.SQL += " and " + quoted(column) + " = " + duck.Literal(value)
	}
	return entry.Name, q, nil
}

// SQL returns the query that gives the selection.
func (s *Selection) SQL(c *api.Call) (string, error) {
	_, q, err := s.source(c)
	return "select *" + q.SQL, err
}

// Unplaced takes from faults their places in a query that the caller did not write.
func Unplaced(err error) error {
	for _, e := range fault.In(err) {
		e.Place = fault.Place{}
	}
	return err
}

// ExportInput is a Selection with a format.
type ExportInput struct {
	Selection
	Format
}

// Export streams a table.
var Export = &api.Stream[ExportInput]{
	Route: reading("export-table", "/tables/export", "Stream a published table, or a partition of it, under your grants and masks",
		"The rows are those of one moment. It may take an hour. "+aboutDownloads),
	Gives: "text/csv",
	Serve: func(c *api.Call, in *ExportInput) error {
		name, q, err := in.source(c)
		if err != nil {
			return err
		}
		q.SQL = "select *" + q.SQL
		return Unplaced(download(c, q, in.Format, name))
	},
}

// RowsInput is a page of a Selection.
type RowsInput struct {
	Selection
	api.Paging
}

// TablePage is some rows of a table.
type TablePage struct {
	Page
	Next string `json:"next,omitempty"`
}

// bookmark is a place among a table's rows in the order of their hashes, which no write to other rows can move.
type bookmark struct {
	hash uint64
	// given counts the rows of that hash before the place, since a table may have a row twice.
	given uint32
	// shape is a digest of the columns, on which the hashes depend.
	shape string
}

const bookmarkFormat = "1.%x.%x.%s"

// Rows pages through a table.
var Rows = api.Define(reading("list-table-rows", "/tables/rows", "Page through a published table, or a partition of it, under your grants and masks",
	"The order means nothing, but it holds: a row that stays in the table comes exactly once, whatever is published between pages. "+
		"Each page scans the partition, so export-table is quicker for a large one."), func(c *api.Call, in *RowsInput) (*TablePage, error) {
	var at bookmark
	if _, err := fmt.Sscanf(in.After, bookmarkFormat, &at.hash, &at.given, &at.shape); err != nil && in.After != "" {
		return nil, &fault.Error{Problem: "after cannot be " + fault.Quote(in.After), Mend: "give the next of the page before"}
	}
	_, q, err := in.source(c)
	if err != nil {
		return nil, err
	}
	const hash = "hash(" + rowAlias + ")"
	q.SQL = fmt.Sprintf(`select %s as "the hash of tieout", *%s and %[1]s >= '%[3]d'::ubigint order by all limit %d offset %d`, hash, q.SQL, at.hash, in.Size()+1, at.given)
	first, err := firstRows(c, q, in.Size())
	if err != nil {
		return nil, Unplaced(err)
	}
	page, shape := &TablePage{Page: *first}, digest.Of(fmt.Append(nil, first.Columns, first.Masked))[:12]
	if page.Columns = page.Columns[1:]; in.After != "" && shape != at.shape {
		return nil, &fault.Error{Problem: "the table's columns or masks have changed since the page before", Mend: "start again from the first page", Cause: fault.ErrConflict}
	}
	for i, row := range page.Rows {
		hash, err := strconv.ParseUint(*row[0], 10, 64)
		if err != nil {
			return nil, err
		} else if hash != at.hash {
			at = bookmark{hash: hash}
		}
		at.given, page.Rows[i] = at.given+1, row[1:]
	}
	if page.More {
		page.Next = fmt.Sprintf(bookmarkFormat, at.hash, at.given, shape)
	}
	return page, nil
})
