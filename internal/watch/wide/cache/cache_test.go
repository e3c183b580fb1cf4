package cache

import (
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/tieout/tieout/internal/connect"
	capture "github.com/tieout/tieout/internal/stream/spec"
)

func open(t *testing.T, address, meaning string) *Cache {
	t.Helper()
	o := Options{Prefix: "w.", Meaning: meaning, TTL: time.Minute, Bytes: 1 << 20, Resolver: &connect.Resolver{}, Log: slog.New(slog.DiscardHandler)}
	if address != "" {
		o.Redis = capture.Address{URL: "redis://" + address}
	}
	c, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// expect asks for one key, of which the store has some value.
func expect(t *testing.T, c *Cache, version uint64, stored, want string) {
	t.Helper()
	e := &Entry{Key: "k", Version: version}
	err := c.Get(t.Context(), []*Entry{e}, func(missing []*Entry) error {
		missing[0].Value = []byte(stored)
		return nil
	})
	if err != nil || string(e.Value) != want {
		t.Fatalf("got %q, want %q: %v", e.Value, want, err)
	}
}

func TestEntryIsUsedOnlyAtItsVersion(t *testing.T) {
	c := open(t, "", "a")
	expect(t, c, 1, "old", "old")
	expect(t, c, 1, "unread", "old")
	expect(t, c, 2, "new", "new")
}

func TestRedisIsSharedAndNotTrusted(t *testing.T) {
	server := miniredis.RunT(t)
	another := func() *Cache { return open(t, server.Addr(), "a") }
	for len(server.Keys()) == 0 { // a busy machine may make a call slow
		expect(t, another(), 1, "old", "old")
	}
	expect(t, another(), 1, "unread", "old")
	server.FastForward(time.Minute)
	expect(t, another(), 1, "expired", "expired")
	expect(t, open(t, server.Addr(), "b"), 1, "another table's", "another table's")
	expect(t, another(), 2, "new", "new")
	sealed, _ := server.Get("w.6b")
	for _, damaged := range []string{"", "x", sealed + "x"} {
		if err := server.Set("w.6b", damaged); err != nil {
			t.Fatal(err)
		}
		expect(t, another(), 2, "new", "new")
	}
}

func TestRedisThatIsAwayIsLeftAlone(t *testing.T) {
	server := miniredis.RunT(t)
	c := open(t, server.Addr(), "a")
	server.SetError("LOADING")
	if expect(t, c, 1, "a", "a"); !c.far.away {
		t.Fatal("the failure was not noticed")
	}
	server.SetError("")
	c.far.restUntil = time.Now().Add(time.Hour)
	calls := server.CommandCount()
	if expect(t, c, 2, "b", "b"); server.CommandCount() != calls {
		t.Error("Redis was called during its rest")
	}
	c.far.restUntil = time.Time{}
	if expect(t, c, 3, "c", "c"); c.far.away {
		t.Error("Redis was not tried again")
	}
}

func TestSilentRedisIsGivenUp(t *testing.T) {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = silent.Close() })
	expect(t, open(t, silent.Addr().String(), "a"), 1, "a", "a")
}
