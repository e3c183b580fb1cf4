// Package flowruns is the API for starting, steering and following the runs of flows.
package flowruns

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
