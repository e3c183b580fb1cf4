// Package capture gives a Go program the changes that "tieout capture" publishes.
//
// [Open] the capture's file, and [Client.Subscribe] to some of its tables. Changes
// come in order for each row, with safe points: once a table's safe point is T, every
// change timed at or before T, in every shard, has been delivered. A subscriber delays
// neither the capture nor another subscriber, and needs no access to the sources.
package capture

import (
	"context"
	"sync"

	"github.com/tieout/tieout"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/transport"
)

// ErrExpired is among the causes of an error if changes that a subscription should deliver are no longer kept.
var ErrExpired = bus.ErrExpired

// Options says how a capture's servers are reached.
type Options struct {
	// Resolver finds named connections, and can refuse an access. Nil allows all.
	Resolver *tieout.Resolver
}

// Client reads one capture. It is safe for concurrent use.
type Client struct {
	file     *spec.Capture
	resolver *connect.Resolver
	bus      bus.Bus

	mu     sync.Mutex
	index  *index.Index // opened at its first use
	closed bool
}

// Open reads a capture's file, and connects to its Kafka or opens its journal. The capture
// need not be running. A fault that the user can mend is a [tieout.Error] or [tieout.Errors].
func Open(ctx context.Context, path string, o Options) (*Client, error) {
	file, err := spec.Load(path)
	if err != nil {
		return nil, err
	}
	c := &Client{file: file, resolver: new(connect.Resolver)}
	if o.Resolver != nil {
		c.resolver.Connections = o.Resolver.Connections
		if allow := o.Resolver.Allow; allow != nil {
			c.resolver.Allow = func(a connect.Access) error {
				return allow(tieout.Access{Kind: a.Kind, Name: a.Name, Write: a.Write, For: a.For})
			}
		}
	}
	if c.bus, err = transport.Open(ctx, c.resolver, file); err != nil {
		return nil, err
	}
	return c, nil
}

// Tables returns the names of the logical tables, in the file's order.
func (c *Client) Tables() []string {
	names, _ := c.file.TablesNamed(nil) // only a wrong name fails
	return names
}

// Close ends the client's connections. Its subscriptions then fail.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	c.closed = true
	c.bus.Close()
	if c.index != nil {
		c.index.Close()
	}
}
