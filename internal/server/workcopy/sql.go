package workcopy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// The limits of a preview.
const (
	previewRows  = 50
	previewBytes = 2 << 20
	previewTime  = 30 * time.Second
)

// Parsed is what can be said of a task's SQL with no database.
type Parsed struct {
	Errors  fault.List  `json:"errors"`
	Lints   []task.Lint `json:"lints"`
	Reads   []string    `json:"reads" doc:"The tables that it reads"`
	Columns []string    `json:"columns" doc:"Those of its result; * stands for all of a table's"`
	Params  []string    `json:"params" doc:"The names of the values that it needs, such as date"`
}

func parse(text string, dialect sqltext.Dialect, connection string) (*sqltext.Query, error) {
	return sqltext.Parse(sqltext.Source{Text: text, Dialect: dialect, Connection: connection, Place: func(offset int) fault.Place {
		before := text[:min(max(offset, 0), len(text))]
		return fault.Place{File: "query", Line: int64(strings.Count(before, "\n") + 1), Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1}
	}})
}

// ParseSQL checks a query. With no engine and no connection it is for the warehouse.
func ParseSQL(text, engine, connection string) (*Parsed, error) {
	p := &Parsed{Errors: fault.List{}, Lints: []task.Lint{}, Reads: []string{}, Columns: []string{}, Params: []string{}}
	q, err := parse(text, cmp.Or(sqltext.Dialect(strings.ToLower(engine)), sqltext.DuckDB), cmp.Or(connection, task.Warehouse))
	if faults := fault.In(err); faults != nil {
		p.Errors = faults
		return p, nil
	} else if err != nil {
		return nil, err
	}
	p.Lints = append(p.Lints, q.Lints...)
	for _, read := range q.Reads {
		p.Reads = append(p.Reads, read.Table.String())
	}
	for _, column := range q.Columns {
		p.Columns = append(p.Columns, column.To.Name)
	}
	for _, param := range q.Params {
		p.Params = append(p.Params, param.Name)
	}
	return p, nil
}

// Preview is the first rows of a query.
type Preview struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows" doc:"Every value is exact text, and a null is empty"`
	More    bool       `json:"more" doc:"The query has more rows than these"`
	Masked  []string   `json:"masked,omitempty" doc:"The columns that it used and the caller may not see"`
}

// PreviewSQL runs a task's query on development's warehouse, under the actor's grants and masks.
func PreviewSQL(ctx context.Context, s books.Session, text string, values map[string]string) (*Preview, error) {
	q, err := parse(text, sqltext.DuckDB, task.Warehouse)
	if err = cmp.Or(err, figures.CheckDates(values[task.DateValue])); err != nil {
		return nil, err
	}
	for _, param := range q.Params {
		if value, given := values[param.Name]; !given || value == "" && param.Name == task.DateValue {
			return nil, &fault.Error{Place: param.At, Problem: "there is no value for :" + param.Name, Mend: "give one to try it with"}
		}
	}
	// The whole is parsed and checked again as the actor's own query. The first column keeps a row of one null from being an empty line.
	filled := q.Embed(nil, task.Table{}, func(name string) string { return duck.Literal(values[name]) })
	question := workspace.Question{Environment: task.Development, SQL: fmt.Sprintf(`select 1 as "#", * from (%s) limit %d`, filled, previewRows+1)}
	ctx, stop := context.WithTimeout(ctx, previewTime)
	defer stop()
	var out capped
	answer, err := workspace.Query(ctx, s, question, &out)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, &fault.Error{Problem: fmt.Sprintf("the query gave no rows within %v", previewTime), Mend: "narrow it, or start a trial of the flow"}
	} else if err != nil {
		for _, e := range fault.In(err) {
			if strings.Contains(e.Mend, "--env") { // a preview has no such choice
				e.Mend = "start a trial of a flow that does"
			}
		}
		return nil, err
	}
	records, err := csv.NewReader(&out.text).ReadAll()
	if err != nil {
		return nil, err
	}
	p := &Preview{Columns: records[0][1:], Rows: [][]string{}, More: len(records) > 1+previewRows, Masked: answer.Masked}
	for _, record := range records[1:min(len(records), 1+previewRows)] {
		p.Rows = append(p.Rows, record[1:])
	}
	return p, nil
}

type capped struct{ text bytes.Buffer }

func (c *capped) Write(p []byte) (int, error) {
	if c.text.Len()+len(p) > previewBytes {
		return 0, &fault.Error{Problem: fmt.Sprintf("the first rows take more than %d MiB", previewBytes>>20), Mend: "select fewer or shorter columns"}
	}
	return c.text.Write(p)
}
