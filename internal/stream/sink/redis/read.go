package redis

import (
	"context"
	"slices"
	"strings"

	client "github.com/redis/go-redis/v9"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

const keysAtOnce = 500

// eachPage visits the hashes under a table's prefix. A key may come twice if the server is resizing its table of keys.
func (h *hashes) eachPage(ctx context.Context, s *change.Schema, visit func(keys []string) error) error {
	pattern := literally.Replace(h.prefixOf(s)) + "*"
	for cursor := uint64(0); ; {
		keys, next, err := h.server.ScanType(ctx, cursor, pattern, keysAtOnce, "hash").Result()
		if err != nil {
			return h.explain("listing the keys of table "+s.Table, err)
		}
		if len(keys) > 0 {
			err = visit(keys)
		}
		if cursor = next; err != nil || cursor == 0 {
			return err
		}
	}
}

func (h *hashes) Scan(ctx context.Context, s *change.Schema, visit func(*change.Change) error) error {
	return h.eachPage(ctx, s, func(keys []string) error { return h.read(ctx, s, keys, visit) })
}

func (h *hashes) Find(ctx context.Context, s *change.Schema, identities []change.Row, visit func(*change.Change) error) error {
	for some := range slices.Chunk(identities, keysAtOnce) {
		keys := make([]string, len(some))
		for i, identity := range some {
			keys[i] = string(appendKey([]byte(h.prefixOf(s)), identity))
		}
		if err := h.read(ctx, s, keys, visit); err != nil {
			return err
		}
	}
	return nil
}

func (h *hashes) read(ctx context.Context, s *change.Schema, keys []string, visit func(*change.Change) error) error {
	p, prefix := h.server.Pipeline(), h.prefixOf(s)
	found := make([]*client.MapStringStringCmd, len(keys))
	for i, key := range keys {
		found[i] = p.HGetAll(ctx, key)
	}
	_, _ = p.Exec(ctx) // each command has its own error
	var row change.Row
	for i, key := range keys {
		fields, err := found[i].Result()
		if err != nil && !client.HasErrorPrefix(err, "WRONGTYPE") {
			return h.explain("reading table "+s.Table, err)
		}
		if len(fields) == 0 {
			continue
		}
		identity, ok := identityOf(s, strings.TrimPrefix(key, prefix))
		if !ok {
			return sink.Stopped("the key "+fault.Quote(key)+" is under the prefix of table "+s.Table+", and names no row of it", "delete it, or choose another prefix with into")
		}
		row = row[:0]
		for _, column := range s.Columns {
			if value, set := fields[column.Name]; set {
				row = change.Append(row, value)
			} else {
				row = change.AppendNull(row)
			}
		}
		c := sink.Identified(s, identity)
		c.Op, c.After = change.Read, row
		if err := visit(&c); err != nil {
			return err
		}
	}
	return nil
}
