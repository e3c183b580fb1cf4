//go:build cgo

package engine

import (
	"net"
	"os"
	"sync"

	"github.com/tieout/tieout/internal/connect/duck"
)

// parent stands for the process that started the owner, whose claim ends with the owner's standard input.
var parent net.Conn

// claims are those who keep an owner alive. Once there are none, no more are taken.
type claims struct {
	mu   sync.Mutex
	held map[net.Conn]bool
	end  func()
	// last stays open until the process ends, which tells whoever gave up the last claim that the file is free.
	last *os.File
}

// change reports whether the owner goes on.
func (c *claims) change(client net.Conn, how int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.held) == 0 {
		return false
	}
	switch c.held[client] = true; how {
	case duck.Inherit:
		delete(c.held, parent)
	case duck.GiveUp:
		if delete(c.held, client); len(c.held) == 0 {
			c.last, _ = client.(*net.UnixConn).File() // without it they only hear a little early
			c.end()
		}
	}
	return len(c.held) > 0
}

func (c *claims) drop(client net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.held, client); len(c.held) == 0 {
		c.end()
	}
}
