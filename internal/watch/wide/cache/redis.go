package cache

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/sink/redis/dial"
)

// Redis is left alone after a call that failed or was slow, for so long that it costs about a tenth of the time at most.
const (
	patience     = 500 * time.Millisecond
	slow         = 100 * time.Millisecond
	restFactor   = 10
	shortestRest = time.Second
)

type remote struct {
	Options
	connection *connect.Connection
	server     *redis.Client
	restUntil  time.Time
	away       bool
}

func openRemote(o Options) (*remote, error) {
	c, err := o.Redis.Resolve(o.Resolver)
	if err != nil {
		return nil, err
	}
	server, err := dial.Client(o.Resolver, c, patience)
	if errors.Is(err, dial.ErrAddress) {
		return nil, &fault.Error{Place: o.Redis.Place, Problem: "the cache's address is not that of a Redis database", Mend: dial.AddressMend}
	} else if err != nil {
		return nil, err
	}
	return &remote{Options: o, connection: c, server: server}, nil
}

func (r *remote) key(e *Entry) string { return r.Prefix + hex.EncodeToString([]byte(e.Key)) }

// seal starts a stored value. It is right only for this meaning, key, version and value.
func (r *remote) seal(e *Entry, value string) string {
	hash := xxh3.Hash128(append(append(binary.BigEndian.AppendUint64([]byte(r.Meaning), e.Version), e.Key...), value...)).Bytes()
	return string(hash[:])
}

const sealBytes = 16

func (r *remote) try(ctx context.Context, call func(context.Context) error) {
	start := time.Now()
	if start.Before(r.restUntil) {
		return
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := call(limited)
	if took := time.Since(start); err != nil || took > slow {
		r.restUntil = time.Now().Add(max(restFactor*took, shortestRest))
	}
	switch {
	case ctx.Err() != nil:
	case err != nil && !r.away:
		r.Log.Warn("the cache cannot be used, so lookups go without it", "cache", r.connection.Address(), "cause", r.connection.Scrub(err.Error()))
	case err == nil && r.away:
		r.Log.Info("the cache is back", "cache", r.connection.Address())
	}
	r.away = err != nil
}

// get returns the entries that it could not fill in.
func (r *remote) get(ctx context.Context, entries []*Entry) (missing []*Entry) {
	var values []any
	r.try(ctx, func(ctx context.Context) (err error) {
		keys := make([]string, len(entries))
		for i, e := range entries {
			keys[i] = r.key(e)
		}
		values, err = r.server.MGet(ctx, keys...).Result()
		return err
	})
	if len(values) != len(entries) {
		return entries
	}
	for i, e := range entries {
		if stored, _ := values[i].(string); len(stored) >= sealBytes && strings.HasPrefix(stored, r.seal(e, stored[sealBytes:])) {
			e.Value = []byte(stored[sealBytes:])
		} else {
			missing = append(missing, e)
		}
	}
	return missing
}

func (r *remote) put(ctx context.Context, entries []*Entry) {
	if entries = slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool { return e.Value == nil }); len(entries) == 0 {
		return
	}
	r.try(ctx, func(ctx context.Context) error {
		pipe := r.server.Pipeline()
		for _, e := range entries {
			pipe.Set(ctx, r.key(e), r.seal(e, string(e.Value))+string(e.Value), r.TTL)
		}
		_, err := pipe.Exec(ctx)
		return err
	})
}
