package journal

import (
	"bytes"
	"context"
	"maps"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
)

type writer struct {
	journal *journal
	name    string
	epoch   int64
	err     error
}

func (j *journal) Claim(ctx context.Context, name string) (bus.Writer, error) {
	w := &writer{journal: j, name: name}
	err := j.do(ctx, func(g *group) error {
		g.get([]any{&w.epoch}, `INSERT INTO owners VALUES (?, 1) ON CONFLICT DO UPDATE SET epoch = epoch + 1 RETURNING epoch`, name)
		return nil
	})
	if err == nil {
		err = j.Sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	j.claimed.Store(true)
	return w, nil
}

func (w *writer) Close() { w.err = bus.ErrClosed }

func (w *writer) Commit(ctx context.Context, b *bus.Batch) error {
	if w.err == nil {
		w.err = b.Check()
	}
	if w.err != nil {
		return w.err
	}
	// The job goes on if ctx ends, so it shares nothing with the batch.
	c := commit{safe: maps.Clone(b.Safe), notes: make(map[string][]byte, len(b.Notes))}
	c.blocks, c.highest = pack(b.Records)
	for key, value := range b.Notes {
		c.notes[key] = bytes.Clone(value)
	}
	w.err = w.journal.do(ctx, func(g *group) error {
		var epoch int64
		if g.get([]any{&epoch}, `SELECT epoch FROM owners WHERE name = ?`, w.name); epoch != w.epoch {
			return bus.Fenced(w.name)
		}
		return c.store(g)
	})
	return w.err
}

// commit is a batch that is ready for the file.
type commit struct {
	blocks  []block
	highest map[string]int32
	safe    map[string]int64
	notes   map[string][]byte
}

func (c *commit) store(g *group) error {
	for name, partition := range c.highest {
		if s := g.stream(name); s == nil || int(partition) >= s.partitions {
			return bus.NoPartition(name, partition)
		}
	}
	for name := range c.safe {
		if g.stream(name) == nil {
			return bus.NoPartition(name, 0)
		}
	}
	now := time.Now().UnixMicro()
	for _, b := range c.blocks {
		s := g.streams[b.stream]
		s.last = g.next()
		g.exec(`INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, s.last, b.stream, now, s.safe, s.records, b.newest, b.size, b.data)
		s.records += int64(b.count)
	}
	for name, safe := range c.safe {
		g.streams[name].safe = max(g.streams[name].safe, safe)
	}
	for key, value := range c.notes {
		g.exec(`REPLACE INTO notes VALUES (?, ?, iif(?, NULL, coalesce(?, x'')))`, g.next(), key, value == nil, value)
	}
	return nil
}
