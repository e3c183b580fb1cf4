// Package tables is the API for the catalogue, queries, lineage and quality.
package tables

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
