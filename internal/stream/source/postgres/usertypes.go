package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"
)

// userType is an enum or a composite, whose definition says how stored values read.
type userType struct {
	oid, relation uint32
	// parts has the version of each label, oldest first; or one for all of a composite's attributes.
	parts []string
}

// typeMark is what the roster keeps of a userType.
type typeMark struct {
	Parts  int    `json:"parts"`
	Digest uint64 `json:"digest"`
}

// mark covers just the first parts, so that a label which has been added since makes no difference.
func (t userType) mark(parts int) typeMark {
	parts = min(parts, len(t.parts))
	return typeMark{parts, xxh3.HashString(strings.Join(t.parts[:parts], ","))}
}

// readUserTypes returns, by table, those that its columns have at any depth of domains, arrays, ranges and composites.
func readUserTypes(ctx context.Context, q querier, tables []uint32) (map[uint32][]userType, error) {
	rows, _ := q.Query(ctx, `WITH RECURSIVE used(owner, type) AS (
			SELECT attrelid, atttypid FROM pg_attribute WHERE attrelid = ANY($1) AND attnum > 0 AND atttypid >= 16384
			UNION SELECT u.owner, within.type FROM used u JOIN pg_type t ON t.oid = u.type, LATERAL (
				SELECT t.typbasetype UNION ALL SELECT t.typelem
				UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
				UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) within(type)
			WHERE within.type >= 16384)
		SELECT u.owners, t.oid, t.typrelid, CASE t.typtype
			WHEN 'e' THEN ARRAY(SELECT xmin::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid)
			ELSE ARRAY[ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY 1)::text] END
		FROM (SELECT type, array_agg(owner) owners FROM used GROUP BY type) u JOIN pg_type t ON t.oid = u.type WHERE t.typtype IN ('e', 'c')`, tables)
	found := map[uint32][]userType{}
	var owners []uint32
	var t userType
	_, err := pgx.ForEachRow(rows, []any{&owners, &t.oid, &t.relation, &t.parts}, func() error {
		for _, table := range owners {
			found[table] = append(found[table], t)
		}
		t.parts = nil
		return nil
	})
	return found, err
}
