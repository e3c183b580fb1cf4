package capture

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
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
	var shapes []*change.Schema // of the gifts
	if m.Act == state.Take {
		if given, err = s.awaitHandover(move); err != nil {
			return nil, err
		}
		for _, gift := range given.Gifts {
			shape, err := s.View.Schema(gift.Schema)
			if err != nil {
				return nil, err
			}
			shapes = append(shapes, shape)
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
			s.take(move, given, shapes)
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

func (s *session) moves() (map[string]*state.Move, error) {
	if err := s.Bus.Sync(s.ctx); err != nil {
		return nil, err
	}
	return state.Moves.All(s.View)
}

// expectDeclared mutes the destinations of moves that began before the source had this log to carry their markers.
func (s *session) expectDeclared(afresh bool) error {
	moves, err := s.moves()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, move := range moves {
		for _, p := range move.Pairs {
			if move.Phase.Before(state.Switching) && p.To.Source == s.spec.Name && (afresh || s.find(p.Table, p.To.Name) == nil) {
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
		h.Gifts = append(h.Gifts, s.gift(p, from.Shard, s.at, s.holding.Doubted[move.Name]))
		from.mute(state.Mute{Move: move.Name, Where: move.Where})
		if from.Moved = true; move.Where == "" {
			from.Emptied, from.Homes, from.Snapshot = true, nil, nil
		}
	}
	put(&s.holding.Given, move.Name, h)
}

// gift takes an origin whose log may have a gap, or not.
func (s *session) gift(p state.Pair, from *state.Shard, at *state.Checkpoint, gap bool) state.Gift {
	gift := state.Gift{Origins: append([]string{p.From.String()}, from.Inherited...), Schema: cmp.Or(from.Schema, from.Arrived), Reloaded: at.Reloaded[p.Table]}
	gift.Stale = gap || from.Retired || from.Snapshot != nil && from.Snapshot.Clear
	gift.Unread = gift.Stale || from.Snapshot != nil && !from.Snapshot.Probe
	if t := s.Capture.Table(p.Table); t != nil && t.Namespace != "" {
		gift.Homes = append(slices.Clone(from.Homes), state.Home{Namespace: t.NamespaceOf(p.From.Source, from.Name.Space, from.Name.Table)})
	}
	return gift
}

// salvage stands in for an origin that was retired before it reached the switch, and so may not have published everything.
func (s *session) salvage(move *state.Move, at *state.Checkpoint, h *state.Holding) *state.Handover {
	given := &state.Handover{Time: at.Clock}
	for _, p := range move.Pairs {
		given.Gifts = append(given.Gifts, s.gift(p, cmp.Or(h.Find(p.Table, p.From.Name), &state.Shard{Name: p.From.Name}), at, true))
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

func (s *session) take(move *state.Move, given *state.Handover, shapes []*change.Schema) {
	s.txn.time = max(s.txn.time, given.Time+1)
	put(&s.holding.Taken, move.Name, true)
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
		whole := move.Where == ""
		if whole {
			// All that it holds is from the origin. Consumers may still have the rows of a table that it replaced.
			if to.Snapshot != nil && to.Snapshot.Clear && !to.Left {
				s.clear(to)
			}
			to.Snapshot = nil
		}
		to.inherit(gift.Origins...)
		to.Homes, to.Moved, to.Emptied = shard.Rehome(move.Where, gift.Homes, to.Homes), true, false
		if to.schema == nil {
			to.schema, to.Arrived = shapes[i], gift.Schema
		}
		switch {
		case s.holding.Doubted[move.Name], gift.Stale && whole: // an origin that keeps some rows may never read them again
			s.reload(to, state.Snapshot{Hold: true, Clear: true})
		case gift.Unread, gift.Reloaded != s.at.Reloaded[p.Table]: // an order between the two markers missed the rows at both ends
			s.reload(to, state.Snapshot{Hold: true})
		case shapes[i] != nil && shard.Gains(to.schema, shapes[i]):
			s.reload(to, state.Snapshot{})
		case whole: // only its shape is still to be checked
			s.reload(to, state.Snapshot{Probe: true})
		}
	}
}

// doubt is called with the lock, as the source starts from the end of its log. It notes the switches that it has passed over.
func (s *session) doubt(moves map[string]*state.Move) {
	for name, move := range moves {
		gives, takes := move.From() == s.spec.Name && s.holding.Given[name] == nil, move.To() == s.spec.Name && !s.holding.Taken[name]
		if move.Phase.Before(state.Switching) || move.Phase == state.Cancelled || !gives && !takes {
			continue
		}
		s.Log.Warn("the switch of a move was lost with the log", "move", name, "mend", "run the move's last step again")
		put(&s.holding.Doubted, name, true)
		if s.out.holding = true; takes {
			for _, p := range move.Pairs {
				s.expect(move, p)
			}
		}
	}
}
