// Package tables is the API for the catalogue, queries, lineage and quality.
package tables

import (
	"cmp"

	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
)

// All are its endpoints.
var All = []api.Endpoint{List, Get, Describe, Declare, Forget, Rows, Export, Query, ExportQuery, Lineage, LineageIndex, Quality}

// Site names an environment in a query.
type Site struct {
	Environment string `query:"environment" doc:"development, or by default production"`
}

func environment(name string) (task.Environment, error) {
	return workspace.ParseEnvironment(cmp.Or(name, string(task.Production)))
}

func reading(id, path, summary, about string) api.Route {
	return api.Route{ID: id, Path: path, Area: api.Tables, Needs: api.Viewer, Summary: summary, About: about}
}
