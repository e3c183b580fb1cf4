// Package plans is the API for drafting, checking, editing and previewing plans.
package plans

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
