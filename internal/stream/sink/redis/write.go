package redis

import (
	"context"
	"encoding/json"
	"slices"

	client "github.com/redis/go-redis/v9"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

func (h *hashes) Apply(ctx context.Context, b *feed.Batch) error {
	h.state.Advance(b.Position, b.Safe)
	return h.explain("writing to the sink", h.write(ctx, b.Changes))
}

func (h *hashes) Repair(ctx context.Context, changes []change.Change) error {
	return h.explain("repairing the sink", h.write(ctx, changes))
}

func (h *hashes) write(ctx context.Context, changes []change.Change) error {
	var commands [][]any
	for _, step := range sink.Net(changes) {
		switch s := step[0].Schema; {
		case change.Find(s.Columns, originField) >= 0:
			return sink.Stopped("table "+s.Table+" has a column named "+originField+", which the sink needs for itself", "leave the column out with omit")
		case step[0].Op != change.Truncate:
			commands = h.appendCommands(commands, step)
		default:
			if err := h.commit(ctx, commands); err != nil {
				return err
			}
			if err := h.truncate(ctx, s, step[0].Origins()); err != nil {
				return err
			}
			commands = nil
		}
	}
	text, err := json.Marshal(h.state)
	if err == nil {
		err = h.commit(ctx, append(commands, []any{"hset", h.stateKey, "state", text}))
	}
	h.stored = string(text)
	return err
}

// appendCommands deletes the rows' hashes, so that no field outlives its value, and makes those that are stored afresh.
func (h *hashes) appendCommands(commands [][]any, step sink.Step) [][]any {
	s := step[0].Schema
	names := make([]any, len(s.Columns))
	for i, c := range s.Columns {
		names[i] = c.Name
	}
	var identity change.Row
	key := []byte(h.prefixOf(s))
	prefix, unlink := len(key), append(make([]any, 0, len(step)+1), "unlink")
	for _, c := range step {
		identity = c.Identity(identity[:0])
		key = appendKey(key[:prefix], identity)
		unlink = append(unlink, string(key))
	}
	if commands = append(commands, unlink); step[0].Op == change.Delete {
		return commands
	}
	words := make([]any, 0, len(step)*(4+2*len(names)))
	for i, c := range step {
		from, row := len(words), c.After
		words = append(words, "hset", unlink[i+1])
		for _, name := range names {
			var cell change.Cell
			if cell, row = row.Next(); cell != nil {
				words = append(words, name, []byte(cell))
			}
		}
		// A hash with no field cannot exist.
		if s.Merged || len(words) == from+2 {
			words = append(words, originField, c.Origin)
		}
		commands = append(commands, words[from:])
	}
	return commands
}

// truncate goes a page at a time, since the server does nothing else during a transaction.
func (h *hashes) truncate(ctx context.Context, s *change.Schema, origins []string) error {
	return h.eachPage(ctx, s, func(keys []string) error {
		var found []*client.SliceCmd
		if origins != nil {
			if _, err := h.server.Pipelined(ctx, func(p client.Pipeliner) error {
				for _, key := range keys {
					found = append(found, p.HMGet(ctx, key, originField))
				}
				return nil
			}); err != nil {
				return err
			}
		}
		unlink := []any{"unlink"}
		for i, key := range keys {
			if origins != nil {
				if origin, _ := found[i].Val()[0].(string); !slices.Contains(origins, origin) {
					continue
				}
			}
			unlink = append(unlink, key)
		}
		if len(unlink) == 1 {
			return nil
		}
		return h.commit(ctx, [][]any{unlink})
	})
}
