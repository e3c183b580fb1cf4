package index

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/change"
)

// Sum is the checksum of a change, or of several: theirs added, with overflow.
type Sum uint64

func (s Sum) String() string { return fmt.Sprintf("%016x", uint64(s)) }

// MarshalText gives hexadecimal, since most readers of JSON would round a number.
func (s Sum) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText gives.
func (s *Sum) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%x", (*uint64)(s))
	return err
}

// The parts of a change's JSON form. They seed the hashes of their fields' names.
const (
	partTop = iota
	partKey
	partBefore
	partAfter
)

func seedOf(part uint64, name string) uint64 { return xxh3.HashStringSeed(name, part) }

var (
	seedTable, seedOp, seedOrigin = seedOf(partTop, "table"), seedOf(partTop, "op"), seedOf(partTop, "origin")
	seedTxn, seedPosition         = seedOf(partTop, "transaction"), seedOf(partTop, "position")
	seedNamespace, seedOrigins    = seedOf(partTop, "namespace"), seedOf(partTop, "origins")
)

// finish hashes the fields' sum again. Otherwise two changes could swap a value, and their total would not show it.
func finish(fields uint64, time, seq, committed int64) Sum {
	var b [32]byte
	binary.LittleEndian.PutUint64(b[0:], fields)
	binary.LittleEndian.PutUint64(b[8:], uint64(time))
	binary.LittleEndian.PutUint64(b[16:], uint64(seq))
	binary.LittleEndian.PutUint64(b[24:], uint64(committed))
	return Sum(xxh3.Hash(b[:]))
}

type field struct {
	seed   uint64
	binary bool
}

// layout is what a schema adds to the checksums of all its changes.
type layout struct {
	schema             *change.Schema
	table              uint64
	key, before, after []field
}

func newLayout(s *change.Schema) *layout {
	fields := func(part uint64, columns []change.Column) []field {
		all := make([]field, len(columns))
		for i, c := range columns {
			all[i] = field{seedOf(part, c.Name), c.Kind == change.Bytes}
		}
		return all
	}
	return &layout{s, xxh3.HashStringSeed(s.Table, seedTable), fields(partKey, s.KeyColumns()), fields(partBefore, s.Columns), fields(partAfter, s.Columns)}
}

// summer makes entries of changes without allocating.
type summer struct {
	layout  *layout
	layouts map[*change.Schema]*layout
	text    []byte
	key     change.Row
}

func (s *summer) use(schema *change.Schema) {
	const mostLayouts = 4096
	if s.layout != nil && s.layout.schema == schema {
		return
	}
	if s.layout = s.layouts[schema]; s.layout == nil {
		if s.layouts == nil || len(s.layouts) == mostLayouts {
			s.layouts = map[*change.Schema]*layout{}
		}
		s.layout = newLayout(schema)
		s.layouts[schema] = s.layout
	}
}

// spell returns a value as the JSON form has it, so that a consumer needs no schema.
func (s *summer) spell(f field, cell change.Cell) change.Cell {
	if !f.binary || len(cell) == 0 {
		return cell
	}
	s.text = base64.StdEncoding.AppendEncode(s.text[:0], cell)
	return s.text
}

func (s *summer) row(fields []field, r change.Row) (sum uint64) {
	for i := 0; len(r) > 0; i++ {
		var cell change.Cell
		if cell, r = r.Next(); cell != nil {
			sum += xxh3.HashSeed(s.spell(fields[i], cell), fields[i].seed)
		}
	}
	return sum
}

// entry returns a change's entry, which lasts until the next call.
func (s *summer) entry(c *change.Change) entry {
	s.use(c.Schema)
	l := s.layout
	sum := l.table + xxh3.HashStringSeed(c.Op.String(), seedOp) + xxh3.HashStringSeed(c.Origin, seedOrigin) +
		xxh3.HashStringSeed(c.Txn, seedTxn) + xxh3.HashStringSeed(c.Position, seedPosition)
	if s.key = s.key[:0]; c.Schema.Namespaced && c.Op != change.Truncate {
		sum += xxh3.HashStringSeed(c.Namespace, seedNamespace)
		s.key = change.Append(s.key, c.Namespace)
	} else {
		s.key = change.AppendNull(s.key)
	}
	for i, rest := 0, c.Key; len(rest) > 0; i++ {
		f := field{seed: seedOrigins}
		if c.Op != change.Truncate {
			f = l.key[i]
		}
		var cell change.Cell
		cell, rest = rest.Next()
		if cell = s.spell(f, cell); cell != nil {
			sum += xxh3.HashSeed(cell, f.seed)
		}
		s.key = change.AppendCell(s.key, cell)
	}
	sum += s.row(l.before, c.Before) + s.row(l.after, c.After)
	return entry{source: c.Source(), time: c.Time, seq: c.Seq, op: c.Op, key: s.key, sum: finish(sum, c.Time, c.Seq, c.Committed)}
}

// lastLayout spares a consumer of one table the hashing of its columns' names.
var lastLayout atomic.Pointer[layout]

func entryOf(c *change.Change) entry {
	s := summer{layout: lastLayout.Load()}
	e := s.entry(c)
	lastLayout.Store(s.layout)
	return e
}

// Checksum returns what the index holds for a change. docs/capture-index.md defines it on the JSON form.
func Checksum(c *change.Change) Sum { return entryOf(c).sum }

// BucketOf returns which of some buckets a change's row is in.
func BucketOf(c *change.Change, buckets int) int {
	return new(bucketer).of(entryOf(c).key, buckets)
}

type bucketer struct{ text []byte }

func (b *bucketer) of(key change.Row, buckets int) int {
	for b.text = b.text[:0]; len(key) > 0; {
		var cell change.Cell
		cell, key = key.Next()
		b.text = append(append(b.text, cell...), 0)
	}
	return int(xxh3.Hash(b.text) % uint64(buckets))
}
