package match

import (
	"encoding/binary"
	"math"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// A step with a Text has no key that brings all of a row's candidates together.
// An index finds the pairs that may meet it, those pairs link rows into sets, and
// a row's set is then part of its key.

const labelBytes = 4

// Unlinked is the set of a row that has no candidate.
const Unlinked = math.MaxUint32

// Link appends to dst a record as such a step takes it.
func Link(dst []byte, set uint32, record string) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, set), record...)
}

// Texted is a row as an index sees it.
type Texted struct {
	Row       int // among the records
	Key       uint64
	Text      string
	Value     int64 // its place by the indexed tolerance
	Low, High int64 // and those of its candidates
}

// Texts visits the records that can take part in a step with a Text.
func (m *Matcher) Texts(s *Step, side int, records []string, visit func(Texted)) {
	layout, decoder := m.Layouts[side], &m.decoders[side]
	b := decoder.Decode(layout, layout.Leading(), records)
	rows, keyer := m.Admit(s, side, b, decoder.All())
	texts := m.eval.Eval(s.Text.Operands[side], input(side, b), rows)
	m.reportFailures(s.Text, side, b)
	var values *column.Vector
	if s.indexed != nil {
		values = m.eval.Eval(s.indexed.Operands[side], input(side, b), rows)
		m.reportFailures(s.indexed.Condition, side, b)
	}
	for i, key := range keyer.Hashes() {
		r := int(rows[i])
		if row.Missing(texts, r) || values != nil && values.IsNull(r) {
			continue
		}
		t := Texted{Row: r, Key: key, Text: texts.Texts[r]}
		if values != nil {
			place := s.indexed.place(values.Number(r))
			low, high := around(side, place, s.indexed.low, s.indexed.high)
			t.Value, t.Low, t.High = saturated(place), saturated(low), saturated(high)
		}
		visit(t)
	}
}

func saturated(x column.Int128) int64 {
	switch {
	case x.IsInt64():
		return int64(x.Lo)
	case x.Hi < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

// admitLinked is Admit for records that Link made. It passes on the unlinked, and returns the others as plain ones.
func (m *Matcher) admitLinked(side int, linked []string) (records []string, in expr.Input, rows []int32, keys []string) {
	m.keys, records = m.keys[:0], linked[:0]
	for _, record := range linked {
		if binary.LittleEndian.Uint32(wire.Bytes(record)) != Unlinked {
			m.keys, records = append(m.keys, record[:labelBytes]), append(records, record[labelBytes:])
		} else if m.step.UsesRows() {
			m.Outcome.Left(side, record[labelBytes:])
		}
	}
	in[side] = m.decoders[side].Decode(m.Layouts[side], m.prefixes[m.step].sorting[side], records)
	rows, keyer := m.Admit(m.step, side, in[side], m.decoders[side].All())
	m.labels.Reset()
	keys = keyer.Keys()
	for i, r := range rows {
		key := m.labels.Alloc(labelBytes + len(keys[i]))
		copy(key[copy(key, m.keys[r]):], keys[i])
		keys[i] = column.String(key)
	}
	return records, in, rows, keys
}
