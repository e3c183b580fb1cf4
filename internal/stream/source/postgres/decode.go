package postgres

import (
	"fmt"
	"strconv"

	"github.com/jackc/pglogrepl"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// catalogue is what a decoder needs to know that is not in the log.
type catalogue interface {
	wanted(source.Name) bool
	typeOf(oid uint32, logged string) (*dataType, error)
	// listed is the table as capture last heard of it, or nil.
	listed(oid uint32) *source.Table
	sawPartition(partOf)
}

// decoder turns the messages of pgoutput, version 1, into calls of a receiver. It keeps one row at a time.
type decoder struct {
	catalogue
	to     source.Receiver
	prefix string

	head   []byte        // of every position
	after  pglogrepl.LSN // the end of the last transaction handed over
	commit pglogrepl.LSN // of the open transaction, or 0
	// repeated says that the open transaction has been handed over before.
	repeated bool

	tables    map[uint32]*loggedTable
	oids      map[source.Name]uint32
	typeNames map[uint32]string
	described []description // since the last change

	text     []byte
	old, new change.Row
}

// undecodable is a part of the log that cannot be handed over, and what to do before a new snapshot, if anything.
type undecodable struct{ problem, first string }

func (u *undecodable) Error() string { return u.problem }

func newDecoder(c catalogue, prefix string, from position, to source.Receiver) *decoder {
	return &decoder{
		catalogue: c, to: to, prefix: prefix, head: from.head(), after: from.lsn,
		tables: map[uint32]*loggedTable{}, oids: map[source.Name]uint32{}, typeNames: map[uint32]string{},
	}
}

func (d *decoder) malformed(what string) error {
	return &undecodable{problem: fmt.Sprintf("the log after %s cannot be decoded: %s", d.after, what)}
}

func (d *decoder) misshapen(kind byte) error {
	return d.malformed(fmt.Sprintf("a message of kind %q is not as that kind should be", kind))
}

func (d *decoder) decode(data []byte) error {
	m := &message{rest: data}
	kind := m.byte()
	// Only other programs' messages come between transactions.
	if open := d.commit != 0; kind != 'M' && open == (kind == 'B') {
		return d.malformed(fmt.Sprintf("a message of kind %q is out of place", kind))
	}
	switch kind {
	case 'I', 'U', 'D':
		return d.row(kind, m)
	case 'B':
		return d.begin(m)
	case 'C':
		return d.end(m)
	case 'M':
		return d.marker(m)
	case 'T':
		return d.truncate(m)
	case 'R':
		return d.relation(m)
	case 'Y':
		oid, space, name := m.uint32(), m.name(), m.name()
		if !m.whole() {
			return d.misshapen(kind)
		}
		// A name alone is a built-in type's, so a user's is told apart by its quotes.
		if d.typeNames[oid] = string(name); len(space) > 0 {
			d.typeNames[oid] = quote(string(name))
		}
		return nil
	case 'O': // the server from which the transaction was replicated to this one
		return nil
	}
	return d.malformed(fmt.Sprintf("there is no kind of message %q", kind))
}

func (d *decoder) begin(m *message) error {
	commit, at, xid := pglogrepl.LSN(m.uint64()), int64(m.uint64()), m.uint32()
	if !m.whole() || commit == 0 {
		return d.misshapen('B')
	}
	if d.commit, d.repeated = commit, commit < d.after; d.repeated {
		return nil
	}
	d.text = strconv.AppendUint(d.text[:0], uint64(xid), 10)
	split := len(d.text)
	d.text = appendLSN(d.text, commit)
	both := string(d.text)
	return d.to.Begin(source.Txn{ID: both[:split], Position: both[split:], Committed: at + epoch})
}

func (d *decoder) end(m *message) error {
	_, commit, end, _ := m.byte(), pglogrepl.LSN(m.uint64()), pglogrepl.LSN(m.uint64()), m.uint64()
	if !m.whole() || commit != d.commit || end <= commit {
		return d.misshapen('C')
	}
	if d.commit = 0; d.repeated {
		return nil
	}
	const keep = 1 << 20 // one huge row does not hold its memory for ever
	if cap(d.old)+cap(d.new) > keep {
		d.old, d.new = nil, nil
	}
	d.after, d.text = end, appendLSN(append(d.text[:0], d.head...), end)
	return d.to.Commit(source.Position(d.text))
}

func (d *decoder) marker(m *message) error {
	transactional, _, prefix, payload := m.byte()&1 != 0, m.uint64(), m.name(), m.counted()
	switch {
	case !m.whole() || transactional && d.commit == 0:
		return d.misshapen('M')
	case !transactional || d.repeated || string(prefix) != d.prefix:
		return nil
	}
	return d.to.Marker(string(payload))
}

func (d *decoder) truncate(m *message) error {
	count, _ := m.uint32(), m.byte()
	if m.cut || uint64(len(m.rest)) != 4*uint64(count) {
		return d.misshapen('T')
	}
	if err := d.adopt(0); err != nil {
		return err
	}
	for range count {
		t, err := d.table(m.uint32())
		if err == nil && t.Table != nil && !d.repeated {
			err = d.to.Truncate(t.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
