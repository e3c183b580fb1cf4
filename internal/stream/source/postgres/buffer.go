package postgres

import "net"

// The buffer grows only for a source that is busy, since a process may follow thousands.
const (
	leastBuffer = 16 << 10
	mostBuffer  = 256 << 10
)

// bufferedConn reads a socket in large pieces. It lies beneath TLS, if there is any.
type bufferedConn struct {
	net.Conn
	buf, unread []byte
	last        int // the bytes of the last read
}

func newBufferedConn(conn net.Conn) *bufferedConn {
	return &bufferedConn{Conn: conn, buf: make([]byte, leastBuffer)}
}

func (c *bufferedConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		if c.last == len(c.buf) && c.last < mostBuffer {
			c.buf = make([]byte, 2*c.last)
		}
		var err error
		if c.last, err = c.Conn.Read(c.buf); c.last <= 0 {
			return 0, err
		}
		c.unread = c.buf[:c.last] // an error comes again with the next read
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}
