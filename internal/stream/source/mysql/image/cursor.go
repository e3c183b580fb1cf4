package image

import "errors"

// ErrDamaged is bytes that do not have the shape that the log's format gives them.
var ErrDamaged = errors.New("its bytes do not fit the format")

// Cursor reads the fields of an event. Past the end it gives zeros, and sets Short.
type Cursor struct {
	Rest  []byte
	Short bool
}

// Take returns the next bytes, or none.
func (c *Cursor) Take(n int) []byte {
	if n < 0 || n > len(c.Rest) {
		c.Rest, c.Short = nil, true
		return nil
	}
	taken := c.Rest[:n:n]
	c.Rest = c.Rest[n:]
	return taken
}

// Uint reads a little-endian number of some bytes.
func (c *Cursor) Uint(n int) uint64 { return little(c.Take(n)) }

// Int is Uint, for a length or a code.
func (c *Cursor) Int(n int) int { return int(c.Uint(n)) }

// Packed reads a number whose first byte says how long it is.
func (c *Cursor) Packed() int {
	switch first := c.Int(1); first {
	case 252:
		return c.Int(2)
	case 253:
		return c.Int(3)
	case 254:
		return c.Int(8)
	default:
		return first
	}
}

func little(b []byte) (n uint64) {
	for i := len(b) - 1; i >= 0; i-- {
		n = n<<8 | uint64(b[i])
	}
	return n
}

// BigEndian reads a number of up to eight bytes.
func BigEndian(b []byte) (n uint64) {
	for _, x := range b {
		n = n<<8 | uint64(x)
	}
	return n
}
