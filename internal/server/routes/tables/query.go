package tables

import (
	"cmp"
	"net/http"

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
	return firstRows(c, q, cmp.Or(in.Limit, 200))
})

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
