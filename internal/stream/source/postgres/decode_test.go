package postgres

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// wire makes a message. A string ends with a zero, and bytes are a value in text.
func wire(fields ...any) (m []byte) {
	for _, field := range fields {
		switch f := field.(type) {
		case rune:
			m = append(m, byte(f))
		case string:
			m = append(append(m, f...), 0)
		case []byte:
			m = append(binary.BigEndian.AppendUint32(append(m, 't'), uint32(len(f))), f...)
		default:
			m, _ = binary.Append(m, binary.BigEndian, f)
		}
	}
	return m
}

func begin(at uint64) []byte  { return wire('B', at, uint64(5), uint32(700)) }
func commit(at uint64) []byte { return wire('C', uint8(0), at, at+16, uint64(5)) }

func relationOf(oids ...uint32) []byte {
	m := wire('R', uint32(9), "pay", "fees", 'f', uint16(len(oids)))
	for i, oid := range oids {
		m = append(m, wire(uint8(1), fmt.Sprint("c", i), oid, ^uint32(0))...)
	}
	return m
}

var (
	fees   = relationOf(pgtype.Int4OID, pgtype.BoolOID)
	insert = wire('I', uint32(9), 'N', uint16(2), []byte("1"), []byte("t"))
	update = wire('U', uint32(9), 'O', uint16(2), []byte("1"), 'n', 'N', uint16(2), 'u', []byte("f"))
	marker = append(wire('M', uint8(1), uint64(1), "ours", uint32(2)), "hi"...)
	empty  = wire('T', uint32(1), uint8(0), uint32(9))
)

// listener is a catalogue of built-in types, and a receiver that writes down what it hears.
type listener struct {
	source.Receiver
	heard []string
	deaf  bool
}

func (*listener) wanted(source.Name) bool     { return true }
func (*listener) listed(uint32) *source.Table { return nil }
func (*listener) sawPartition(partOf)         {}
func (*listener) typeOf(oid uint32, _ string) (*dataType, error) {
	t := builtIn[oid]
	return &t, nil
}

func (l *listener) hear(words ...any) error {
	l.heard = append(l.heard, strings.TrimSpace(fmt.Sprintln(words...)))
	return nil
}

func (l *listener) Begin(t source.Txn) error        { return l.hear("begin", t.ID, t.Position, t.Committed) }
func (l *listener) Commit(at source.Position) error { return l.hear("commit", at) }
func (l *listener) Altered() error                  { return nil }
func (l *listener) Replaced(n source.Name) error    { return l.hear("replaced", n) }
func (l *listener) Truncate(n source.Name) error    { return l.hear("truncate", n) }
func (l *listener) Marker(payload string) error     { return l.hear("marker", payload) }
func (l *listener) Row(t *source.Table, before, after change.Row) error {
	if l.deaf {
		return nil
	}
	for _, image := range []change.Row{before, after} {
		if len(image) > 0 && image.Count() != len(t.Columns) {
			return errors.New("an image is not whole")
		}
	}
	return l.hear(fmt.Sprintf("%s > %s", before.Cells(nil), after.Cells(nil)))
}

func (l *listener) decode(messages ...[]byte) (*decoder, error) {
	d := newDecoder(l, "ours", position{system: 7, timeline: 1, edition: 3, lsn: 0xA0}, l)
	for _, m := range messages {
		if err := d.decode(m); err != nil {
			return d, err
		}
	}
	return d, nil
}

func TestWhatWasHandedOverBeforeIsPassedOver(t *testing.T) {
	l := &listener{}
	_, err := l.decode(begin(0x90), fees, insert, marker, empty, commit(0x90), begin(0xA0), insert, update, marker, empty, commit(0xA0))
	want := []string{"begin 700 0/A0 946684800000005", "[] > [1 true]", "[1 ] > [1 false]", "marker hi", "truncate pay.fees", "commit pg1:7:1:0/0:3:0/B0"}
	if err != nil || !slices.Equal(l.heard, want) {
		t.Errorf("got %q, %v", l.heard, err)
	}
}

func TestWhatCannotBeDecodedStops(t *testing.T) {
	bad := map[string][]byte{
		"an unknown kind":         wire('Z'),
		"a second begin":          begin(0xF0),
		"another's commit":        commit(0xF0),
		"an unknown table":        wire('I', uint32(10), 'N', uint16(0)),
		"too few values":          wire('I', uint32(9), 'N', uint16(1), 'n'),
		"a binary value":          wire('I', uint32(9), 'N', uint16(2), 'n', 'b', uint32(0)),
		"a misspelled value":      wire('I', uint32(9), 'N', uint16(2), 'n', []byte("yes")),
		"an unchanged insert":     wire('I', uint32(9), 'N', uint16(2), 'n', 'u'),
		"an unchanged old value":  wire('D', uint32(9), 'O', uint16(2), 'n', 'u'),
		"an unchanged null":       wire('U', uint32(9), 'O', uint16(2), 'n', 'n', 'N', uint16(2), 'n', 'u'),
		"a key alone":             wire('D', uint32(9), 'K', uint16(2), []byte("1"), 'n'),
		"an update with no image": wire('U', uint32(9), 'N', uint16(2), 'n', 'n'),
	}
	for _, m := range [][]byte{fees, insert, update, marker, empty, commit(0xA0)} {
		for n := range m {
			bad[fmt.Sprintf("%c cut to %d bytes", m[0], n)] = m[:n]
		}
		bad[fmt.Sprintf("%c with a byte more", m[0])] = append(slices.Clone(m), 0)
	}
	for name, m := range bad {
		l := &listener{}
		_, err := l.decode(begin(0xA0), fees, insert, m)
		if _, ok := errors.AsType[*undecodable](err); !ok || len(l.heard) != 2 {
			t.Errorf("%s: got %v, after %q", name, err, l.heard)
		}
	}
}

func TestARowAllocatesNothing(t *testing.T) {
	values := wire(uint16(7), []byte("1"), []byte("t"), []byte("0.1"), []byte(`\x00ff`), []byte("2026-01-02 03:04:05+00"), []byte("-$1,000.50"), 'n')
	row := slices.Concat(wire('U', uint32(9), 'O'), values, wire('N'), values)
	d, err := (&listener{deaf: true}).decode(begin(0xA0),
		relationOf(pgtype.Int4OID, pgtype.BoolOID, pgtype.Float8OID, pgtype.ByteaOID, pgtype.TimestamptzOID, moneyOID, pgtype.TextOID), row)
	if n := testing.AllocsPerRun(100, func() { err = errors.Join(err, d.decode(row)) }); n > 0 || err != nil {
		t.Errorf("%v allocations, %v", n, err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range [][]byte{insert, update, marker, empty, commit(0xA0)} {
		f.Add(fees, m)
	}
	f.Add(relationOf(moneyOID, pgtype.ByteaOID), wire('I', uint32(9), 'N', uint16(2), []byte("$1.00"), []byte(`\x00`)))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		_, err := (&listener{}).decode(begin(0xA0), first, second)
		if _, ok := errors.AsType[*undecodable](err); err != nil && !ok {
			t.Error(err)
		}
	})
}
