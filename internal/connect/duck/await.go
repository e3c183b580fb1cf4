package duck

import (
	"context"
	"database/sql"
)

// Await waits until no other session holds a lock, and holds it until this one ends.
func Await(ctx context.Context, conn *sql.Conn, lock string) error {
	return conn.Raw(func(raw any) error {
		_, err := raw.(*session).call(ctx, &Request{Lock: lock, Patient: true})
		return err
	})
}
