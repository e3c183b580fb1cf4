package rounds

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/lockstep"
)

// leader is the attempt of the process that has the first partition.
type leader struct {
	*attempt
	checkpoint *checkpoint
	publisher  *publisher
	// offers are the other processes', by box.
	offers map[int]*backlog.Offer
	// done has the orders whose removal the notes do not show yet.
	done map[string]bool
	// well is when to withdraw any process's word of trouble, if rounds are still going.
	well time.Time
}

func (a *attempt) lead(ctx context.Context) (err error) {
	l := &leader{attempt: a, offers: map[int]*backlog.Offer{}, done: map[string]bool{}}
	if l.publisher, err = a.claim(ctx); err != nil {
		return err
	}
	o, err := l.start(ctx)
	if err != nil {
		return err
	}
	if err := l.conduct(ctx, l.planFor(backlog.Cut{}, o.Setup.Orders, true), &o.Setup); err != nil {
		return err
	}
	l.well = time.Now().Add(steady)
	l.running.Go(func() {
		_ = l.Bus.Notes().Await(ctx, func() (bool, error) { l.wake(); return false, nil }) // for orders, until the attempt ends
	})
	for {
		p, err := l.next(ctx)
		if err == nil {
			err = l.conduct(ctx, p, nil)
		}
		if err != nil {
			return err
		}
		if p.Cut != (backlog.Cut{}) {
			l.trouble(ctx, nil)
		}
	}
}

// start gathers the processes, and has all open at the checkpoint.
func (l *leader) start(ctx context.Context) (o *opening, err error) {
	if l.checkpoint, err = l.committed(); err != nil {
		return nil, err
	}
	c := l.checkpoint
	schemas, err := l.awaitSchemas(ctx, c.Schemas, l.publisher.explain)
	if err != nil {
		return nil, err
	}
	if err := l.bind(ctx, schemas); err != nil {
		return nil, err
	}
	o = &opening{Attempt: rand.Uint64() | 1, Checkpoint: c, Fingerprint: l.fingerprint(), Peers: []peer{l.self()}}
	if l.post != nil {
		l.publisher.explain("the processes are dividing the partitions")
		if o.Peers, err = l.post.muster(ctx, o.Attempt, l.self(), l.Watch.Partitions); err != nil {
			return nil, err
		}
	}
	if c.Partitions != l.Watch.Partitions || slices.ContainsFunc(o.Peers, func(p peer) bool { return p.Lost == c.History.ID }) {
		c.forget(l.Watch.Partitions)
	}
	if o.Setup, err = l.reconcile(ctx); err != nil {
		return nil, err
	}
	l.publisher.seat(o.Peers, c.Partitions)
	if err := l.post.tellAll(ctx, message{Opening: o}); err != nil {
		return nil, err
	}
	return o, l.open(ctx, o)
}

// next waits until there is something for a round to do.
func (l *leader) next(ctx context.Context) (*plan, error) {
	c := l.checkpoint
	for {
		if !l.well.IsZero() && time.Now().After(l.well) {
			l.well = time.Time{}
			l.NoteTrouble(ctx, name, nil)
		}
		if err := l.post.takeOffers(l.offers); err != nil {
			return nil, err
		}
		own, err := l.backlog.Offer()
		if err != nil {
			return nil, err
		}
		offers := append(slices.Collect(maps.Values(l.offers)), own)
		if l.publisher.read(l.points(offers)); c.Again {
			return l.planFor(backlog.Cut{}, nil, false), nil
		}
		if err := l.followReloads(); err != nil {
			return nil, err
		}
		if orders := l.takeOrders(); len(c.Doing) > 0 || c.Whole && c.lacking() && c.supplied(c.Through) {
			return l.planFor(backlog.Cut{}, orders, false), nil
		}
		if cut, due := backlog.Choose(offers, c.Through, c.newest()); due || slices.ContainsFunc(offers, func(o *backlog.Offer) bool { return o.Damaged }) {
			return l.planFor(cut, nil, false), nil
		}
		if err := l.pause(ctx); err != nil {
			return nil, err
		}
	}
}

// pause waits for news from the backlog, the notes or another process.
func (a *attempt) pause(ctx context.Context) error {
	select {
	case <-a.wakes:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// planFor also moves the checkpoint to the round's end, as far as that is known beforehand.
func (l *leader) planFor(cut backlog.Cut, orders []job.Order, first bool) *plan {
	c := l.checkpoint
	if cut != (backlog.Cut{}) {
		c.Through, c.Whole = max(c.Through, cut.Through), cut.Through > 0
		for table, mark := range c.Taken {
			if mark.Compare(cut.Mark) < 0 {
				c.Taken[table] = cut.Mark
			}
		}
	}
	if c.Round, c.EmitAt = c.Round+1, max(c.EmitAt+1, c.newest()); first {
		c.EmitAt++ // room for a Truncate
	}
	p := &plan{Round: job.Round{Number: c.Round, Through: c.Through, Whole: c.Whole, Orders: orders}, Cut: cut, EmitAt: c.EmitAt, Renew: c.History.Renew()}
	supplied := !first && c.Whole && c.supplied(c.Through)
	if supplied {
		c.Reloading, c.Reloaded = nil, 0
	}
	for _, j := range l.jobs {
		was := c.Jobs[j.Name()]
		p.Standings = append(p.Standings, lockstep.Standing{Through: was.Through, Lacking: was.Lacking && !supplied, Checked: was.Checked})
	}
	return p
}

// conduct takes all processes through a round, and commits it. Only the first has a setup.
func (l *leader) conduct(ctx context.Context, p *plan, s *setup) error {
	if s != nil {
		p.Rebuilt = s.Rebuilt
	}
	if err := l.post.tellAll(ctx, message{Plan: p}); err != nil {
		return err
	}
	all, err := l.run(ctx, p)
	if err != nil {
		return err
	}
	others, err := l.post.takeOutcomes(ctx, l.offers)
	if err != nil {
		return err
	}
	for _, o := range others {
		all.add(o)
	}
	batch := l.compose(p, s, all)
	extents, err := l.prepare(ctx, p)
	if err != nil {
		return err
	}
	for _, o := range others {
		maps.Copy(extents, o.Extents)
	}
	l.checkpoint.History.Add(l.id, p.Number, extents)
	if err := l.publisher.commit(ctx, batch, l.checkpoint, all); err != nil {
		return err
	}
	return l.settle(ctx, p.Number)
}
