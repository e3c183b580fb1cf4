package admin

import (
	"cmp"
	"net/http"

	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
)

// InEnvironment names one in a query.
type InEnvironment struct {
	Environment string `query:"environment" doc:"development, or by default production"`
}

func environment(name string) (task.Environment, error) {
	return workspace.ParseEnvironment(cmp.Or(name, string(task.Production)))
}

// Show gives the overview.
var Show = api.Define(api.Route{
	ID: "show-workspace", Path: "/settings", Area: api.Workspace, Needs: api.Viewer,
	Summary: "Get both environments and all the rules, without the server's paths",
}, func(c *api.Call, _ *api.None) (*workspace.Overview, error) {
	overview, err := workspace.Show(c, c.Session)
	overview.HidePaths()
	return overview, err
})

// Capacity is what a workspace's administrator may set of an environment. What is left out stays.
type Capacity struct {
	Schemas  map[string]string `json:"schemas,omitempty" doc:"Real names, added to those that there are. An empty one is removed"`
	Slots    *int              `json:"slots,omitempty" doc:"How many tasks work at once; 0 brings back 8"`
	Reserved *int              `json:"reserved,omitempty" doc:"How many of the slots are kept for core work"`
}

func (c Capacity) setting() workspace.Setting {
	return workspace.Setting{Schemas: c.Schemas, Slots: c.Slots, Reserved: c.Reserved}
}

// SetEnvironmentInput is a change to one.
type SetEnvironmentInput struct {
	Body struct {
		Environment string `json:"environment" doc:"development or production"`
		Capacity
	}
}

func set(c *api.Call, name string, setting workspace.Setting) (*workspace.Change, error) {
	e, err := workspace.ParseEnvironment(name)
	if err != nil {
		return nil, err
	}
	return forMembers(workspace.Set(c, c.Session, e, setting))
}

// SetEnvironment changes what is the workspace's own affair.
var SetEnvironment = api.Define(api.Route{
	ID: "set-environment", Method: http.MethodPatch, Path: "/settings", Area: api.Workspace, Needs: api.Administrator,
	Summary: "Change an environment's schemas and slots",
}, func(c *api.Call, in *SetEnvironmentInput) (*workspace.Change, error) {
	return set(c, in.Body.Environment, in.Body.setting())
})

// SetSchemaInput names one schema.
type SetSchemaInput struct {
	Body struct {
		Environment string `json:"environment" doc:"development or production"`
		Name        string `json:"name" doc:"As flows write it"`
		RealName    string `json:"real_name,omitempty" doc:"As the databases have it. Leave it out for the same"`
	}
}

// SetSchema is SetEnvironment for one schema.
var SetSchema = api.Define(api.Route{
	ID: "set-schema", Method: http.MethodPut, Path: "/schemas", Area: api.Workspace, Needs: api.Administrator,
	Summary: "Give a schema another real name in an environment",
}, func(c *api.Call, in *SetSchemaInput) (*workspace.Change, error) {
	return set(c, in.Body.Environment, workspace.Setting{Schemas: map[string]string{in.Body.Name: in.Body.RealName}})
})

// DescribeBooks gives the workspace's share of them.
var DescribeBooks = api.Define(api.Route{
	ID: "describe-books", Path: "/books", Area: api.Workspace, Needs: api.Viewer, Summary: "Get the workspace's retention and sizes",
}, func(c *api.Call, _ *api.None) (*upkeep.Info, error) {
	info, err := upkeep.Describe(c, c.Session)
	if err != nil {
		return nil, withoutPlaces(err)
	}
	if info.Books, info.Files = "on the server", "on the server"; info.FilesProblem != "" {
		info.FilesProblem = "the server cannot reach them; tell its administrator"
	}
	return info, nil
})

// Prune is safe while the books are in use.
var Prune = api.Define(api.Route{
	ID: "prune-books", Method: http.MethodPost, Path: "/books/prune", Area: api.Workspace, Needs: api.Administrator,
	Summary: "Remove the kept files of dates past retention, and those that killed runs left",
}, func(c *api.Call, _ *api.None) (*upkeep.Pruned, error) {
	pruned, err := upkeep.Prune(c, c.Session)
	return pruned, withoutPlaces(err)
})
