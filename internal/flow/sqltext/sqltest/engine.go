package sqltest

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/flow/task"
)

// Engine is an empty database.
type Engine struct {
	*sql.DB
	Dialect sqltext.Dialect
	// Planned returns the names, with no schema, of the tables in the engine's own plan.
	Planned func(query string, values ...any) ([]string, error)
}

var (
	schemas = map[string]string{"dw": "dev_dw"}
	// marker is in a cell, and names its table and column.
	marker = regexp.MustCompile(`<([a-z]+)\.(\w+)>`)
)

// Check runs the cases in a folder, and random queries nested up to some depth.
// The tables in an engine's plan must be among those reported,
// and a value may come out only in a column that is said to derive from where it was.
func (e Engine) Check(t *testing.T, testdata string, draws, depth int) {
	e.fill(t)
	t.Run("cases", func(t *testing.T) {
		var c counts
		for _, file := range []string{"tables.txt", "columns.txt", "filters.txt"} {
			for _, one := range Cases(t, filepath.Join(testdata, file)) {
				if slices.Contains(one.Dialects, e.Dialect) {
					if err := e.compare(t, one.SQL, &c); err != nil {
						t.Logf("not run: %s: %v", one.SQL, err)
					}
				}
			}
		}
		c.require(t, 0.75, 0.9)
	})
	t.Run("random", func(t *testing.T) {
		var c counts
		for seed := 0; seed < draws && !t.Failed(); seed++ {
			d := drawer{rand.New(rand.NewPCG(uint64(seed), 0)), e.Dialect}
			_ = e.compare(t, d.query(1+seed%depth, nil), &c) // some are not valid
		}
		c.require(t, 0.3, 0.5)
	})
	if e.Dialect == sqltext.DuckDB {
		t.Run("repeats", func(t *testing.T) { e.checkRepeats(t, draws/2) })
		t.Run("structs", e.checkStructs)
	}
	t.Run("values", e.checkValues)
}

type counts struct{ tried, run, sameTables, markers int }

// require keeps a test from passing because nothing ran. Plans lack the tables that an engine sees no need of.
func (c counts) require(t *testing.T, run, same float64) {
	if t.Logf("%+v", c); float64(c.run) < run*float64(c.tried) || float64(c.sameTables) < same*float64(c.run) || c.markers == 0 {
		t.Errorf("too little was compared: %+v", c)
	}
}

func (e Engine) fill(t *testing.T) {
	statements := []string{
		"create schema dev_dw", "create schema ods",
		"create table dev_dw.z (p text, p_1 text, q_1 text)", "insert into dev_dw.z values ('<z.p>', '<z.p_1>', '<z.q_1>')",
	}
	for _, table := range []string{"dev_dw.a", "dev_dw.b", "dev_dw.c", "dev_dw.d", "ods.payments", "t"} {
		statements = append(statements, "create table "+table+" (id int, day date, amount int, phone varchar(99))",
			fmt.Sprintf(`insert into %s values (1, '2026-11-30', 1, '["<%s.phone>"]'), (2, '2026-11-30', 1, null)`, table, table[strings.Index(table, ".")+1:]))
	}
	for table, c := range map[string]string{"dev_dw.x": "pqr", "dev_dw.y": "qrp", "v": "rpq", "w": "prq"} {
		statements = append(statements, fmt.Sprintf("create table %s (%c text, %c text, %c text)", table, c[0], c[1], c[2]),
			fmt.Sprintf("insert into %s values ('<%[2]s.%[3]c>', '<%[2]s.%[4]c>', '<%[2]s.%[5]c>')", table, table[len(table)-1:], c[0], c[1], c[2]))
	}
	for _, statement := range statements {
		if _, err := e.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func (e Engine) render(text string) (q *sqltext.Query, sent string, values []any, err error) {
	if q, err = sqltext.Parse(sqltext.Source{Text: text, Dialect: e.Dialect}); err != nil {
		return nil, "", nil, err
	}
	sent, names := q.Render(schemas)
	for _, name := range names {
		values = append(values, map[string]string{"date": "2026-11-30", "code": "007", "odd": `it's \' ?`}[name])
	}
	return q, sent, values, nil
}

// compare returns the error of a query that is refused.
func (e Engine) compare(t *testing.T, text string, c *counts) error {
	c.tried++
	q, sent, values, err := e.render(text)
	if err != nil {
		return err
	}
	names, rows, err := e.Rows(sent, values...)
	if err != nil {
		return err
	}
	planned, err := e.Planned(sent, values...)
	if err != nil {
		t.Fatalf("%s: %v", sent, err)
	}
	c.run++
	touched := map[string][]string{}
	for _, use := range q.Reads {
		touched[use.Table.Name] = use.Columns
	}
	for _, table := range planned {
		if _, reported := touched[table]; !reported {
			t.Errorf("%s\nreads %s, which is not in %v", text, table, q.Reads)
		}
	}
	if slices.Sort(planned); len(slices.Compact(planned)) == len(touched) {
		c.sameTables++
	}
	for _, row := range rows {
		for i, cell := range row {
			for _, m := range marker.FindAllStringSubmatch(cell, -1) {
				c.markers++
				if !derives(q, names[i], m[1], m[2]) || !slices.Contains(touched[m[1]], m[2]) && !slices.Contains(touched[m[1]], task.AllColumns) {
					t.Errorf("%s\nhas %s in its column %s, against %v and %v", text, m[0], names[i], q.Columns, touched)
					return nil
				}
			}
		}
	}
	return nil
}

func derives(q *sqltext.Query, result, table, column string) bool {
	for _, d := range q.Columns {
		for _, from := range d.From {
			if from.Thing.Table.Name == table && (from.Name == column || from.Name == task.AllColumns) &&
				(strings.EqualFold(d.To.Name, result) || d.Mixed || d.To.Name == task.AllColumns && strings.EqualFold(result, column)) {
				return true
			}
		}
	}
	return false
}

func (e Engine) checkValues(t *testing.T) {
	for text, want := range map[string]string{
		"select extract(day from :date + interval '1' day) as d":       "1",
		"select count(*) from dw.a where day = :date and phone > ''":   "1",
		"select count(*) from dw.a where phone <> :code":               "1",
		"select case when :code = '7' then 'number' else :code end":    "007",
		"select concat(:odd, ':code', :code, :odd) -- :nothing":        `it's \' ?:code007it's \' ?`,
		"select cast(:code as decimal(5)) + dw.a.id from dw.a limit 1": "8",
	} {
		_, sent, values, err := e.render(text)
		var rows [][]string
		if err == nil {
			_, rows, err = e.Rows(sent, values...)
		}
		if err != nil || len(rows) != 1 || rows[0][0] != want {
			t.Errorf("%s: got %v, %v; want %s", text, rows, err, want)
		}
	}
}

// Rows returns a whole result as text.
func (e Engine) Rows(query string, values ...any) (names []string, all [][]string, err error) {
	rows, err := e.Query(query, values...)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = rows.Close() }()
	if names, err = rows.Columns(); err != nil {
		return nil, nil, err
	}
	for rows.Next() {
		cells, into := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range cells {
			into[i] = &cells[i]
		}
		if err := rows.Scan(into...); err != nil {
			return nil, nil, err
		}
		row := make([]string, len(names))
		for i, cell := range cells {
			row[i] = cell.String
		}
		all = append(all, row)
	}
	return names, all, rows.Err()
}

// Matches returns the first group of each match of a pattern in a result.
func (e Engine) Matches(pattern *regexp.Regexp, query string, values ...any) (found []string, err error) {
	_, rows, err := e.Rows(query, values...)
	for _, m := range pattern.FindAllStringSubmatch(fmt.Sprint(rows), -1) {
		found = append(found, m[1])
	}
	return found, err
}
