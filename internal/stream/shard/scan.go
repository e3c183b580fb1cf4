package shard

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// ChunkBytes ends a chunk that has not reached its number of rows.
const ChunkBytes = 4 << 20

// Read returns some physical rows of a table that must still have its shape.
func Read(ctx context.Context, db source.Database, s *Shape, r source.Range) (rows []change.Row, last bool, err error) {
	r.Name = s.Physical.Name
	chunk, err := db.Read(ctx, r)
	if err != nil {
		return nil, false, err
	}
	if chunk.Table == nil || !slices.Equal(chunk.Table.Columns, s.Physical.Columns) {
		return nil, false, &fault.Error{Problem: r.Name.String() + " was altered or dropped while it was being read", Mend: "run this again"}
	}
	return chunk.Rows, chunk.Last || len(chunk.Rows) == 0, nil
}

// Scan visits each physical row of a table, a chunk at a time, and so as of no single moment.
func Scan(ctx context.Context, db source.Database, s *Shape, chunk int, visit func(change.Row) error) error {
	r := source.Range{Key: s.Order(), Rows: chunk, Bytes: ChunkBytes}
	for {
		rows, last, err := Read(ctx, db, s, r)
		for _, row := range rows {
			if err := visit(row); err != nil {
				return err
			}
		}
		if err != nil || last {
			return err
		}
		r.After = s.Cursor(rows[len(rows)-1])
	}
}
