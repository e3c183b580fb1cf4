package engine

import (
	"iter"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// export keeps the rows of the result's tables as they are written, for
// something that can only take them one after another.
type export struct {
	matches, differences *exchange.Ordered
	breaks               [2]*exchange.Ordered
}

func (r *run) newExport(name string, differences *exchange.Ordered) *export {
	e := &export{matches: r.matches.Like("matches for the " + name)}
	for i, s := range r.sides {
		e.breaks[i] = s.breaks.Like(s.Name + " breaks for the " + name)
	}
	if differences != nil {
		e.differences = differences.Like("differences for the " + name)
	}
	return e
}

func (w *worker) exportMatch(at exchange.Position, record string) {
	for _, e := range [...]*export{w.forWorkbook, w.forDatabase} {
		if e != nil {
			e.matches.Add(w.id, at, wire.Bytes(record))
		}
	}
}

// exportBreak takes the position of the finding that explains it.
func (w *worker) exportBreak(s *side, at exchange.Position, counterpart, detail, record string) {
	for _, e := range [...]*export{w.forWorkbook, w.forDatabase} {
		if e != nil {
			w.record = append(wire.AppendText(wire.AppendText(w.record[:0], counterpart), detail), record...)
			e.breaks[s.Index].Add(w.id, at, w.record)
		}
	}
}

// inOrder drains a set, until the run fails.
func (w *worker) inOrder(set *exchange.Ordered) iter.Seq2[exchange.Position, wire.Reader] {
	return func(yield func(exchange.Position, wire.Reader) bool) {
		for p := range set.Partitions() {
			sorted := set.Sort(p, &w.readers[0], w.sorters[0])
			for i := range sorted.Len() {
				if w.store.Err() != nil || !yield(sorted.At(i).Position(), wire.Reader(sorted.Body(i))) {
					return
				}
			}
		}
	}
}

// listed is a row of one side, valid until the next of that side.
type listed struct {
	order  int64
	others string
	fields *column.Batch // of one row; nil for a counterpart
}

func (w *worker) list(side int, record string) listed {
	layout := w.sides[side].layout
	return listed{row.Order(record), row.Others(record), w.decoders[side].Decode(layout, layout.Whole(), []string{record})}
}

// listedMatch is a match of two rows. A match of groups comes as one that has
// no fields, and then as one for each row, with that row's fields alone.
type listedMatch struct {
	pass       *plan.Pass
	rows       [2]listed
	difference string
	isMember   bool
}

func (w *worker) matchesOf(e *export) iter.Seq[listedMatch] {
	return func(yield func(listedMatch) bool) {
		var group listedMatch
		for at, in := range w.inOrder(e.matches) {
			m := listedMatch{pass: w.plan.Passes[at.Third]}
			switch at.Fourth {
			case entryPair:
				m.difference = in.Text()
				m.rows = [2]listed{w.list(plan.Left, in.Text()), w.list(plan.Right, in.Text())}
			case entryGroups:
				in = wire.Reader(strings.Clone(string(in)))
				m.difference, m.rows = in.Text(), readGroups(&in)
				group = m
			default:
				side := memberSide(at)
				m = group
				m.isMember = true
				m.rows[side], m.rows[1-side].others = w.list(side, string(in)), brief(m.rows[1-side].others)
			}
			if !yield(m) {
				return
			}
		}
	}
}

type listedBreak struct {
	listed
	reason, detail string
	counterpart    listed // its order is 0 if there is none
}

func (w *worker) breaksOf(e *export, side int) iter.Seq[listedBreak] {
	return func(yield func(listedBreak) bool) {
		for at, in := range w.inOrder(e.breaks[side]) {
			b := listedBreak{reason: reasons[at.Second].String()}
			if others := in.Text(); at.Second != rankRow {
				b.counterpart = listed{order: at.Third, others: others}
			}
			b.detail = in.Text()
			if b.listed = w.list(side, string(in)); !yield(b) {
				return
			}
		}
	}
}

// records names a row's records in up to about so many bytes, and reports whether that was all of them.
func (w *worker) records(side int, l listed, most int) (_ string, whole bool) {
	if l.order == 0 {
		return "", true
	}
	names, whole := w.sides[side].names.AppendList(nil, &w.lister, l.order, l.others, most)
	return column.String(names), whole
}
