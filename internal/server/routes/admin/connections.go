package admin

import (
	"net/http"

	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/homes"
)

// ListConnectionsInput asks for a page of an environment's.
type ListConnectionsInput struct {
	InEnvironment
	api.Paging
}

// ConnectionPage is some of an environment's.
type ConnectionPage struct {
	Connections []workspace.Connection `json:"connections"`
	FileProblem string                 `json:"file_problem,omitempty" doc:"Why the environment's connections file cannot be read, if it cannot"`
	Next        string                 `json:"next,omitempty"`
}

// ListConnections is also for those who write or run what uses them.
var ListConnections = api.Define(api.Route{
	ID: "list-connections", Path: "/connections", Area: api.Workspace, Needs: api.Operator | api.Developer,
	Summary: "List an environment's connections, without their secrets",
}, func(c *api.Call, in *ListConnectionsInput) (*ConnectionPage, error) {
	e, err := environment(in.Environment)
	if err != nil {
		return nil, err
	}
	all, err := workspace.ListConnections(c, c.Session, e)
	if err != nil {
		return nil, err
	}
	page := &ConnectionPage{FileProblem: all.FileProblem}
	page.Connections, page.Next = api.Cut(all.Connections, in.Paging, func(c workspace.Connection) string { return c.Name })
	return page, nil
})

// Kinds are all that there are.
type Kinds struct {
	Kinds []workspace.ConnectionKind `json:"kinds"`
}

// ListConnectionKinds says what SaveConnection takes.
var ListConnectionKinds = api.Define(api.Route{
	ID: "list-connection-kinds", Path: "/connections/kinds", Area: api.Workspace, Needs: api.Viewer,
	Summary: "List the kinds of connection, with their settings and secrets",
}, func(*api.Call, *api.None) (*Kinds, error) { return &Kinds{workspace.ConnectionKinds}, nil })

// SaveConnectionInput is a whole connection.
type SaveConnectionInput struct {
	Body struct {
		Environment string `json:"environment,omitempty" doc:"development, or by default production"`
		workspace.Definition
	}
}

// SaveConnection encrypts the secrets, which nothing gives back.
var SaveConnection = api.Define(api.Route{
	ID: "save-connection", Method: http.MethodPut, Path: "/connections", Area: api.Workspace, Needs: api.Administrator, Secret: true,
	Summary: "Add or replace a connection", About: "Its secrets are encrypted, and never shown again. Its host must be allowed before it can be used.",
}, func(c *api.Call, in *SaveConnectionInput) (*workspace.Change, error) {
	e, err := environment(in.Body.Environment)
	if err != nil {
		return nil, err
	}
	return workspace.SaveConnection(c, c.Session, e, in.Body.Definition)
})

// ConnectionInput names one.
type ConnectionInput struct {
	InEnvironment
	Name string `query:"name"`
}

// RemoveConnection cannot be undone.
var RemoveConnection = api.Define(api.Route{
	ID: "remove-connection", Method: http.MethodDelete, Path: "/connections", Area: api.Workspace, Needs: api.Administrator,
	Summary: "Remove a connection with its secrets",
}, func(c *api.Call, in *ConnectionInput) (*workspace.Change, error) {
	e, err := environment(in.Environment)
	if err != nil {
		return nil, err
	}
	return workspace.RemoveConnection(c, c.Session, e, in.Name)
})

// TestConnectionInput names one that is saved.
type TestConnectionInput struct {
	Body struct {
		Environment string `json:"environment,omitempty" doc:"development, or by default production"`
		Name        string `json:"name"`
	}
}

// TestConnection answers 200 also for one that does not work.
var TestConnection = api.Define(api.Route{
	ID: "test-connection", Method: http.MethodPost, Path: "/connections/test", Area: api.Workspace, Needs: api.Administrator, Secret: true,
	Summary: "Reach a connection's server as a plan would, and say what came of it",
}, func(c *api.Call, in *TestConnectionInput) (*homes.Trial, error) {
	home, err := homes.Named(c, c.Session, in.Body.Environment)
	if err != nil {
		return nil, err
	}
	return home.Try(c, in.Body.Name), nil
})
