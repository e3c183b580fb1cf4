package capture

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

// prepareMove returns what a step of a move does here. A step that is repeated does nothing.
func (s *session) prepareMove(m *state.Marker) (func() error, error) {
	if err := s.Bus.Sync(s.ctx); err != nil {
		return nil, err
	}
	move, err := state.Moves.Get(s.View, m.Move)
	if err != nil {
		return nil, err
	}
	if move == nil {
		return nil, source.Stopped(fmt.Sprintf("the log has a marker of a move %s, which this capture does not know", m.Move), "give each capture of this database a name of its own, and "+source.Resync(s.spec.Name))
	}
	var given *state.Handover
	if m.Act == state.Take {
		if given, err = s.awaitHandover(move); err != nil {
			return nil, err
		}
	}
	return func() error {
		s.out.holding = true
		switch m.Act {
		case state.Expect:
			for _, p := range move.Pairs {
				s.expect(move, p)
			}
		case state.Give:
			s.give(move)
		case state.Take:
			s.take(move, given)
		default:
			for to := range s.allShards {
				to.unmute(move.Name)
			}
		}
		return nil
	}, nil
}

func (s *shardState) mute(m state.Mute) {
	if !slices.Contains(s.Mutes, m) {
		s.Mutes, s.shape = append(s.Mutes, m), nil
	}
}

func (s *shardState) unmute(move string) bool {
	before := len(s.Mutes)
	s.Mutes = slices.DeleteFunc(s.Mutes, func(m state.Mute) bool { return m.Move == move })
	if len(s.Mutes) == before {
		return false
	}
	// A chunk that was read before now may hold rows that have since been cleaned up.
	s.shape, s.Strays = nil, 0
	s.serial++
	return true
}

func (s *session) expect(move *state.Move, p state.Pair) {
	s.obtain(p.Table, p.To.Name).mute(state.Mute{Move: move.Name, Where: move.Where, Incoming: true})
	s.out.holding = true
}

// expectDeclared mutes the destinations of moves that began before the source had a log to carry their markers.
func (s *session) expectDeclared() error {
	if err := s.Bus.Sync(s.ctx); err != nil {
		return err
	}
	moves, err := state.Moves.All(s.View)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, move := range moves {
		for _, p := range move.Pairs {
			if move.Phase.Before(state.Switching) && p.To.Source == s.spec.Name && s.find(p.Table, p.To.Name) == nil {
				s.expect(move, p)
			}
		}
	}
	return err
}

func (s *session) give(move *state.Move) {
	if s.holding.Given[move.Name] != nil {
		return
	}
	h := &state.Handover{Time: s.txn.time}
	for _, p := range move.Pairs {
		from := s.obtain(p.Table, p.From.Name)
		h.Gifts = append(h.Gifts, s.gift(p, from.Shard))
		from.mute(state.Mute{Move: move.Name, Where: move.Where})
		if from.Moved = true; move.Where == "" {
			from.Emptied, from.Homes, from.Snapshot = true, nil, nil
		}
	}
	put(&s.holding.Given, move.Name, h)
}

func (s *session) gift(p state.Pair, from *state.Shard) state.Gift {
	gift := state.Gift{Origins: append([]string{p.From.String()}, from.Inherited...), Unread: from.Snapshot != nil}
	if t := s.Capture.Table(p.Table); t != nil && t.Namespace != "" {
		gift.Homes = append(slices.Clone(from.Homes), state.Home{Namespace: t.NamespaceOf(p.From.Source, from.Name.Space, from.Name.Table)})
	}
	return gift
}

// salvage stands in for an origin that was retired before it reached the switch, and so may not have published everything.
func (s *session) salvage(move *state.Move, at *state.Checkpoint, h *state.Holding) *state.Handover {
	given := &state.Handover{Time: at.Clock}
	for _, p := range move.Pairs {
		gift := s.gift(p, cmp.Or(h.Find(p.Table, p.From.Name), &state.Shard{Name: p.From.Name}))
		gift.Unread = true
		given.Gifts = append(given.Gifts, gift)
	}
	return given
}

// awaitHandover returns once the origin has committed all that it will publish for the rows.
func (s *session) awaitHandover(move *state.Move) (given *state.Handover, err error) {
	origin := move.From()
	err = s.await(s.ctx, fmt.Sprintf("it is waiting for %s to reach the switch of move %s", origin, move.Name), func() (bool, error) {
		at, err := state.Checkpoints.Get(s.View, origin)
		if at == nil {
			return false, err
		}
		h, err := state.Holdings.Get(s.View, origin)
		if h != nil {
			given = h.Given[move.Name]
		}
		if given == nil && at.Retired {
			given = s.salvage(move, at, h)
		}
		return given != nil, err
	})
	return given, err
}

func (s *session) take(move *state.Move, given *state.Handover) {
	s.txn.time = max(s.txn.time, given.Time+1)
	parted := map[string]bool{}
	for i, p := range move.Pairs {
		to, gift := s.obtain(p.Table, p.To.Name), given.Gifts[i]
		if !to.unmute(move.Name) {
			continue
		}
		if !parted[p.Table] && !to.Left {
			parted[p.Table] = true
			s.out.batch.Records = append(s.out.batch.Records, bus.Record{Stream: p.Table, Order: bus.Barrier, Time: s.txn.time})
		}
		var homes []state.Home
		for _, h := range gift.Homes {
			homes = append(homes, state.Home{Where: shard.Both(move.Where, h.Where), Namespace: h.Namespace})
		}
		to.inherit(gift.Origins...)
		to.Homes, to.Moved, to.Emptied = append(homes, to.Homes...), true, false
		switch {
		case gift.Unread:
			s.reload(to, state.Snapshot{Hold: true})
		case move.Where == "":
			// All that it holds, consumers have from the origin. Only its shape is still to be checked.
			to.Snapshot = nil
			s.reload(to, state.Snapshot{Probe: true})
		}
	}
}
