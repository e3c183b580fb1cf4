// Package live is the API for watches and captures: their status, the gate, the index and the quarantine.
package live

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
