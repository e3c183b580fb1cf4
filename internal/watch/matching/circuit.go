package matching

import (
	"slices"

	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

type nodeKind uint8

const (
	sourceNode nodeKind = iota
	mergeNode
	passNode
	keyNode // finds the rows that differ, among those that no pass used
	endNode
)

// node is one place where rows are kept by a key. Rows go only to nodes of higher numbers.
type node struct {
	kind       nodeKind
	number     int
	step, back int // of the round: when rows come, and when it hears of those that are done with

	side, stage int // of a merge: it follows this stage of the side's rules

	match.Stage
	taken  []*match.Step
	swayed bool
	pass   int // the only one that makes matches here, or -1

	table            *hold.Table
	letters, settled []letter
	overdue          int // rows that the last round left waiting, though they may have been due
}

// circuit is a plan as nodes. It serves one task.
type circuit struct {
	nodes    []*node
	steps    int
	programs [2]*clean.Program
	layouts  [2]*row.Layout // of cleaned rows
	merges   [2][]*node

	source, end         *node
	firstPass, firstKey int
}

func newCircuit(p *plan.Plan) *circuit {
	c := new(circuit)
	add := func(n node) *node {
		n.number, c.nodes = len(c.nodes), append(c.nodes, &n)
		return &n
	}
	c.source = add(node{kind: sourceNode, step: 1})
	for i, s := range p.Sides {
		program := clean.Compile(s)
		c.programs[i], c.layouts[i] = program, row.NewLayout(program.Columns, program.Types)
		c.layouts[i].PlaceFields(i, s.Amount, s.Currency)
		c.layouts[i].Place(match.Fields(p, i)...)
		c.layouts[i].Finish()
		for stage, rules := range program.Stages[:len(program.Stages)-1] {
			rules.Merge.Layout.Finish()
			c.merges[i] = append(c.merges[i], add(node{kind: mergeNode, step: 2 + stage, side: i, stage: stage}))
		}
	}
	levels := max(len(c.merges[0]), len(c.merges[1]))
	step := 2 + levels
	c.firstPass = len(c.nodes)
	passes, taken := match.Passes(p), slices.Concat(match.Taken(p, plan.Left), match.Taken(p, plan.Right))
	for _, s := range passes {
		s.Keyed = false // rows are whole here
	}
	for _, stage := range match.FineStages(passes) {
		n := add(node{kind: passNode, step: step, Stage: stage, swayed: stage.IsSwayed(), pass: stage.Steps[0].Pass})
		first, last := n.pass, stage.Steps[len(stage.Steps)-1].Pass
		n.taken = slices.DeleteFunc(slices.Clone(taken), func(s *match.Step) bool { return s.Pass < first || s.Pass > last })
		if step++; first != last {
			n.pass = -1
		}
	}
	c.firstKey = len(c.nodes)
	for _, stage := range match.FineStages(match.SameKey(p)) {
		add(node{kind: keyNode, step: step, Stage: stage})
		step++
	}
	c.end = add(node{kind: endNode, step: step})
	c.steps = step + levels + 2
	for _, n := range c.nodes {
		if n.back = c.steps - 1; n.kind == mergeNode {
			n.back -= 1 + n.stage
		}
	}
	return c
}

// offset returns the side whose rows cancel each other here, or nil.
func (n *node) offset() *plan.Side { return n.Steps[0].Offset }
