package match

import (
	"encoding/binary"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/pairing"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// A step with a Text has no key that brings a row's candidates together. An index
// finds the pairs that meet it, those edges link rows into sets, and a set is
// then the key of its rows and of its edges, which travel with the left's rows.

// Unlinked is the set of a row that has no candidate.
const Unlinked = 1<<32 - 1

const labelBytes = 4

// LinkRow appends to dst a row as such a step takes it.
func LinkRow(dst []byte, set uint32, record string) []byte {
	return append(wire.AppendBool(binary.LittleEndian.AppendUint32(dst, set), false), record...)
}

// LinkEdge does the same for an edge that Edges gave.
func LinkEdge(dst []byte, set uint32, edge string) []byte {
	return append(wire.AppendBool(binary.LittleEndian.AppendUint32(dst, set), true), edge...)
}

// linking is a Matcher's scratch for such a step.
type linking struct {
	edges     *exchange.Sorted
	nextEdge  int
	orders    [2]orders
	counts    [2][]count
	distances []column.Int128
}

// orders is a pairing.Line of rows in file order.
type orders []int64

func (o *orders) Len() int               { return len(*o) }
func (o *orders) At(i int) pairing.Point { return pairing.Point{Order: (*o)[i]} }

type count struct{ candidates, earliest int32 }

// seeker is the side by whose rows a step's edges are sorted.
func (s *Step) seeker() int {
	if s.subsets != nil {
		return 1 - s.subsets.Side
	}
	return plan.Left
}

// loadLinked sorts one side's rows by set, and any edges among them too.
func (m *Matcher) loadLinked(side int, source Source) {
	sorter, edges := m.Sorters[side], m.Spare[1]
	if sorter.Reset(); side == plan.Left {
		edges.Reset()
	}
	for records := source.Next(); records != nil; records = source.Next() {
		for _, linked := range records {
			label, in := linked[:labelBytes], wire.Reader(linked[labelBytes:])
			switch isEdge := in.Bool(); {
			case isEdge:
				orders, first := [2]int64{in.Int(), in.Int()}, m.step.seeker()
				edges.Add(row.HashKey(label), column.Int(orders[first]), orders[1-first], label, string(in))
			case binary.LittleEndian.Uint32(wire.Bytes(label)) == Unlinked:
				m.Outcome.Left(side, string(in))
			default:
				sorter.Add(row.HashKey(label), column.Int128{}, row.Order(string(in)), label, string(in))
			}
		}
	}
	if m.sorted[side] = sorter.Sort(); side == plan.Left {
		m.edges, m.nextEdge = edges.Sort(), 0
	}
}

// settleLinked decides the rows of one set. Sets come in the same order as their edges.
func (m *Matcher) settleLinked(from, to [2]int) {
	s, first := m.step, m.nextEdge
	m.from, m.nextEdge = from, m.edges.KeyEnd(first)
	if m.nextEdge-first == 1 && s.subsets == nil && s.Purpose != Suggest {
		m.acceptCouple(from)
		return
	}
	rows, pairs := [2]int64{int64(to[0] - from[0]), int64(to[1] - from[1])}, s.UsesRows() && !s.sole && s.subsets == nil
	bytes := 16 * (rows[0] + rows[1])
	if pairs {
		bytes = pairing.PairBytes(rows[0], rows[1], int64(m.nextEdge-first))
	}
	const atHand = 16 << 20 // what a worker has for pairing anyway
	if bytes > atHand {
		release, ok := m.Outcome.Reserve(s, rows, bytes)
		if !ok {
			return
		}
		defer release()
		defer func() {
			m.Pairer, m.orders, m.counts = pairing.Pairer{Interrupted: m.Pairer.Interrupted}, [2]orders{}, [2][]count{}
		}()
	}
	for side, sorted := range m.sorted {
		m.orders[side] = column.Sized(m.orders[side], int(rows[side]))
		for i := range m.orders[side] {
			m.orders[side][i] = sorted.At(from[side] + i).Order
		}
	}
	switch edges := m.edgesFrom(first); {
	case s.subsets != nil:
		m.pickLinked(edges)
	case s.Purpose == Suggest:
		pairing.Closest(edges, &m.orders[plan.Right], mostSuggestions, m.suggest)
	case pairs:
		m.Pairer.PairEdges(&m.orders[0], &m.orders[1], edges, m.nextEdge-first, &m.rule, (*keySink)(m))
	default:
		m.countCandidates(edges)
	}
}

func (m *Matcher) edgesFrom(first int) pairing.Edges {
	return func(yield func(pairing.Edge) bool) {
		var e pairing.Edge
		m.distances = column.Sized(m.distances, m.step.distances)
		for i, side := first, m.step.seeker(); i < m.nextEdge; i++ {
			entry := m.edges.At(i)
			for m.orders[side][e.Rows[side]] != int64(entry.Value.Lo) {
				e.Rows[side]++
			}
			e.Rows[1-side], _ = slices.BinarySearch(m.orders[1-side], entry.Order)
			in := wire.Reader(m.edges.Body(i))
			for d := range m.distances {
				m.distances[d] = in.Number()
			}
			if e.Distances = m.distances; !yield(e) {
				return
			}
		}
	}
}

// countCandidates tells each row how many candidates it has, and the earliest.
func (m *Matcher) countCandidates(edges pairing.Edges) {
	for side := range m.counts {
		m.counts[side] = column.Sized(m.counts[side], len(m.orders[side]))
		clear(m.counts[side])
	}
	for e := range edges {
		for side, i := range e.Rows {
			c := &m.counts[side][i]
			if c.candidates++; c.candidates == 1 {
				c.earliest = int32(e.Rows[1-side])
			}
		}
	}
	// Two rows that were each other's only candidate would be a set of their own.
	for side, counts := range m.counts {
		for i, c := range counts {
			(*keySink)(m).Found(side, i, int(c.earliest), int(c.candidates))
		}
	}
}
