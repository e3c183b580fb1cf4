// Package connect is the one way in which a plan reaches a file, a host or a
// secret, so that whoever runs the plan can confine it.
//
// A plan holds no credentials. They come from named connections, and a
// connection's secrets go to its own host and to no other.
package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/tieout/tieout/internal/fault"
)

// The kinds of Access.
const (
	KindFile       = "file"       // an absolute path, with links resolved
	KindHost       = "host"       // host:port, once by name and once by address
	KindConnection = "connection" // a connection's name
	KindSecret     = "secret"     // an environment variable's name
)

// Access is something that is about to be reached.
type Access struct {
	Kind  string
	Name  string
	Write bool
	// For names the connection whose own settings lead to this file or secret.
	// A policy can so let a connection use its key, yet keep plans from reading it.
	For string
	// Via is the host:port whose name has led to this address.
	Via string
}

// ErrRefused is among the causes of every error that Allow brought about.
var ErrRefused = errors.New("refused")

// Resolver reaches files, hosts and secrets. The zero value allows everything.
// It is safe for concurrent use if Allow is.
type Resolver struct {
	// Connections is the path of the connections file. By default it is
	// $TIEOUT_CONNECTIONS, or else tieout/connections.yaml in the user's
	// configuration folder if that exists. Allow is not asked about it.
	Connections string
	// FileOnly leaves out the connections that are whole environment variables.
	FileOnly bool
	// Allow refuses an access by returning the reason. Nil allows all.
	Allow func(Access) error
	// Home is set where plans come from people who have no rights on this machine. Nothing of the
	// user's own is then taken for granted, and a message names a file only by its path from there.
	Home string
	// Stored are connections from outside the file. One replaces its namesake there.
	Stored []Stored
}

// Ask consults Allow about something that is reached by other means, such as
// a host behind a proxy.
func (r *Resolver) Ask(a Access) error {
	if r.Allow == nil {
		return nil
	}
	reason := r.Allow(a)
	if reason == nil {
		return nil
	}
	verb := "use"
	switch {
	case a.Write:
		verb = "write"
	case a.Kind == KindFile, a.Kind == KindSecret:
		verb = "read"
	case a.Kind == KindHost:
		verb = "reach"
	}
	return &fault.Error{
		Problem: fmt.Sprintf("not allowed to %s %s: %v", verb, r.spell(a), reason),
		Cause:   errors.Join(ErrRefused, reason),
	}
}

// Secret returns an environment variable, or "" if it is not set.
func (r *Resolver) Secret(name string) (string, error) {
	if err := r.Ask(Access{Kind: KindSecret, Name: name}); err != nil {
		return "", err
	}
	return os.Getenv(name), nil
}

// Dial connects to a host. Allow hears of the name first, and then of each
// address that the name leads to, so that DNS cannot get round it.
func (r *Resolver) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second} // a context may end sooner
	if strings.HasPrefix(network, "unix") {
		path, err := r.Path(address, true)
		if err != nil {
			return nil, err
		}
		return dialer.DialContext(ctx, network, path)
	}
	if err := r.Ask(Access{Kind: KindHost, Name: address}); err != nil {
		return nil, err
	}
	dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
		if resolved == address {
			return nil
		}
		return r.Ask(Access{Kind: KindHost, Name: resolved, Via: address})
	}
	conn, err := dialer.DialContext(ctx, network, address)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return nil, refusal
	}
	return conn, err
}
