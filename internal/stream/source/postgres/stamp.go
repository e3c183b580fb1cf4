package postgres

import "context"

// stampQuery digests the rows of the catalogue that a survey reads, with the columns of just some relations.
// A statement that changes a row gives it a new xmin. Temporary tables come and go too often to count.
const stampQuery = `SELECT coalesce(sum(hashtext(xmin::text)), 0) FROM (
	SELECT xmin FROM pg_class WHERE oid >= 16384 AND relkind IN ('r', 'p', 'f') AND relpersistence <> 't'
	UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY($1) AND attnum > 0
	UNION ALL SELECT xmin FROM pg_index WHERE indrelid = ANY($1) AND indisprimary
	UNION ALL SELECT xmin FROM pg_namespace
	UNION ALL SELECT xmin FROM pg_inherits
	UNION ALL SELECT xmin FROM pg_enum
	UNION ALL SELECT xmin FROM pg_publication
	UNION ALL SELECT xmin FROM pg_publication_rel`

// stamp stays the same while a survey would find what the last one did, and costs far less.
func (d *database) stamp(ctx context.Context, relations []uint32) (stamp int64, err error) {
	query := stampQuery
	if d.version >= filtersVersion {
		query += " UNION ALL SELECT xmin FROM pg_publication_namespace"
	}
	err = d.pool.QueryRow(ctx, query+") versions", relations).Scan(&stamp)
	return stamp, err
}
