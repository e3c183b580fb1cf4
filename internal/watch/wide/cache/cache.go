// Package cache stands in front of a wide table's lookups: in the process, and behind that perhaps in Redis.
//
// The caller says which version of an entry it needs, and is given no other. So nothing depends on a deletion
// reaching the cache, and Redis may go away, come back with old entries, or be shared by processes at other points.
package cache

import (
	"context"
	"log/slog"
	"math"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/tieout/tieout/internal/connect"
	capture "github.com/tieout/tieout/internal/stream/spec"
)

// overhead is about what an entry costs beyond its bytes.
const overhead = 160

// Options are those of a Cache.
type Options struct {
	// Prefix starts every key in Redis. An entry that was written with another Meaning is not found.
	Prefix, Meaning string
	TTL             time.Duration
	Bytes           int64
	// Redis is the zero address for none.
	Redis    capture.Address
	Resolver *connect.Resolver
	Log      *slog.Logger
}

// Entry is a key and its value at one version. A value may not be changed. One that is nil is not put in Redis.
type Entry struct {
	Key     string
	Version uint64
	Value   []byte
}

// Cache serves one goroutine.
type Cache struct {
	near *otter.Cache[string, Entry]
	far  *remote
}

// Open reaches no server.
func Open(o Options) (c *Cache, err error) {
	c = new(Cache)
	if o.Redis.String() != "" {
		if c.far, err = openRemote(o); err != nil {
			return nil, err
		}
	}
	c.near = otter.Must(&otter.Options[string, Entry]{
		MaximumWeight:    uint64(max(o.Bytes, 1)),
		Weigher:          func(key string, e Entry) uint32 { return uint32(min(overhead+len(key)+len(e.Value), math.MaxUint32)) },
		ExpiryCalculator: otter.ExpiryWriting[string, Entry](o.TTL),
		Executor:         func(evict func()) { evict() },
	})
	return c, nil
}

// Close ends the cache's goroutines and connections.
func (c *Cache) Close() {
	if c.near.StopAllGoroutines(); c.far != nil {
		_ = c.far.server.Close() // nothing is waiting to be written
	}
}

// Get fills in the values of entries, with load for those that are not cached. Only load can make it fail.
func (c *Cache) Get(ctx context.Context, entries []*Entry, load func(missing []*Entry) error) error {
	var notNear []*Entry
	for _, e := range entries {
		if had, ok := c.near.GetIfPresent(e.Key); ok && had.Version == e.Version {
			e.Value = had.Value
		} else {
			notNear = append(notNear, e)
		}
	}
	missing := notNear
	if c.far != nil && len(missing) > 0 {
		missing = c.far.get(ctx, missing)
	}
	if len(missing) > 0 {
		if err := load(missing); err != nil {
			return err
		}
		if c.far != nil {
			c.far.put(ctx, missing)
		}
	}
	for _, e := range notNear {
		c.near.Set(strings.Clone(e.Key), Entry{Version: e.Version, Value: e.Value})
	}
	return nil
}
