// Package overview is the API for where the books stand: the day, the calendar and the trends.
package overview

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
