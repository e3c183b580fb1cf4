package spec

import (
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
)

// Address names a server, by a URL without a password or by a connection. A sink's may be a folder's absolute path.
type Address struct {
	URL        string
	Connection string
	Place      fault.Place
}

func (a Address) String() string {
	if a.URL == "" {
		return a.Connection
	}
	return a.URL
}

// Resolve returns the server, and the means to sign in to it.
func (a Address) Resolve(r *connect.Resolver) (*connect.Connection, error) {
	if a.Connection != "" {
		return r.Connection(a.Connection)
	}
	return r.ConnectionAt(a.URL)
}
