package sourcetest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/stream/source"
)

type connection struct {
	*Server
	wanted func(source.Name) bool
}

// Open connects to the server.
func (s *Server) Open(wanted func(source.Name) bool) source.Database { return &connection{s, wanted} }

func position(transactions int) source.Position { return source.Position(strconv.Itoa(transactions)) }

func (c *connection) Start(context.Context) (source.Position, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return position(len(c.log)), nil
}

// Follow refuses what has been acknowledged, as a server that has let its log go would.
func (c *connection) Follow(ctx context.Context, after source.Position, to source.Receiver) error {
	next, err := strconv.Atoi(string(after))
	for err == nil && ctx.Err() == nil {
		c.mu.Lock()
		if c.grown == nil {
			c.grown = make(chan struct{})
		}
		log, grown, gone := c.log, c.grown, next < max(c.purged, c.acked)
		c.mu.Unlock()
		if gone {
			return source.Stopped("the log has been purged", source.Resync("it"))
		}
		for ; next < len(log) && err == nil; next++ {
			err = c.hand(log[next], next, to)
		}
		if err == nil {
			select {
			case <-grown:
			case <-ctx.Done():
			}
		}
	}
	return cmp.Or(err, context.Cause(ctx))
}

func (c *connection) hand(txn transaction, place int, to source.Receiver) error {
	id := strconv.Itoa(place)
	if err := to.Begin(source.Txn{ID: id, Position: id, Committed: txn.committed}); err != nil {
		return err
	}
	for _, event := range txn.events {
		if c.Fault != nil {
			if err := c.Fault(); err != nil {
				return err
			}
		}
		if err := event(c, to); err != nil {
			return err
		}
	}
	return to.Commit(position(place + 1))
}

func (c *connection) Ack(at source.Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	acked, _ := strconv.Atoi(string(at))
	c.acked = max(c.acked, acked)
}

func (c *connection) Tables(context.Context) (tables []*source.Table, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, t := range c.tables {
		if c.wanted(name) {
			tables = append(tables, t.Table)
		}
	}
	slices.SortFunc(tables, func(a, b *source.Table) int { return cmp.Compare(a.String(), b.String()) })
	return tables, nil
}

func (c *connection) Mark(_ context.Context, payload string) error {
	c.Do(func(tx *Tx) {
		tx.events = append(tx.events, func(_ *connection, to source.Receiver) error { return to.Marker(payload) })
	})
	return nil
}

func (c *connection) Read(_ context.Context, r source.Range) (*source.Chunk, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tables[r.Name]
	if t == nil {
		return &source.Chunk{}, nil
	}
	chunk := &source.Chunk{Table: t.Table, Last: true}
	for _, key := range r.Keys {
		if cell, _ := key.Next(); t.rows[string(cell)] != nil {
			chunk.Rows = append(chunk.Rows, t.rows[string(cell)])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(t.rows)) {
		if len(r.Keys) > 0 || len(r.After) > 0 && key <= string(r.After.Cells(nil)[0]) {
			continue
		}
		if chunk.Last = len(chunk.Rows) < r.Rows; !chunk.Last {
			break
		}
		chunk.Rows = append(chunk.Rows, t.rows[key])
	}
	return chunk, nil
}

// Retained counts transactions.
func (c *connection) Retained(_ context.Context, after source.Position) (int64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	read, err := strconv.Atoi(string(after))
	return int64(len(c.log) - read), err
}

func (*connection) Include(context.Context, []*source.Table) error  { return nil }
func (*connection) Check(context.Context) ([]source.Finding, error) { return nil, nil }
func (*connection) Release(context.Context) error                   { return nil }
func (*connection) Announces() bool                                 { return true }
func (*connection) Close()                                          {}
