package matching

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/watch/matching/hold"
	"github.com/tieout/tieout/internal/wire"
)

// entry is a row as it travels, and as a node keeps it.
type entry struct {
	hash uint64 // of its key at the node
	time int64
	id   uint64 // the hash of its side and key
	// arrived and seq are those of the change that brought the row.
	arrived, seq int64
	side         int
	flags        uint8

	origin string
	key    string // its identity in its table
	route  route
	// note is what may explain it as a break. At a merge it is the rest of its key's hash.
	note   string
	record string
}

// An entry's flags.
const (
	isOptional = 1 << iota
	isUnrouted // its route goes only as far as the first pass, which settles most rows
	isSuspect  // a filter or a key of some pass fails on it
)

func (e *entry) append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(hold.Head(dst, e.hash, e.time), e.id)
	dst = append(binary.LittleEndian.AppendUint64(dst, uint64(e.arrived)), e.flags<<1|uint8(e.side))
	dst = wire.AppendText(wire.AppendText(wire.AppendInt(dst, e.seq), e.origin), e.key)
	dst = append(wire.AppendText(wire.AppendText(dst, string(e.route)), e.note), e.record...)
	if e.record != "" {
		row.SetOrder(dst[len(dst)-len(e.record):], 0)
	}
	return dst
}

func word(s string) uint64 { return binary.LittleEndian.Uint64(wire.Bytes(s)) }

// idAt is where an entry, and any letter about one, has its id.
const idAt = 16

func (e *entry) parse(data string) {
	e.hash, e.time, e.id, e.arrived = word(data), int64(word(data[8:])), word(data[idAt:]), int64(word(data[24:]))
	e.side, e.flags = int(data[32]&1), data[32]>>1
	in := wire.Reader(data[33:])
	e.seq = in.Int()
	e.origin = in.Text()
	e.key = in.Text()
	e.route = route(in.Text())
	e.note = in.Text()
	e.record = string(in)
}

// spoils returns the earliest moment that the row is part of.
func (e *entry) spoils() int64 { return min(e.time, e.arrived) }

func sourceOf(origin string) string {
	source, _, _ := strings.Cut(origin, "/")
	return source
}

// compare is file order.
func (e *entry) compare(other *entry) int {
	if e.time != other.time {
		return cmp.Compare(e.time, other.time)
	}
	return cmp.Or(strings.Compare(sourceOf(e.origin), sourceOf(other.origin)), cmp.Compare(e.arrived, other.arrived), cmp.Compare(e.seq, other.seq), cmp.Compare(e.id, other.id))
}

// hop is a node, and a row's key there.
type hop struct {
	node int
	hash uint64
}

// route is hops, in the order of their nodes. It may leave out the end, where a row's key is its id.
type route string

const hopBytes = 10

func (h hop) append(dst []byte) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint16(dst, uint16(h.node)), h.hash)
}

func (r route) first() hop { return hop{int(r[0]) | int(r[1])<<8, word(string(r[2:]))} }

// cut returns the hops before a node, and the rest.
func (r route) cut(node int) (before, rest route) {
	for rest = r; rest != "" && rest.first().node < node; {
		rest = rest[hopBytes:]
	}
	return r[:len(r)-len(rest)], rest
}
