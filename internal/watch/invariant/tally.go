package invariant

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// tally is one measure of one group.
type tally struct {
	// n counts members or values. For a sum it counts how often the total has wrapped round, so that none is ever lost.
	n     int64
	nulls int64
	total column.Int128
	// cell is the least or the greatest. For a sole value it is the exclusive or of all members' cells, which is
	// that value whenever one member is left.
	cell []byte
}

func (t *tally) append(dst []byte, a aggregate) []byte {
	dst = wire.AppendInt(dst, t.n)
	switch a {
	case members, count:
		return dst
	case sum:
		return wire.AppendNumber(wire.AppendInt(dst, t.nulls), t.total)
	}
	return wire.AppendText(wire.AppendInt(dst, t.nulls), column.String(t.cell))
}

func (t *tally) read(r *wire.Reader, a aggregate) {
	switch t.n = r.Int(); a {
	case members, count:
	case sum:
		t.nulls, t.total = r.Int(), r.Number()
	default:
		t.nulls, t.cell = r.Int(), []byte(r.Text())
	}
}

// valueOf returns a measure. Unlike SQL's, it is null if that of any member is, and the sum of none is 0.
func (k *task) valueOf(g *group, slot int) column.Value {
	m, t := &k.measures[slot], &g.tallies[slot]
	switch {
	case t.nulls > 0, m.aggregate == sum && (t.n != 0 || !t.total.Fits()), m.aggregate == sole && g.tallies[m.set.index].n != 1:
	case m.aggregate == sum:
		return column.Value{Number: t.total}
	case m.aggregate == members || m.aggregate == count || m.aggregate == distinct:
		return column.Value{Number: column.Int(t.n)}
	case len(t.cell) > 0:
		return readCell(reader(t.cell), m.Type)
	}
	return column.Value{Null: true}
}

// count adds a member's next value to a measure, or with a sign of -1 takes it away.
func (k *task) count(g *group, slot int, values *wire.Reader, sign int64) {
	m, t, from := &k.measures[slot], &g.tallies[slot], *values
	v := readCell(values, m.arg.Type)
	cell := wire.Bytes(string(from[:len(from)-len(*values)]))
	switch {
	case m.aggregate == sole:
		t.cell = append(t.cell, make([]byte, max(len(cell)-len(t.cell), 0))...)
		subtle.XORBytes(t.cell, t.cell, cell)
	case m.aggregate == count:
		if !v.Null {
			t.n += sign
		}
	case v.Null:
		t.nulls += sign
	case m.aggregate == sum:
		if sign < 0 {
			v.Number = v.Number.Neg()
		}
		t.add(v.Number)
	case m.aggregate == distinct:
		if k.countInBag(g, slot, v, cell, sign) {
			t.n += sign
		}
	default:
		k.countExtreme(g, slot, v, cell, sign)
	}
}

func (t *tally) add(x column.Int128) {
	was := t.total
	switch t.total = was.Add(x); {
	case x.Hi >= 0 && t.total.Less(was):
		t.n++
	case x.Hi < 0 && was.Less(t.total):
		t.n--
	}
}

func (k *task) countExtreme(g *group, slot int, v column.Value, cell []byte, sign int64) {
	m, t := &k.measures[slot], &g.tallies[slot]
	// A change never leaves, so no runner-up is needed.
	if !m.set.feed.changes && k.countInBag(g, slot, v, cell, sign) && sign < 0 && bytes.Equal(cell, t.cell) {
		t.cell = nil
		k.State.Scan(append(m.appendRank(bagKey(nil, g, slot), v), 0), job.After(bagKey(nil, g, slot)), func(_, value []byte) bool {
			r := reader(value)
			r.Int()
			t.cell = []byte(*r)
			return false
		})
	}
	if sign > 0 && (len(t.cell) == 0 || m.beats(v, readCell(reader(t.cell), m.Type))) {
		t.cell = append(t.cell[:0], cell...)
	}
}

func (m *measure) beats(a, b column.Value) bool {
	order := strings.Compare(a.Text, b.Text) + a.Number.Cmp(b.Number)
	return order < 0 && m.aggregate == least || order > 0 && m.aggregate == greatest
}

// appendRank adds bytes that sort the best value first.
func (m *measure) appendRank(dst []byte, v column.Value) []byte {
	from := len(dst)
	if m.arg.Type.Kind == column.Text {
		dst = append(append(dst, strings.ReplaceAll(v.Text, "\x00", "\x00\x01")...), 0, 0)
	} else {
		dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(v.Number.Hi)^1<<63), v.Number.Lo)
	}
	for i := from; m.aggregate == greatest && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}

func bagKey(dst []byte, g *group, slot int) []byte {
	return append(under(dst, bagSpace, g), byte(slot))
}

// countInBag reports whether a value has come for the first time, or gone for the last.
func (k *task) countInBag(g *group, slot int, v column.Value, cell []byte, sign int64) bool {
	m := &k.measures[slot]
	k.key = m.appendRank(bagKey(k.key[:0], g, slot), v)
	var had int64
	if stored := k.State.Get(k.key); stored != nil {
		had = reader(stored).Int()
	}
	if had+sign == 0 {
		k.State.Delete(k.key)
		return true
	}
	if k.value = wire.AppendInt(k.value[:0], had+sign); m.aggregate != distinct {
		k.value = append(k.value, cell...)
	}
	k.State.Set(k.key, k.value)
	return had == 0
}

func (k *task) emptyBag(g *group, slot int) {
	const few = 64 // many small ranges would slow every read
	prefix := bagKey(nil, g, slot)
	if g.tallies[slot].n > few {
		k.State.DeleteRange(prefix, job.After(prefix))
		return
	}
	k.State.Scan(prefix, job.After(prefix), func(key, _ []byte) bool {
		k.State.Delete(key)
		return true
	})
}
