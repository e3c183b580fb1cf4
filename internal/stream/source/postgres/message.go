package postgres

import (
	"bytes"
	"encoding/binary"
)

// message is what is left of a message of pgoutput. Reading past its end gives zeros, and marks it as cut short.
type message struct {
	rest []byte
	cut  bool
}

var zeros [8]byte

func (m *message) take(n int) []byte {
	if uint(n) > uint(len(m.rest)) {
		m.rest, m.cut = nil, true
		return zeros[:]
	}
	taken := m.rest[:n:n]
	m.rest = m.rest[n:]
	return taken
}

func (m *message) byte() byte     { return m.take(1)[0] }
func (m *message) uint16() uint16 { return binary.BigEndian.Uint16(m.take(2)) }
func (m *message) uint32() uint32 { return binary.BigEndian.Uint32(m.take(4)) }
func (m *message) uint64() uint64 { return binary.BigEndian.Uint64(m.take(8)) }

// counted reads bytes that follow their length.
func (m *message) counted() []byte { return m.take(int(m.uint32())) }

// name reads text that ends with a zero.
func (m *message) name() []byte {
	text := m.take(bytes.IndexByte(m.rest, 0))
	m.take(1)
	return text
}

// whole reports whether the message was just as long as what has been read of it.
func (m *message) whole() bool { return !m.cut && len(m.rest) == 0 }
