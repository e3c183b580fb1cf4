package tables

import (
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/server/api"
)

func (s Site) graph(c *api.Call) (*lineage.Graph, error) {
	e, err := environment(s.Environment)
	if err != nil {
		return nil, err
	}
	return release.Graph(c, c.Session, e)
}

// LineageInput asks about one thing.
type LineageInput struct {
	Site
	Name      string `query:"name" doc:"A table, a column as dw.daily.amount, a plan or a file"`
	Column    string `query:"column" doc:"Follow only this column"`
	Direction string `query:"direction" enum:"upstream,downstream" doc:"By default both"`
	Depth     int    `query:"depth" doc:"Go through at most so many tasks; by default all"`
}

// Trace is where something comes from and where it goes.
type Trace struct {
	*lineage.Trace
	Columns []string `json:"columns,omitempty" doc:"Those of the thing that can be followed"`
}

// Lineage is tieout lineage NAME.
var Lineage = api.Define(reading("trace-lineage", "/lineage/trace", "Show where a table, a column, a plan or a file comes from and where it goes", ""),
	func(c *api.Call, in *LineageInput) (*Trace, error) {
		g, err := in.graph(c)
		if err != nil {
			return nil, err
		}
		trace, err := g.Trace(lineage.Question{Name: in.Name, Column: in.Column, Only: lineage.Direction(in.Direction), Depth: in.Depth})
		if err != nil {
			return nil, err
		}
		columns, _ := g.Columns(trace.Of.Thing)
		return &Trace{trace, columns}, nil
	})

// IndexInput is a page of an environment's things.
type IndexInput struct {
	Site
	api.Paging
}

// Index is a page of them.
type Index struct {
	*lineage.Index
	Next string `json:"next,omitempty"`
}

// LineageIndex is tieout lineage.
var LineageIndex = api.Define(reading("list-lineage", "/lineage", "List all that the flows read and write", ""), func(c *api.Call, in *IndexInput) (*Index, error) {
	g, err := in.graph(c)
	if err != nil {
		return nil, err
	}
	page := &Index{Index: g.Index()}
	page.Things, page.Next = api.Cut(page.Things, in.Paging, lineage.Entry.String)
	return page, nil
})
