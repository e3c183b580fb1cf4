// Package flows is the API for editing, reviewing and releasing flows.
package flows

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
