package status

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
)

// Report is Of from the board's totals, with the amounts masked that the actor may not see. Only live breaks are read.
func (b *Board) Report(ctx context.Context, s books.Session, o Options) (*Report, error) {
	n, err := b.current(ctx, s)
	if err != nil {
		return nil, err
	}
	var veils *access.Veils
	return o.report(ctx, s, func(tx *books.Tx, series []*books.Series) (*Plan, error) {
		p, err := n.planOf(tx, o, series)
		if err != nil {
			return nil, err
		}
		if veils == nil {
			veils = access.NewVeils(tx)
		}
		if hides, err := veils.HidesAmounts(p.Plan); !hides || err != nil {
			return p, err
		}
		p.Open, p.Partitions = p.covered(), slices.Clone(p.Partitions)
		for i, part := range p.Partitions {
			p.Partitions[i] = new(*part)
			p.Partitions[i].Open = part.covered()
		}
		return p, nil
	})
}

// planOf returns a plan whose own fields the caller may change.
func (n *snapshot) planOf(tx *books.Tx, o Options, series []*books.Series) (p *Plan, err error) {
	records := make([]*record, len(series))
	for i, s := range series {
		if records[i] = n.records[s.ID]; records[i] == nil || s.Live { // the first has only just begun
			return o.planOf(tx, series)
		}
	}
	g := n.plans[slices.IndexFunc(n.plans, func(g *group) bool { return slices.Contains(g.records, records[0]) })]
	if o == (Options{Plan: o.Plan}) {
		p, err = g.report()
	} else {
		p, err = o.planFrom(g.sides, records, nil)
	}
	if err != nil {
		return nil, err
	}
	p = new(*p)
	return p, o.addWaiting(tx, p, series)
}

func (o Open) covered() Open {
	o.Amounts, o.Ages = access.CoverTotals(o.Amounts), slices.Clone(o.Ages)
	for i := range o.Ages {
		o.Ages[i].Amounts = access.CoverTotals(o.Ages[i].Amounts)
	}
	return o
}
