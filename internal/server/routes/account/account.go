// Package account is the API for signing in, passwords, tokens and accounts.
package account

import "github.com/tieout/tieout/internal/server/api"

// All are its endpoints.
var All = []api.Endpoint{}
