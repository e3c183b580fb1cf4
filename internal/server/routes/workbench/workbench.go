// Package workbench is the API for breaks and the requests about them.
package workbench

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
