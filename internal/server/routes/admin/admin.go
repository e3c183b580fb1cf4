// Package admin is the API for workspaces, members, grants, connections and the books' upkeep.
package admin

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
