package engine

import (
	"strconv"

	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// A match is stored at its left row's order, its right row's, and its pass. The
// position's last part says what the record holds.
const (
	entryPair   = iota // the difference, and both rows: whole, or just their other records
	entryGroups        // the difference, and each side's first record and others
	entryMember        // from here on, after that: a whole row of a group, by its order and side
)

func memberEntry(side int, order int64) int64 { return entryMember + 2*order + int64(side) }

func memberSide(at exchange.Position) int { return int(at.Fourth-entryMember) % 2 }

func appendGroups(dst []byte, groups [2]listed) []byte {
	for _, g := range groups {
		dst = wire.AppendText(wire.AppendInt(dst, g.order), g.others)
	}
	return dst
}

func readGroups(in *wire.Reader) (groups [2]listed) {
	for side := range groups {
		groups[side] = listed{order: in.Int(), others: in.Text()}
	}
	return groups
}

func (r *run) matchesTable(matched [2]*exchange.Ordered) table {
	before := make([]int64, r.matches.Partitions()+1) // the matches in earlier partitions
	for p := range r.matches.Partitions() {
		n, _ := r.matches.Size(p)
		before[p+1] = before[p] + n - r.members[p].Load()
	}
	var passes [][]byte
	for _, pass := range r.plan.Passes {
		passes = append(passes, result.AppendText(nil, pass.Name))
	}
	header := []string{"pass", r.sides[plan.Left].Name, r.sides[plan.Right].Name, "difference"}
	return table{"matches.csv", header, r.matches, func(w *worker, p int, sorted *exchange.Sorted) {
		seen, number := [2]func(int64){w.sheet.Sides[0].Matched.Add, w.sheet.Sides[1].Matched.Add}, before[p]
		watcher, orders := w.lasting.watcher, &w.lasting.orders
		if watcher != nil {
			for side, s := range w.sides {
				census := &w.sheet.Sides[side].Matched
				seen[side] = func(order int64) {
					if census.Add(order); s.startsRow(order) {
						orders[side] = append(orders[side], order-s.names.Carried)
					}
				}
			}
		}
		keep := func(side int, record string, pass int64) {
			if matched[side] != nil {
				matched[side].Add(w.id, exchange.Position{Order: row.Order(record), Second: number, Third: pass}, wire.Bytes(record))
			}
		}
		for i := range sorted.Len() {
			at, in := sorted.At(i).Position(), wire.Reader(sorted.Body(i))
			if w.exportMatch(at, string(in)); at.Fourth >= entryMember {
				keep(memberSide(at), string(in), at.Third)
				continue
			}
			number++
			difference := in.Text()
			w.part.Bytes = append(w.part.Bytes, passes[at.Third]...)
			for side, order := range [2]int64{at.Order, at.Second} {
				if at.Fourth == entryGroups {
					order = in.Int()
				}
				others := in.Text()
				if at.Fourth == entryPair && r.keepsFields() {
					keep(side, others, at.Third)
					others = row.Others(others)
				}
				if w.comma(); order != 0 {
					w.linesCell(w.sides[side], order, others, seen[side])
				}
			}
			w.part.Bytes = append(append(w.part.Bytes, ','), difference...)
			if w.part.EndRow(); watcher != nil {
				w.tell(watcher.Matched(int(at.Third), *orders))
				orders[0], orders[1] = orders[0][:0], orders[1][:0]
			}
		}
	}}
}

func (s *side) matchedTable(set *exchange.Ordered) table {
	return table{"matched-" + s.Name + ".csv", s.header("match", "pass", "lines"), set, func(w *worker, _ int, sorted *exchange.Sorted) {
		var places []exchange.Position
		for i := range sorted.Len() {
			places = append(places, sorted.At(i).Position())
			if w.window.Add(sorted.Body(i), sorted.Paged()); !w.window.Full() && i < sorted.Len()-1 {
				continue
			}
			b := w.decoders[0].Decode(s.layout, s.layout.Whole(), w.window.Records)
			for r, at := range places {
				w.part.Bytes = strconv.AppendInt(w.part.Bytes, at.Second, 10)
				w.textCell(w.plan.Passes[at.Third].Name)
				w.comma()
				w.linesCell(s, at.Order, b.Cols[s.program.Others].Texts[r], uncounted)
				w.part.Bytes = result.AppendFields(w.part.Bytes, b, len(s.Fields), r)
				w.part.EndRow()
			}
			places = places[:0]
			w.window.Reset()
		}
	}}
}
