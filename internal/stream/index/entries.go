package index

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
)

// Entry is what the index keeps of a change.
type Entry struct {
	Table     string    `json:"table"`
	ID        string    `json:"id"`
	Op        string    `json:"op"`
	Time      time.Time `json:"time"`
	Namespace string    `json:"namespace,omitempty"`
	// Key has the key's values, with bytes in base64. For a truncation it has the origins.
	Key      []string `json:"key"`
	Checksum Sum      `json:"checksum"`

	seq int64
}

func (e *entry) shown(table string) Entry {
	namespace, key := e.key.Next()
	shown := Entry{
		Table: table, ID: fmt.Sprintf("%s:%d:%d", e.source, e.time, e.seq), Op: e.op.String(), Time: time.UnixMicro(e.time).UTC(),
		Namespace: string(namespace), Key: []string{}, Checksum: e.sum, seq: e.seq,
	}
	for len(key) > 0 {
		var cell change.Cell
		cell, key = key.Next()
		shown.Key = append(shown.Key, string(cell))
	}
	return shown
}

// Entries visits the chosen changes, a slice at a time. With a Key that is the row's
// history, in order. Otherwise those of one slice come in any order.
func (x *Index) Entries(ctx context.Context, q Query, visit func(Entry) error) error {
	return x.read(ctx, q, func(s *selection) error {
		if len(q.Key) == 0 {
			return x.scan(ctx, s, func(e *entry) error { return visit(e.shown(q.Table)) })
		}
		stored, err := x.slices(ctx, q.Table, s.span)
		if err != nil {
			return err
		}
		var history []Entry
		for i, h := range stored {
			if err := x.scanSlice(ctx, s, h.slice, func(e *entry) error {
				history = append(history, e.shown(q.Table))
				return nil
			}); err != nil {
				return err
			}
			slices.SortFunc(history, func(a, b Entry) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.seq, b.seq)) })
			// Slices overlap where their length was changed.
			for len(history) > 0 && (i+1 == len(stored) || history[0].Time.UnixMicro() < stored[i+1].slice) {
				if err := visit(history[0]); err != nil {
					return err
				}
				history = history[1:]
			}
		}
		return nil
	})
}
