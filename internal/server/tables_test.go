package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/routes/flowruns"
	"github.com/tieout/tieout/internal/server/routes/tables"
	"github.com/tieout/tieout/internal/server/servertest"
)

func TestTablesAreReadUnderGrantsAndMasks(t *testing.T) {
	if !duck.Linked {
		t.Skip("it needs DuckDB")
	}
	const tablesAPI = "/api/v1/workspaces/default/tables"
	s := servertest.Start(t)
	s.PutTextInEffect(task.Production, `flow: night
tasks:
  pay:
    sql:
      query: >
        select note, phone, amount::decimal(20, 2) as amount
        from (values ('=1+1', '138', '-123456789012345678.90'), ('twice', '139', '2'), ('twice', '139', '2'), ('twice', '139', '2'), ('', null, null)) t (note, phone, amount)
      into: dw.pay
      partition: {day: date}
      quality: [{not_null: amount, strength: weak}]
  sum: {sql: {query: "select sum(amount) as paid from dw.pay", into: dw.total}}`)
	publish := func(date string) {
		run := servertest.Call(s, servertest.Operator, flowruns.Trigger, nil, map[string]string{"flow": "night", "date": date})
		flowRunsEqual(t, s.AwaitFlowRun(run.ID).State, "succeeded")
	}
	publish("2026-11-29")
	get := func(path string) servertest.Answer { return s.Send(servertest.Viewer, "GET", tablesAPI+path, nil) }
	flowRunsSays(t, get("/export?name=dw.pay"), http.StatusForbidden, "no grant to read")
	_, err := workspace.GrantTo(t.Context(), s.Session, workspace.Granting{To: []string{servertest.Viewer}, Privileges: []string{"read"}, Tables: []string{"dw.*"}})
	bookstest.Must(t, err)
	_, err = workspace.Mark(t.Context(), s.Session, workspace.Marking{Columns: []string{"dw.pay.phone"}, As: access.Masked})
	bookstest.Must(t, err)

	// A publication between two pages neither loses a row nor repeats one.
	var notes []string
	for in := (tables.RowsInput{Selection: tables.Selection{TableInput: tables.TableInput{Name: "DW.Pay"}}, Paging: api.Paging{Limit: 2}}); ; {
		page := servertest.Call(s, servertest.Viewer, tables.Rows, &in, nil)
		day := slices.IndexFunc(page.Columns, func(c duck.Column) bool { return c.Name == "day" })
		for _, row := range page.Rows {
			if *row[day] == "2026-11-29" {
				notes = append(notes, *row[0])
			}
		}
		if in.After == "" {
			publish("2026-11-30")
		}
		if in.After = page.Next; page.Next == "" {
			break
		}
	}
	flowRunsEqual(t, slices.Sorted(slices.Values(notes)), "[ =1+1 twice twice twice]")

	csv := get("/export?name=pay&partition=day=2026-11-30")
	flowRunsSays(t, csv, http.StatusOK, "note,phone,amount,day\n", "'=1+1,****,-123456789012345678.90,2026-11-30\n", `"",,,2026-11-30`)
	flowRunsEqual(t, []any{strings.Count(csv.Text, "\n"), csv.Header.Get("Content-Disposition"), csv.Trailer.Get("Tieout-Masked")}, "[6 attachment; filename=dw.pay.csv dw.pay.phone]")
	flowRunsSays(t, get("/export?name=dw.pay&format=jsonl"), http.StatusOK, `{"note":"=1+1","phone":"****","amount":"-123456789012345678.90","day":"2026-11-29"}`)
	flowRunsEqual(t, get("/export?name=dw.pay&partition=note=it's+:date").Text, "note,phone,amount,day\n")
	flowRunsSays(t, get("/export?name=dw.pay&partition=dya=1"), http.StatusUnprocessableEntity, "names no column")
	flowRunsSays(t, get("/export?name=dw.pay&partition=day=soon"), http.StatusUnprocessableEntity, "soon")
	flowRunsSays(t, get("/rows?name=dw.nothing"), http.StatusNotFound)
	flowRunsSays(t, get("/rows?name=dw.pay&after=1.0.0.other"), http.StatusConflict)

	ask := func(path, sql string) servertest.Answer {
		return s.Send(servertest.Viewer, "POST", tablesAPI+path, tables.Question{SQL: sql})
	}
	flowRunsSays(t, ask("/query?limit=2", "select i, i from range(9) t (i) order by i desc"), http.StatusOK, `"rows":[["8","8"],["7","7"]]`, `"more":true`)
	flowRunsSays(t, ask("/query", "select 1\nfrom from"), http.StatusUnprocessableEntity, `"line":2`)
	flowRunsSays(t, ask("/query", "select note,\n  amont from dw.pay"), http.StatusUnprocessableEntity, `"line":2,"column":3`)
	flowRunsSays(t, s.Send(servertest.Viewer, "POST", "/w/default/tables/query/download", "format=jsonl&sql=select+1.50+as+n", "Content-Type", "application/x-www-form-urlencoded"), http.StatusOK, `{"n":"1.50"}`)
	flowRunsSays(t, ask("/query", "select repeat('x', 2000000)"), http.StatusUnprocessableEntity, "a row has 2000000 bytes")
	flowRunsSays(t, ask("/query/export", `select 1 as "=cmd"`), http.StatusOK, "'=cmd\n1\n")
	// One wide row has the answer read in several pieces.
	wide := ask("/query/export", "select i, repeat('x', case i when 0 then 1000000 else 1 end) as x from range(50) t (i) order by i desc")
	flowRunsEqual(t, []any{strings.Count(wide.Text, "\n"), wide.Text[:14], strings.Contains(wide.Text, "\n1,x\n0,xx")}, "[51 i,x\n49,x\n48,x\n true]")

	servertest.Call(s, servertest.Administrator, tables.Describe, nil, tables.Description{Table: "dw.pay", Columns: []tables.ColumnDescription{{Name: "amount", About: "In yuan"}}})
	found := servertest.Call(s, servertest.Viewer, tables.List, &tables.ListInput{Search: "YUAN pay"}, nil)
	flowRunsEqual(t, []any{len(found.Tables), found.Quality}, "[1 map[dw.pay:{2026-11-30 warned}]]")
	trace := servertest.Call(s, servertest.Viewer, tables.Lineage, &tables.LineageInput{Name: "dw.pay.amount"}, nil)
	flowRunsEqual(t, trace.Downstream[0].To, "table dw.total, column paid")
	checks := servertest.Call(s, servertest.Viewer, tables.Quality, &tables.QualityInput{Table: "DW.pay", Trouble: true, Paging: api.Paging{Limit: 1}}, nil)
	older := servertest.Call(s, servertest.Viewer, tables.Quality, &tables.QualityInput{Run: 1, Date: "2026-11-29", Paging: api.Paging{After: checks.Next}}, nil)
	flowRunsEqual(t, []any{checks.Checks[0].Run, older.Checks[0].Run, older.Next}, "[2 1 ]")
	for _, page := range []string{"", "/table?name=dw.pay", "/lineage", "/lineage?name=dw.pay&column=amount", "/quality", "/quality?table=dw.pay", "/query"} {
		flowRunsSays(t, s.Send(servertest.Viewer, "GET", "/w/default/tables"+page, nil), http.StatusOK, "dw.pay")
	}
}
