package access

import (
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Veils are what a transaction's actor may not see of each series. Once they have given a series', they run no statement for it.
type Veils struct {
	tx       *books.Tx
	spread   *Spread
	rights   Rights
	bySeries map[int64]*Veil
}

// NewVeils reads nothing yet.
func NewVeils(tx *books.Tx) *Veils { return &Veils{tx: tx, bySeries: map[int64]*Veil{}} }

// Hidden returns the fields of a plan that are marked or are read from a sensitive column, and that the actor has no grant for.
func (vs *Veils) Hidden(planName string) (fields []string, err error) {
	environment := Production
	if Governing(vs.tx) != vs.tx.Workspace {
		environment = Development
	}
	if vs.spread == nil {
		spread, err := SpreadIn(vs.tx, environment)
		if err == nil && len(spread.Reached) > 0 {
			vs.rights, err = RightsOf(vs.tx, vs.tx.Actor, environment)
		}
		if err != nil {
			return nil, err
		}
		vs.spread = spread
	}
	for name, marks := range vs.spread.Reached[Thing(PlanPrefix+planName)] {
		if !vs.rights.Sees(marks) {
			fields = append(fields, unqualified(name))
		}
	}
	return fields, nil
}

// Of returns nil if all may be seen.
func (vs *Veils) Of(series *books.Series) (*Veil, error) {
	if v, known := vs.bySeries[series.ID]; known {
		return v, nil
	}
	fields, err := vs.Hidden(series.Plan)
	if err != nil {
		return nil, err
	} else if fields == nil {
		vs.bySeries[series.ID] = nil
		return nil, nil
	}
	v := &Veil{live: series.Live, hidden: map[string]bool{}, known: map[string]bool{}}
	for _, name := range fields {
		v.hidden[name] = true
	}
	v.HidesAmount = v.hides("amount")
	runs, err := vs.tx.Runs(series.ID, `place = (SELECT max(place) FROM runs WHERE series = $1 AND pruned = 0)`)
	if err != nil {
		return nil, err
	}
	if len(runs) > 0 {
		p, err := matched.ReadPlan(vs.tx, runs[0])
		if err != nil {
			return nil, err
		}
		v.follow(p)
	}
	vs.bySeries[series.ID] = v
	return v, nil
}

// fieldsIn returns those that an expression reads, of a side or else in a pass.
func fieldsIn(e *expr.Expr, p *plan.Plan, pass *plan.Pass) (names []string) {
	if e == nil {
		return nil
	}
	e.Walk(func(e *expr.Expr) {
		if e.Op != expr.Field {
			return
		}
		side := p.Sides[e.Side]
		if pass != nil && pass.Offset != nil {
			side = pass.Offset
		}
		if e.Slot < len(side.Fields) {
			names = append(names, Fold(side.Fields[e.Slot].Name))
		} else if pass != nil {
			for _, total := range pass.Totals[e.Side] {
				if total.Slot == e.Slot {
					names = append(names, fieldsIn(total.Of, p, pass)...)
				}
			}
		}
	})
	return names
}

// follow also hides what a plan's rules make from a hidden field, and what its passes compare with one.
func (v *Veil) follow(p *plan.Plan) {
	tainted := func(e *expr.Expr) bool { return slices.ContainsFunc(fieldsIn(e, p, nil), v.hides) }
	var followRules func(*plan.Side, []*plan.Rule, bool)
	followRules = func(side *plan.Side, rules []*plan.Rule, gated bool) {
		for _, r := range rules {
			if followRules(side, r.Then, gated || tainted(r.When)); r.Kind == plan.Set && (gated || tainted(r.When) || tainted(r.Value)) {
				v.hidden[Fold(side.Fields[r.Slot].Name)] = true
			}
		}
	}
	for before := 0; before != len(v.hidden); {
		before, v.harmless = len(v.hidden), nil
		for _, side := range p.Sides {
			followRules(side, side.Rules, false)
		}
		for _, pass := range p.Passes {
			for _, c := range slices.Concat(pass.Where, pass.Agree) {
				v.compare(c, fieldsIn(c.Expr, p, pass))
			}
		}
	}
	for _, side := range p.Sides {
		v.HidesAmount = v.HidesAmount || tainted(side.Amount)
		for _, f := range side.Fields {
			v.known[Fold(f.Name)] = true
		}
	}
}

func (v *Veil) compare(c *plan.Condition, fields []string) {
	if !slices.ContainsFunc(fields, v.hides) {
		v.harmless = append(v.harmless, c.Text)
		return
	}
	for _, name := range fields {
		v.hidden[name] = true
	}
}
