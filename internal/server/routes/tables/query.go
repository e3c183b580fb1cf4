package tables

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
)

// Question is one query of the warehouse.
type Question struct {
	SQL         string `json:"sql" doc:"One SELECT, in DuckDB's dialect"`
	Environment string `json:"environment,omitempty" doc:"development, or by default production"`
}

func (q Question) parse() (workspace.Question, error) {
	e, err := environment(q.Environment)
	return workspace.Question{Environment: e, SQL: q.SQL}, err
}

// QueryInput is a Question.
type QueryInput struct {
	Limit int `query:"limit" minimum:"0" maximum:"10000" doc:"The most rows to give; 200 by default"`
	Body  Question
}

// Query gives the first rows of an answer.
var Query = api.Define(api.Route{
	ID: "query-tables", Method: http.MethodPost, Path: "/tables/query", ReadOnly: true, Area: api.Tables, Needs: api.Viewer,
	Summary: "Run a query under your grants and masks, and give its first rows", About: "It may take a minute, and a row may have 1 MiB.",
}, func(c *api.Call, in *QueryInput) (*Page, error) {
	q, err := in.Body.parse()
	if err != nil {
		return nil, err
	}
	page, err := firstRows(c, q, cmp.Or(in.Limit, 200))
	return page, placed(err, q.SQL)
})

var unknownName = regexp.MustCompile(`(?:(?:[Cc]olumn|table|column named|column name) "|Function with name )([\pL\d_]+)`)

// placed points DuckDB's complaint of a name at its first use. DuckDB itself saw another text, with views for the tables.
func placed(err error, sql string) error {
	for _, e := range fault.In(err) {
		name := unknownName.FindStringSubmatch(e.Problem)
		if e.Place != (fault.Place{}) || name == nil {
			continue
		}
		if at := regexp.MustCompile(`(?i)(?:^|[^\pL\d_])(` + name[1] + `)(?:$|[^\pL\d_])`).FindStringSubmatchIndex(sql); at != nil {
			before := sql[:at[2]]
			e.Place = fault.Place{File: "query", Line: int64(strings.Count(before, "\n") + 1), Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1}
		}
	}
	return err
}

// ExportQueryInput is a Question, with a format for its answer.
type ExportQueryInput struct {
	Format
	Body Question
}

// ExportQuery is tieout query --books.
var ExportQuery = &api.Stream[ExportQueryInput]{
	Route: api.Route{
		ID: "export-query", Method: http.MethodPost, Path: "/tables/query/export", ReadOnly: true, Area: api.Tables, Needs: api.Viewer,
		Summary: "Run a query under your grants and masks, and stream its rows", About: "It may take an hour, and have 10,000,000 rows and 2 GiB. " + aboutDownloads,
	},
	Gives: "text/csv",
	Serve: func(c *api.Call, in *ExportQueryInput) error {
		q, err := in.Body.parse()
		if err != nil {
			return err
		}
		return download(c, q, in.Format, "")
	},
}
