package feed

import (
	"context"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/sourcetest"
)

// longestTick is the most that the clock moves between two commits. A machine that stalls then makes nothing late.
const longestTick = 600 * time.Millisecond

// memory has a server, with a log of its own, for each source.
type memory struct {
	bySource, byShard map[string]*sourcetest.Server

	mu        sync.Mutex
	now, read time.Time
}

func openMemory(shards []Shard) *memory {
	m := &memory{bySource: map[string]*sourcetest.Server{}, byShard: map[string]*sourcetest.Server{}, now: time.Now(), read: time.Now()}
	for _, s := range shards {
		if m.bySource[s.Source] == nil {
			m.bySource[s.Source] = &sourcetest.Server{Clock: m.clock}
		}
		m.byShard[s.Name] = m.bySource[s.Source]
		m.byShard[s.Name].Do(func(tx *sourcetest.Tx) {
			for _, t := range s.tables() {
				tx.Create(source.Name{Space: s.Name, Table: t.name}, t.columns...)
			}
		})
	}
	return m
}

func (m *memory) clock() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	read := time.Now()
	m.now, m.read = m.now.Add(min(read.Sub(m.read), longestTick)), read
	return m.now.UnixMicro()
}

func (m *memory) Commit(ctx context.Context, writes ...Write) error {
	if len(writes) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	m.byShard[writes[0].shard].Do(func(tx *sourcetest.Tx) {
		for _, w := range writes {
			var row change.Row
			for _, value := range w.values {
				switch {
				case w.deletes:
				case value == Null:
					row = change.AppendNull(row)
				default:
					row = change.Append(row, value)
				}
			}
			tx.Write(source.Name{Space: w.shard, Table: w.table}, w.values[0], row)
		}
	})
	return nil
}

func (*memory) Close() error { return nil }
