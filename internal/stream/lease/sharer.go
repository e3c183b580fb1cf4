package lease

import (
	"context"
	"log/slog"
	"slices"
	"time"
)

// mostTaken bounds one statement, so that taking a great many units does not delay a renewal.
const mostTaken = 4096

// sharer brings what this process holds and runs into line with the plan.
type sharer struct {
	store *store
	crew  *crew
	units []string
	log   *slog.Logger
	every time.Duration

	joined  bool
	failing bool
	// settled is the database's state when there was last nothing to do, or "".
	settled string
}

func newSharer(s *store, units []string, log *slog.Logger, work func(context.Context, string)) *sharer {
	every := min(s.term/5, time.Second)
	return &sharer{store: s, crew: newCrew(work, 2*every), units: units, log: log, every: every}
}

func (s *sharer) run(ctx context.Context) error {
	defer s.leave(context.WithoutCancel(ctx))
	for first := true; ; {
		more, err := s.round(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && first && lasting(err):
			return s.store.explain(err)
		case err != nil && !s.failing:
			s.log.Warn("the leases cannot be renewed, and work stops when their term is over", "cause", s.store.explain(err))
		case err == nil && s.failing:
			s.log.Info("the leases can be renewed again")
		}
		if s.failing, first = err != nil, first && err != nil; more {
			continue
		}
		select {
		case <-time.After(s.every):
		case <-s.crew.ended:
			s.settled = ""
			time.Sleep(s.every / 20) // the units that end together are given up together
		case <-ctx.Done():
			return nil
		}
	}
}

// round reports whether there is more to do at once.
func (s *sharer) round(ctx context.Context) (more bool, err error) {
	asking, cancel := context.WithTimeout(ctx, s.store.term/2)
	defer cancel()
	state, err := s.renew(asking)
	if err != nil || state != "" && state == s.settled {
		return false, err
	}
	s.settled = ""
	holders, err := s.store.holders(asking)
	me := slices.IndexFunc(holders, func(h holder) bool { return h.id == s.store.id })
	if err != nil || me < 0 {
		return false, err
	}
	give, take, done := s.sort(ctx, holders, me)
	if done {
		s.settled = state
	}
	if len(give)+len(take) == 0 {
		return false, nil
	}
	taken, err := s.store.exchange(asking, give, take[:min(len(take), mostTaken)])
	if err != nil {
		return false, err // the next round finds out what was taken
	}
	for _, unit := range taken {
		s.crew.start(ctx, unit)
	}
	s.log.Info("leases changed hands", "taken", len(taken), "given", len(give))
	return len(taken) > 0 && len(take) > mostTaken, nil
}

// renew joins if need be, and returns the database's state, or "" if it does not know it.
func (s *sharer) renew(ctx context.Context) (state string, err error) {
	// The term runs from before the question, and ends a little early here, so work stops before another can take it.
	until := time.Now().Add(s.store.term * 9 / 10)
	if s.joined {
		var present bool
		if present, state, err = s.store.renew(ctx); err != nil {
			return "", err
		}
		if s.joined = present; !present {
			s.crew.keep(nil)
			s.log.Warn("this process was silent for longer than the term of its leases, and has lost them")
		}
	}
	if !s.joined {
		if err := s.store.join(ctx, s.units); err != nil {
			return "", err
		}
		s.joined, state = true, ""
	}
	s.crew.extend(until)
	return state, nil
}

// sort starts and stops work by the plan. It returns the units to give up and to take, and whether all is as planned.
func (s *sharer) sort(ctx context.Context, holders []holder, me int) (give, take []string, done bool) {
	share := plan(holders)[me]
	holderOf := map[string]int{}
	for i, h := range holders {
		for _, unit := range h.held {
			holderOf[unit] = i
		}
	}
	kept := make(map[string]bool, len(share))
	for _, unit := range share {
		running, resting := s.crew.state(unit)
		switch at, held := holderOf[unit]; {
		case resting:
		case held && at == me && s.crew.start(ctx, unit):
			kept[unit] = true
		case !held && !running:
			take = append(take, unit)
		}
	}
	s.crew.keep(kept)
	for _, unit := range holders[me].held {
		if running, _ := s.crew.state(unit); !kept[unit] && !running {
			give = append(give, unit)
		}
	}
	return give, take, len(kept) == len(share) && len(kept) == len(holders[me].held)
}

// leave stops all work, holds its leases until it has returned, and then gives them up.
func (s *sharer) leave(ctx context.Context) {
	ask := func(question func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, s.store.term/2)
		defer cancel()
		return question(ctx)
	}
	tick := time.NewTicker(s.every)
	defer tick.Stop()
	for s.crew.keep(nil); !s.crew.idle(); {
		select {
		case <-s.crew.ended:
		case <-tick.C:
			_ = ask(func(ctx context.Context) error { _, _, err := s.store.renew(ctx); return err }) // the work is ending anyway
		}
	}
	if err := ask(s.store.leave); err != nil && s.joined {
		s.log.Warn("the leases could not be given up, and will pass to others when their term is over", "cause", s.store.explain(err))
	}
}
