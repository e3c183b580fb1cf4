package match

import (
	"math"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// withText has an index serve the step, if one of its conditions has such an index.
func (s *Step) withText() *Step {
	// A reference narrows the search more surely than a name does.
	for _, kind := range []plan.ConditionKind{plan.Contains, plan.Similar} {
		if i := slices.IndexFunc(s.general, func(t test) bool { return t.Kind == kind }); i >= 0 {
			s.Text, s.exhaustive = s.general[i].Condition, false
			for _, c := range s.equalities { // the index knows only their hash
				s.general = slices.Insert(s.general, 0, test{c, noDistance})
			}
			break
		}
	}
	return s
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
	texts := m.eval.Eval(s.Text.Operands[side], expr.OneSide(side, b), rows)
	m.reportFailures(s.Text, side, b)
	var values *column.Vector
	if s.indexed != nil {
		values = m.eval.Eval(s.indexed.Operands[side], expr.OneSide(side, b), rows)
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

// Edges visits, of pairs that an index found, those that meet all of a step's conditions.
func (m *Matcher) Edges(s *Step, records [2][]string, visit func(pair int, edge []byte)) {
	n := len(records[0])
	m.begin(s)
	for side := range records {
		m.index[side] = column.AllRows(m.index[side], n)
	}
	m.ok, m.distances = column.Sized(m.ok, n), column.Sized(m.distances, n*s.distances)
	m.judgeFetched(records, m.ok, m.distances)
	var edge []byte
	for i, ok := range m.ok {
		if ok {
			edge = wire.AppendInt(wire.AppendInt(edge[:0], row.Order(records[0][i])), row.Order(records[1][i]))
			for _, distance := range m.distances[i*s.distances:][:s.distances] {
				edge = wire.AppendNumber(edge, distance)
			}
			visit(i, edge)
		}
	}
}
