package location

import (
	"cmp"
	"context"
	"net"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/connect"
)

// link is the way to one server.
type link struct {
	resolver *connect.Resolver
	*connect.Connection
}

// dial gives a connection that fails if the server falls silent, or when ctx ends.
func (l link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	patience := cmp.Or(l.Timeout, time.Minute)
	dialing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := l.resolver.Dial(dialing, network, address)
	if err != nil {
		return nil, err
	}
	return &watched{Conn: conn, patience: patience}, nil
}

type watched struct {
	net.Conn
	patience time.Duration
}

// extend covers a read that is already waiting. If it fails, so does what follows it.
func (w *watched) extend() { _ = w.SetDeadline(time.Now().Add(w.patience)) }

func (w *watched) Read(p []byte) (int, error) {
	w.extend()
	return w.Conn.Read(p)
}

func (w *watched) Write(p []byte) (int, error) {
	w.extend()
	return w.Conn.Write(p)
}

// wires are the open connections of a library that cannot be given a context.
type wires struct {
	link
	mu   sync.Mutex
	open []net.Conn
}

func (w *wires) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := w.link.dial(ctx, network, address)
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		// The first carries the commands. Any other replaces the one before.
		w.open = append(w.open[:min(len(w.open), 1)], conn)
	}
	return conn, err
}

// cut ends whatever is waiting on the server. It may be called at any time.
func (w *wires) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.open {
		_ = conn.Close() // it may be closed already
	}
	w.open = nil
}
