package daily

import (
	"cmp"
	"context"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// Rehearse runs a plan as Record would, with the rows that were open before its date and with people's decisions.
// It writes only the result's folder: nothing to the books, and nothing to the plan's write_back.
func Rehearse(ctx context.Context, s books.Session, p *plan.Plan, o engine.Options) (*summary.Summary, error) {
	if err := Check(p); err != nil {
		return nil, err
	}
	harmless := *p
	harmless.WriteBack = nil
	o.Memory = cmp.Or(o.Memory, engine.DefaultMemory(o.Workers))
	r := &recording{ctx: ctx, session: s, options: o, report: Report{Plan: p.Name, Partition: p.Keeping.Partition, Date: p.Args.Date}}
	r.first = r.newMatching(&harmless, &books.Run{Place: books.PlaceOf(p.Args.Date), Date: p.Args.Date})
	defer r.first.discard()
	if err := s.Read(ctx, "rehearse", r.prepare); err != nil {
		return nil, err
	}
	carry, err := r.first.carry()
	if err != nil {
		return nil, err
	}
	return engine.Run(ctx, &harmless, r.first.options(carry))
}
