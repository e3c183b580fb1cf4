package match

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/textindex"
	"github.com/tieout/tieout/internal/wire"
)

// held is a Source of records that are in memory.
type held []string

func (h *held) Next() []string {
	if len(*h) == 0 {
		return nil
	}
	some := (*h)[:min(len(*h), wire.WindowRecords)]
	*h = (*h)[len(some):]
	return some
}

// RunHeld is Run for whole records that are all in memory. It links them itself if the step has a Text.
func (m *Matcher) RunHeld(s *Step, records [2][]string) {
	if s.Text != nil {
		records = m.linkHeld(s, records)
	}
	m.Run(s, [2]Source{new(held(records[0])), new(held(records[1]))})
}

func (m *Matcher) linkHeld(s *Step, records [2][]string) (linked [2][]string) {
	indexed := plan.Left
	if s.Text.Kind == plan.Contains {
		indexed = 1 - s.Text.Side
	}
	builder := textindex.NewBuilder(textindex.Test{Least: s.Text.Least})
	m.Texts(s, indexed, records[indexed], func(t Texted) { builder.Add(t.Key, t.Text, t.Value, uint32(t.Row)) })
	prober, judge := builder.Finish().NewProber(), &Matcher{Layouts: m.Layouts, Outcome: m.Outcome}

	sets, firsts := make(Sets, len(records[0])+len(records[1])), [2]uint32{0, uint32(len(records[0]))}
	var pairs [2][]string
	var numbers [2][]uint32
	var edges []string
	var ends []uint32 // a row of each edge
	keepEdges := func() {
		judge.Edges(s, pairs, func(pair int, edge []byte) {
			sets.Join(numbers[0][pair], numbers[1][pair])
			edges, ends = append(edges, string(edge)), append(ends, numbers[0][pair])
		})
		pairs, numbers = [2][]string{pairs[0][:0], pairs[1][:0]}, [2][]uint32{numbers[0][:0], numbers[1][:0]}
	}
	m.Texts(s, 1-indexed, records[1-indexed], func(t Texted) {
		found, _ := prober.Find(t.Key, t.Text, t.Low, t.High)
		for _, i := range found {
			var at [2]uint32
			at[indexed], at[1-indexed] = i, uint32(t.Row)
			for side, i := range at {
				pairs[side], numbers[side] = append(pairs[side], records[side][i]), append(numbers[side], firsts[side]+i)
			}
			if len(pairs[0]) == wire.WindowRecords {
				keepEdges()
			}
		}
	})
	keepEdges()
	for side, first := range firsts {
		for i, record := range records[side] {
			if set := sets.Of(first + uint32(i)); set != Unlinked || s.UsesRows() {
				linked[side] = append(linked[side], column.String(LinkRow(nil, set, record)))
			}
		}
	}
	for i, edge := range edges {
		linked[plan.Left] = append(linked[plan.Left], column.String(LinkEdge(nil, sets.Of(ends[i]), edge)))
	}
	return linked
}

// Concerned appends those of the rows that pass the filters of some step of the stage. Failures stay in the evaluator.
func (s Stage) Concerned(dst []int32, eval *expr.Evaluator, side int, b *column.Batch, rows []int32) []int32 {
	from := len(dst)
	for _, step := range s.Steps {
		if step.groups != nil {
			step = step.groups.gather
		}
		passing := rows
		for _, c := range step.filters[side] {
			passing = eval.Filter(c.Expr, expr.OneSide(side, b), passing)
		}
		dst = append(dst, passing...)
	}
	if len(s.Steps) > 1 {
		slices.Sort(dst[from:])
		dst = dst[:from+len(slices.Compact(dst[from:]))]
	}
	return dst
}

// IsSwayed reports whether a row that the stage leaves, or a match that it makes, can change what becomes of the other rows by going away.
func (s Stage) IsSwayed() bool {
	return slices.ContainsFunc(s.Steps, func(step *Step) bool { return step.sole || step.groups != nil || step.subsets != nil })
}
