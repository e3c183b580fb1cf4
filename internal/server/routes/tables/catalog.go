package tables

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/kinds/quality"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
)

// ListInput picks tables.
type ListInput struct {
	Site
	Name   string `query:"name" doc:"A table, a schema, or a pattern such as dw.*"`
	Search string `query:"search" maxLength:"200" doc:"Words that must each be in its name, owner, producer, description or columns"`
	api.Paging
}

// Catalog is a page of it.
type Catalog struct {
	*workspace.Catalog
	Quality map[string]quality.Standing `json:"quality" doc:"By table, for those with quality rules: the worst outcome on the date last checked"`
	Next    string                      `json:"next,omitempty"`
}

// List is tieout catalog.
var List = api.Define(reading("list-tables", "/tables", "List tables with their columns, owners, freshness and quality", ""), func(c *api.Call, in *ListInput) (*Catalog, error) {
	catalog, err := catalogOf(c, in.Site, in.Name)
	if err != nil {
		return nil, err
	}
	page, words := &Catalog{Catalog: catalog}, strings.Fields(strings.ToLower(in.Search))
	found := slices.DeleteFunc(catalog.Tables, func(t *workspace.Entry) bool { return !mentions(t, words) })
	page.Tables, page.Next = api.Cut(found, in.Paging, func(t *workspace.Entry) string { return t.Name })
	page.Quality, err = quality.Standings(c, c.Session, catalog.Environment, func(name string) bool {
		return slices.ContainsFunc(page.Tables, func(t *workspace.Entry) bool { return t.Name == name })
	})
	return page, err
})

func catalogOf(c *api.Call, site Site, pattern string) (*workspace.Catalog, error) {
	e, err := environment(site.Environment)
	if err != nil {
		return nil, err
	}
	catalog, err := workspace.Tables(c, c.Session, e, pattern)
	if refusal, ok := errors.AsType[*fault.Error](err); ok && strings.Contains(refusal.Problem, "has no table") {
		refusal.Cause = fault.ErrMissing
	}
	return catalog, err
}

func mentions(t *workspace.Entry, words []string) bool {
	texts := []string{t.Name, t.Owner, t.Producer, t.About}
	for _, c := range t.Columns {
		texts = append(texts, c.Name, c.About)
	}
	all := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
}

// TableInput names a table.
type TableInput struct {
	Site
	Name string `query:"name" doc:"As in dw.daily"`
}

// Table is an entry of the catalogue.
type Table struct {
	*workspace.Entry
	Quality *quality.Standing `json:"quality,omitempty" doc:"The worst outcome on the date last checked"`
}

// Get shows one table.
var Get = api.Define(reading("get-table", "/tables/table", "Show a table's entry in the catalogue", ""), func(c *api.Call, in *TableInput) (*Table, error) {
	entry, err := in.entry(c)
	if err != nil {
		return nil, err
	}
	e, _ := environment(in.Environment) // the entry was found in it
	standings, err := quality.Standings(c, c.Session, e, func(name string) bool { return name == entry.Name })
	if standing, checked := standings[entry.Name]; checked {
		return &Table{entry, &standing}, err
	}
	return &Table{Entry: entry}, err
})

func (in *TableInput) entry(c *api.Call) (*workspace.Entry, error) {
	name := access.Fold(in.Name)
	catalog, err := catalogOf(c, in.Site, name)
	if err != nil {
		return nil, err
	}
	for _, t := range catalog.Tables {
		if access.TablePrefix+t.Name == access.Thing(access.TablePrefix+name) || len(catalog.Tables) == 1 && strings.HasSuffix(t.Name, "."+name) {
			return t, nil
		}
	}
	return nil, &fault.Error{Problem: fault.Quote(in.Name) + " does not name one table", Mend: "give name with its schema, as in dw.daily", Cause: fault.ErrMissing}
}

// Description is what people say of a table. What is left out stays as it was.
type Description struct {
	Table   string              `json:"table"`
	Owner   string              `json:"owner,omitempty" doc:"Who answers for it"`
	About   string              `json:"about,omitempty" doc:"What it holds"`
	Columns []ColumnDescription `json:"columns,omitempty" maxItems:"10000"`
}

// ColumnDescription is what they say of a column.
type ColumnDescription struct {
	Name  string `json:"name"`
	Type  string `json:"type,omitempty" doc:"Counts only for a table that no flow has written"`
	About string `json:"about,omitempty"`
}

// DescribeInput is a Description.
type DescribeInput struct{ Body Description }

// Describe is tieout catalog describe.
var Describe = api.Define(api.Route{
	ID: "describe-table", Method: http.MethodPost, Path: "/tables/describe", Area: api.Tables, Needs: api.Operator | api.Developer,
	Summary: "Say who owns a table, and what it and its columns hold", About: "It needs the grant to write the table. What is left out stays as it was.",
}, describing(workspace.Describe))

// Declare is tieout catalog declare.
var Declare = api.Define(api.Route{
	ID: "declare-table", Method: http.MethodPost, Path: "/tables/declare", Area: api.Tables, Needs: api.Administrator,
	Summary: "Make known a table that no flow writes, so that flows may read it",
}, describing(workspace.Declare))

func describing(do func(context.Context, books.Session, string, workspace.Description) (*workspace.Change, error)) func(*api.Call, *DescribeInput) (*workspace.Change, error) {
	return func(c *api.Call, in *DescribeInput) (*workspace.Change, error) {
		d := workspace.Description{Owner: in.Body.Owner, About: in.Body.About}
		for _, column := range in.Body.Columns {
			d.Columns = append(d.Columns, workspace.Column{Name: strings.TrimSpace(column.Name), Type: strings.TrimSpace(column.Type), About: strings.TrimSpace(column.About)})
		}
		return do(c, c.Session, in.Body.Table, d)
	}
}

// ForgetInput names a table in both environments.
type ForgetInput struct {
	Name string `query:"name" doc:"As in dw.daily"`
}

// Forget is tieout catalog forget.
var Forget = api.Define(api.Route{
	ID: "forget-table", Method: http.MethodDelete, Path: "/tables/table", Area: api.Tables, Needs: api.Administrator,
	Summary: "Take a table out of the catalogue; its data stays",
}, func(c *api.Call, in *ForgetInput) (*workspace.Change, error) {
	return workspace.Forget(c, c.Session, in.Name)
})
