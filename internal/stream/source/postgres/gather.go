package postgres

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// blockBytes is the memory that rows share.
const blockBytes = 64 << 10

// gatherer fills a chunk from its cursor.
type gatherer struct {
	source.Chunk
	types       []*dataType
	rows, bytes int // the limits
	size        int
	row, block  change.Row
}

func (g *gatherer) full() bool { return len(g.Rows) >= g.rows || g.size > g.bytes }

// gather fetches about as many rows as still fit, so that a table of large ones is not read far past the limit.
func (g *gatherer) gather(ctx context.Context, tx pgx.Tx) error {
	for count := 16; ; count = min(16*count, g.rows-len(g.Rows), (g.bytes-g.size)/(g.size/len(g.Rows)+1)) + 1 {
		fetched, kept := 0, len(g.Rows)
		result := tx.Conn().PgConn().ExecParams(ctx, "FETCH "+strconv.Itoa(count)+" FROM chunk", nil, nil, nil, nil)
		var bad error
		for ; result.NextRow(); fetched++ {
			if !g.full() && bad == nil {
				bad = g.add(result.Values())
			}
		}
		if _, err := result.Close(); err != nil {
			return err
		}
		if more := fetched > len(g.Rows)-kept; bad != nil || more || fetched < count {
			g.Last = !more
			return bad
		}
		if g.size > g.bytes {
			return nil
		}
	}
}

func (g *gatherer) add(values [][]byte) error {
	g.row = g.row[:0]
	for i, text := range values {
		var ok bool
		if text == nil {
			g.row = change.AppendNull(g.row)
		} else if g.row, ok = g.types[i].appendValue(g.row, text); !ok {
			return source.Stopped(misspelled(g.Table, i, text), "leave the table out, and report this")
		}
	}
	if len(g.row) > cap(g.block)-len(g.block) {
		g.block = make(change.Row, 0, max(blockBytes, len(g.row)))
	}
	from := len(g.block)
	g.block = append(g.block, g.row...)
	g.Rows, g.size = append(g.Rows, g.block[from:len(g.block):len(g.block)]), g.size+len(g.row)
	return nil
}
