// Package runs is the API for running plans, and reading their results.
package runs

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
