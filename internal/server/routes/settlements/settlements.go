// Package settlements is the API for preparing, approving and exporting settlements.
package settlements

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
