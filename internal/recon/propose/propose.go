// Package propose finds further passes for a plan among the breaks of its result.
//
// Patterns are looked for in a sample, and must fit far more breaks than chance
// would let them. What a pass clears is never estimated: the engine runs it on all
// the rows that the plan and the earlier proposals leave.
package propose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/summary"
)

// Options say how to find the plan, and what may be used.
type Options = replay.Options

// Each proposal costs a run over the breaks, and so does each candidate that clears none.
const mostProposals, mostTrials = 16, 40

// Advice is what could be done about a result's breaks.
type Advice struct {
	Breaks    int64      `json:"breaks"`
	Cleared   int64      `json:"cleared"` // by all the proposals together
	Proposals []Proposal `json:"proposals"`
	Notes     []string   `json:"notes"`

	sides  [2]string
	indent int // of the plan's passes
}

// Proposal is a pass to put after the plan's own, and after the proposals before it.
type Proposal struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// Weak marks a pass that could pair rows that do not belong together.
	Weak    bool                         `json:"weak"`
	Clears  int64                        `json:"clears"` // breaks, on both sides together
	Matches int64                        `json:"matches"`
	Sides   map[string]summary.CauseSide `json:"sides"`
	YAML    string                       `json:"yaml"`
}

// candidate is a pass that may be worth a trial.
type candidate struct {
	pass
	reason string
	weak   bool
}

// A finder returns ways to use one pattern in a sample, the best first.
type finder func(s *sample) []candidate

// The finders are in order of safety. The first kind may find weak passes as well.
var (
	finders     = []finder{exactCharges, dateWindows, tidiedReferences, mentions, reversals, groups, tolerances}
	weakFinders = []finder{similarNames, subsets, unreferencedReversals, equalAmounts}
)

// adviser is the state of one call of For.
type adviser struct {
	Advice
	result  *replay.Result
	options Options
	scratch string
	frame   frame
	outline *outline
	pool    *pool
	tried   map[string]bool
}

// For proposes passes for the result in dir.
func For(ctx context.Context, dir string, o Options) (*Advice, error) {
	r, err := replay.Open(dir, o)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	a := &adviser{result: r, options: o, outline: newOutline(r.Plan), tried: map[string]bool{}}
	a.Advice = Advice{Breaks: r.Summary.Breaks(), Proposals: []Proposal{}, Notes: []string{}, sides: [2]string{r.Summary.Left, r.Summary.Right}}
	if a.Breaks == 0 {
		return &a.Advice, nil
	}
	if a.frame, a.indent, err = readFrame(r.Plan); err != nil {
		return nil, err
	}
	if a.scratch, err = os.MkdirTemp(o.Scratch, "tieout-suggest-"); err != nil {
		return nil, &fault.Error{Problem: "cannot make a scratch folder: " + err.Error(), Mend: "name another place with --scratch", Cause: err}
	}
	defer func() { _ = os.RemoveAll(a.scratch) }()
	if a.pool, err = a.firstPool(ctx); err != nil {
		return nil, err
	}
	// A weak pass gets only what the safe ones leave.
	doubtful, err := a.use(ctx, finders, false)
	if err == nil {
		_, err = a.use(ctx, append(doubtful, weakFinders...), true)
	}
	if err != nil {
		return nil, err
	}
	if a.isSpent() && a.Cleared < a.Breaks {
		a.Notes = append(a.Notes, "No more passes were tried. Add these, run the plan, and ask again.")
	}
	return &a.Advice, nil
}

// use asks each finder until it has nothing more, and returns those that found weak passes.
func (a *adviser) use(ctx context.Context, finders []finder, weak bool) (doubtful []finder, err error) {
	for _, find := range finders {
		doubts := false
		for again := true; again && !a.isSpent(); {
			candidates := slices.DeleteFunc(find(a.pool.sample), func(c candidate) bool {
				doubts = doubts || c.weak
				return c.weak && !weak
			})
			if again, err = a.tryEach(ctx, candidates); err != nil {
				return nil, err
			}
		}
		if doubts {
			doubtful = append(doubtful, find)
		}
	}
	return doubtful, nil
}

func (a *adviser) isSpent() bool {
	return len(a.tried) >= mostTrials || len(a.Proposals) >= mostProposals
}

// tryEach proposes the first of the candidates that clears any breaks, and reports whether one did.
func (a *adviser) tryEach(ctx context.Context, candidates []candidate) (bool, error) {
	for _, c := range candidates {
		id := fmt.Sprint(c.pass)
		if a.tried[id] || a.isSpent() {
			continue
		}
		a.tried[id], c.Name = true, a.freeName(c.Name)
		left, matches, err := a.try(ctx, c.pass)
		if failure, ok := errors.AsType[failedPass](err); ok {
			a.Notes = append(a.Notes, fmt.Sprintf("The pass %q is left out, since it would stop the run: %s.", c.Name, failure.problem))
			continue
		} else if err != nil {
			return false, err
		}
		if left == nil || left.breaks() == a.pool.breaks() {
			continue
		}
		text, err := c.spell()
		if err != nil {
			return false, err
		}
		p := Proposal{Name: c.Name, Reason: c.reason, Weak: c.weak, Clears: a.pool.breaks() - left.breaks(), Matches: matches, YAML: text}
		p.Sides = a.pool.less(left, a.result.Plan.Sides)
		a.Proposals, a.Cleared, a.pool = append(a.Proposals, p), a.Cleared+p.Clears, left
		return true, nil
	}
	return false, ctx.Err()
}

func (a *adviser) freeName(wanted string) string {
	name := wanted
	for n := 2; slices.ContainsFunc(a.result.Plan.Passes, func(p *plan.Pass) bool { return p.Name == name }) ||
		slices.ContainsFunc(a.Proposals, func(p Proposal) bool { return p.Name == name }); n++ {
		name = fmt.Sprint(wanted, " ", n)
	}
	return name
}
