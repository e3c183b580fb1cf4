package rounds

import (
	"context"
	"reflect"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/backlog"
)

// follow runs the rounds that the leader plans. The plan of one shows that the last was committed.
func (a *attempt) follow(ctx context.Context) error {
	o, err := a.post.enlist(ctx, a.self())
	if err != nil {
		return err
	}
	if err := a.bind(ctx, o.Checkpoint.Schemas); err != nil {
		return err
	}
	if a.fingerprint() != o.Fingerprint {
		return a.differs()
	}
	if err := a.open(ctx, o); err != nil {
		return err
	}
	for offered := (*backlog.Offer)(nil); ; {
		p, err := a.awaitPlan(ctx, offered)
		if err != nil {
			return err
		}
		if err := a.settle(ctx, p.Number-1); err != nil {
			return err
		}
		out, err := a.run(ctx, p)
		if err != nil {
			return err
		}
		if out.Extents, err = a.prepare(ctx, p); err != nil {
			return err
		}
		if offered, err = a.backlog.Offer(); err != nil {
			return err
		}
		a.round = p.Number // which may be committed without this process hearing of it
		if err := a.post.tell(ctx, message{Outcome: out, Offer: offered}, 0); err != nil {
			return err
		}
	}
}

// awaitPlan keeps the leader told of what this process could take, once it has made a first offer.
func (a *attempt) awaitPlan(ctx context.Context, offered *backlog.Offer) (*plan, error) {
	for {
		plans, err := a.post.take(func(m *message) bool { return m.Plan != nil })
		if err != nil {
			return nil, err
		} else if len(plans) > 0 {
			return plans[0].Plan, nil
		}
		offer, err := a.backlog.Offer()
		if err == nil && offered != nil && !reflect.DeepEqual(offer, offered) {
			offered, err = offer, a.post.tell(ctx, message{Offer: offer}, 0)
		}
		if err == nil {
			err = a.pause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (p *process) differs() error {
	return stop{&fault.Error{
		Place: fault.Place{File: p.Watch.File}, Problem: "the process that leads this watch has another file, or another release",
		Mend: "stop all its processes, and start them with the same",
	}}
}
