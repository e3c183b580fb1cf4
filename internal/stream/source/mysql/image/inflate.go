package image

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
)

// Largest is the most bytes in an event or a value. It is the server's own limit, and room for headers.
const Largest = 1<<30 + 1<<20

// Kept is the most that a buffer keeps for its next use.
const Kept = 8 << 20

// Inflater undoes MariaDB's compression of events and of columns. What it returns lasts until its next call.
type Inflater struct {
	packed bytes.Reader
	flate  io.ReadCloser
	plain  bytes.Buffer
	limit  io.LimitedReader
}

// Inflate reads a byte of flags, the plain length, and the deflated bytes.
func (z *Inflater) Inflate(packed []byte) ([]byte, error) {
	const zlib, bare, lengthBytes, zlibHeader = 0x80, 0x08, 0x07, 2
	c := Cursor{Rest: packed}
	flags := c.Int(1)
	length := BigEndian(c.Take(flags & lengthBytes))
	if flags&bare == 0 {
		c.Take(zlibHeader)
	}
	if c.Short || flags&0xF0 != zlib || length > Largest {
		return nil, ErrDamaged
	}
	if z.packed.Reset(c.Rest); z.flate == nil {
		z.flate = flate.NewReader(&z.packed)
	} else if err := z.flate.(flate.Resetter).Reset(&z.packed, nil); err != nil {
		return nil, err
	}
	if z.plain.Reset(); z.plain.Cap() > Kept {
		z.plain = bytes.Buffer{}
	}
	z.limit = io.LimitedReader{R: z.flate, N: int64(length) + 1}
	if n, err := z.plain.ReadFrom(&z.limit); err != nil || uint64(n) != length {
		return nil, errors.Join(ErrDamaged, err)
	}
	return z.plain.Bytes(), nil
}

// column reads the value of a compressed column, which is left plain if it is short.
func (z *Inflater) column(value []byte) ([]byte, error) {
	if len(value) == 0 || value[0] == 0 {
		return value[min(len(value), 1):], nil
	}
	return z.Inflate(value)
}
