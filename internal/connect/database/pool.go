package database

import (
	"database/sql"

	"github.com/tieout/tieout/internal/connect"
)

// OpenPostgres returns a pool that reaches a PostgreSQL server through the resolver.
// Its errors may hold secrets until the connection has scrubbed them.
func OpenPostgres(r *connect.Resolver, c *connect.Connection) (*sql.DB, error) {
	return openPostgres(r, c, true)
}
