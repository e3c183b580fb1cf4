// Package workbench is the API for breaks and the requests about them.
package workbench

import (
	"context"

	"github.com/tieout/tieout/internal/server/api"
)

// All are its endpoints.
var All = []api.Endpoint{
	List, Export, Get, Show, Suggest, Weigh, Choices,
	Assign, Comment, Match, WriteOff, Unmatch, Reopen, Unflag,
	Requests, GetRequest, Approve, Reject, Withdraw,
	Views, SaveView, DeleteView, ShareView, DeleteSharedView,
}

// indexed is the context in which the package breaks uses the server's index.
func indexed(c *api.Call) context.Context { return c.Index.Attach(c, c.Session.Workspace) }
