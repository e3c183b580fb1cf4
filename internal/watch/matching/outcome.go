package matching

import (
	"fmt"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/explain"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/matching/hold"
	"github.com/tieout/tieout/internal/wire"
)

func (j *judge) Paired(s *match.Step, records [2][]string) {
	var comparisons []match.Comparison
	if s.Purpose == match.Disagree {
		comparisons = j.comparer.Compare(s.Pass, records)
	}
	for i, first := range records[0] {
		pair := [2]string{first, records[1][i]}
		if comparisons == nil || comparisons[i].Agrees() {
			j.match(s.Pass, placeOf(pair[0]), placeOf(pair[1]))
			continue
		}
		from := len(j.members)
		j.members = append(j.members, placeOf(pair[0]), placeOf(pair[1]))
		j.use(from, disagreed)
		j.members = j.members[:from]
		for side, record := range pair {
			j.addNote(record, rankDisagreed, pair[1-side], s.Pass, string(comparisons[i]))
		}
	}
}

func (j *judge) Grouped(s *match.Step, groups [2]*match.Group) {
	from, firsts := len(j.members), [2]string{groups[0].First(), groups[1].First()}
	for side, g := range groups {
		g.Each(func(records []string) {
			for _, record := range records {
				j.Left(side, record)
				if j.members = append(j.members, placeOf(record)); s.Purpose == match.Disagree {
					var pair [2][]string
					pair[side], pair[1-side] = []string{record}, []string{firsts[1-side]}
					j.addNote(record, rankDisagreed, firsts[1-side], s.Pass, string(j.comparer.Compare(s.Pass, pair)[0]))
				}
			}
		})
	}
	if s.Purpose == match.Disagree {
		j.use(from, disagreed)
		j.members = j.members[:from]
		return
	}
	j.use(from, stays)
	j.keep(s.Pass, from)
}

// Left keeps the totals that a row has been given, by which it is explained.
func (j *judge) Left(_ int, record string) {
	if it := j.itemOf(record); j.node.swayed && record != it.current {
		it.current = j.work.arena.Clone(record)
		it.amended = it.current
	}
}

func (j *judge) Found(s *match.Step, side int, records [2][]string, candidates []int) {
	var comparisons []match.Comparison
	if s.Purpose == match.FindKey {
		comparisons = j.comparer.Compare(match.AnyPass, records)
	}
	for i, record := range records[side] {
		switch counterpart := records[1-side][i]; s.Purpose {
		case match.FindKey:
			j.addNote(record, rankSameKey, counterpart, comparisons[i].Pass(), string(comparisons[i]))
		case match.FindTaken:
			j.addNote(record, rankTaken, counterpart, s.Pass, "")
		default:
			j.addNote(record, rankAmbiguous, counterpart, s.Pass, string(wire.AppendInt(nil, candidates[i])))
		}
	}
}

func (j *judge) addNote(record string, rank uint8, counterpart string, pass int, finding string) {
	it, other, p := j.itemOf(record), &j.itemOf(counterpart).entry, j.task.plan
	if min(rankOf(it.note), rankOf(it.own)) < rank {
		return
	}
	if j.node.offset() != nil {
		other = &entry{time: hold.Never}
	}
	j.detail = explain.AppendDetail(j.detail[:0], p, reasons[rank], p.Passes[pass], wire.Reader(finding))
	j.note = appendNote(j.note[:0], rank, other, pass, j.detail)
	it.own = better(it.own, j.work.arena.Keep(j.note))
}

func (j *judge) Fail(_ int, order int64, condition plan.Origin, f expr.Failure) {
	if it := &j.work.items[order-1]; !it.out {
		it.out, it.failure, j.retry = true, failureNote(ruleFailed, spellFailure(condition, f)), true
	}
}

func (j *judge) Suggested(*match.Step, [2]*match.Group, int) {}

func (j *judge) Limited(s *match.Step, cutShort, _ int) {
	if s.IsPass() {
		j.task.Figures.CutShort += int64(cutShort)
	}
}

func (j *judge) OutOfSteps(*match.Step) { j.task.Figures.CutShort++ }

// Refuse fails the key's rows, and not the round, since no delete could then arrive to mend it.
func (j *judge) Refuse(s *match.Step, _ [2]int64) {
	if !s.IsPass() {
		return
	}
	pass := j.task.plan.Passes[s.Pass]
	failure := failureNote(ruleFailed, fmt.Sprintf(
		"the pass %s (%s) would compare too many rows with each other; correct or delete some, or give the pass an equality, a tolerance or max_candidates",
		fault.Quote(pass.Name), pass.Place))
	for order := range j.matcher.Refused() {
		if it := &j.work.items[order-1]; !it.out {
			it.out, it.failure, j.retry = true, failure, true
		}
	}
}

func (j *judge) Reserve(*match.Step, [2]int64, int64) (release func(), ok bool) {
	return func() {}, true
}
