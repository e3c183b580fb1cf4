package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/source"
)

// relation is a table or a partition in the catalogue.
type relation struct {
	source.Name
	oid, file    uint32
	parent       uint32 // of a partition
	attached     uint32 // the transaction that made it a partition
	partitioned  bool
	foreign      bool
	logged, full bool   // full is REPLICA IDENTITY FULL
	member       uint32 // see entry.Member
	filtered     bool   // the publication has only some of its rows or columns

	// The rest is for wanted tables.
	partitions []*relation // at any depth
	eclipsed   *relation   // a table above it that is not wanted, as which it is published
	keyed      bool        // the file names its key
	shape      *shape
	userTypes  []userType
	table      *source.Table
}

func (r *relation) parts() (parts []part) {
	for _, p := range r.partitions {
		parts = append(parts, part{p.oid, p.file, p.attached})
	}
	return parts
}

// family is the table and its partitions.
func (r *relation) family() []*relation { return append([]*relation{r}, r.partitions...) }

func oidsOf(relations []*relation) []uint32 {
	oids := make([]uint32, len(relations))
	for i, r := range relations {
		oids[i] = r.oid
	}
	return oids
}

// listRelations returns all of the users' tables, in the order of their names. It locks none.
func (d *database) listRelations(ctx context.Context, q querier, p publicationState) ([]*relation, error) {
	bySchema, filtered := "NULL", "false"
	if d.version >= filtersVersion {
		bySchema = "(SELECT s.oid FROM pg_publication_namespace s WHERE s.pnpubid = $1 AND s.pnnspid = n.oid)"
		filtered = "m.prqual IS NOT NULL OR m.prattrs IS NOT NULL"
	}
	rows, _ := q.Query(ctx, `SELECT n.nspname, c.relname, c.oid, c.relfilenode, coalesce(i.inhparent, 0), coalesce(i.xmin, '0'),
			c.relkind = 'p', c.relkind = 'f', c.relpersistence = 'p', c.relreplident = 'f',
			coalesce(m.oid, `+bySchema+`, CASE WHEN $2 THEN $1::oid ELSE 0::oid END), `+filtered+`
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN pg_inherits i ON c.relispartition AND i.inhrelid = c.oid AND NOT i.inhdetachpending
		LEFT JOIN pg_publication_rel m ON m.prrelid = c.oid AND m.prpubid = $1
		WHERE (c.relkind IN ('r', 'p') OR c.relkind = 'f' AND c.relispartition) AND c.relpersistence <> 't'
			AND c.oid >= 16384 AND n.nspname <> 'information_schema'
		ORDER BY 1, 2`, p.oid, p.allTables)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*relation, error) {
		r := &relation{}
		return r, row.Scan(&r.Space, &r.Table, &r.oid, &r.file, &r.parent, &r.attached, &r.partitioned, &r.foreign, &r.logged, &r.full, &r.member, &r.filtered)
	})
}

// roots returns the wanted tables that are not partitions of wanted ones, and gives each its partitions.
func roots(all []*relation, wanted func(source.Name) bool) (found []*relation) {
	byOID, isWanted := make(map[uint32]*relation, len(all)), map[uint32]bool{}
	for _, r := range all {
		if byOID[r.oid] = r; wanted(r.Name) {
			isWanted[r.oid] = true
		}
	}
	for _, r := range all {
		var top *relation
		for above := r; above != nil; above = byOID[above.parent] {
			if isWanted[above.oid] {
				top = above
			} else if above != r && above.member != 0 {
				r.eclipsed = above
			}
		}
		if top == r {
			found = append(found, r)
		} else if top != nil {
			top.partitions = append(top.partitions, r)
		}
	}
	return found
}
