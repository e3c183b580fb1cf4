package diff

import (
	"cmp"
	"iter"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
)

// overlap says on which sides two matches share records. More is closer, and the left counts for more.
type overlap int64

const (
	onRight overlap = 1 << iota
	onLeft
)

// tie joins a match to one of the other result.
type tie struct {
	to int
	overlap
	// returned says that the other has no closer tie.
	returned bool
}

// link counts what became of the records, and returns the ties of the new matches.
// A new match continues an old one if each is the other's closest.
func (c *comparison) link() *exchange.Sorted {
	var moves [2][states][states]int64
	list := newList(c.options.RecordsCSV, "side", "record", "old", "new", "old_why", "new_why")
	byOld, last := c.newSorter(), [3]int{-1}
	c.eachRecord(func(r record, o [2]outcome) {
		was, now := o[older], o[newer]
		switch pair := [3]int{was.match, now.match, r.side()}; {
		case was.state == matched && now.state == matched:
			if pair != last {
				byOld.Add(uint64(was.match), column.Int(int64(now.match)), int64(onLeft>>r.side()), "", "")
			}
			last = pair
		case was.state != now.state || was.label != now.label && was.state != rejected:
			moves[r.side()][was.state][now.state]++
			list.text(c.versions[older].name(r.side()), cmp.Or(now.name, was.name), was.String(), now.String(), was.label, now.label).end()
		}
	})
	c.fail(list.close())
	for side := range moves {
		for was := range states {
			for now, n := range moves[side][was] {
				if n > 0 {
					c.report.Records = append(c.report.Records, Move{c.versions[older].name(side), was.String(), state(now).String(), n})
				}
			}
		}
	}
	byNew, sorted := c.newSorter(), byOld.Sort()
	for from, best := range closest(sorted) {
		for i := from; i < sorted.Len() && sorted.At(i).Hash == sorted.At(from).Hash; i++ {
			e, body := sorted.At(i), ""
			if int(e.Value.Lo) == best.to {
				body = "closest"
			}
			byNew.Add(e.Value.Lo, column.Int(int64(e.Hash)), e.Order, "", body)
		}
	}
	return byNew.Sort()
}

// closest yields where each match's ties start, and the closest of them, or the earliest of several.
func closest(ties *exchange.Sorted) iter.Seq2[int, tie] {
	return func(yield func(int, tie) bool) {
		for i := 0; i < ties.Len(); {
			start, from := i, ties.At(i).Hash
			best, this := tie{}, tie{to: -1}
			for ; i < ties.Len() && ties.At(i).Hash == from; i++ {
				if to := int(ties.At(i).Value.Lo); to != this.to {
					this = tie{to: to, returned: ties.Body(i) != ""}
				}
				if this.overlap |= overlap(ties.At(i).Order); this.overlap > best.overlap {
					best = this
				}
			}
			if !yield(start, best) {
				return
			}
		}
	}
}
