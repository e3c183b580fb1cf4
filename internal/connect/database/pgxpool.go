package database

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// PostgresPool returns the driver's own kind of pool, for settings from PostgresConfig. It connects when it is used.
func PostgresPool(config *pgx.ConnConfig, size int32) (*pgxpool.Pool, error) {
	// Only the pool's defaults are wanted. The empty paths keep the driver from reading the user's files.
	pool, err := pgxpool.ParseConfig("passfile='' sslcert='' sslkey='' sslrootcert='' sslmode=disable")
	if err != nil {
		return nil, err
	}
	pool.ConnConfig, pool.MaxConns = config, size
	return pgxpool.NewWithConfig(context.Background(), pool)
}
