package shard

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

// Standing is what a shard's row is to its logical table.
type Standing uint8

// The standings. Only a row that is Here is published.
const (
	Here     Standing = iota
	Arriving          // a move's copy
	Departed          // moved away, or retired
)

// Rules are what moves have made of a shard. They are not for concurrent use.
type Rules struct {
	origin    string
	namespace string
	retired   bool
	mutes     []mute
	homes     []home
}

type mute struct {
	where    *Condition
	standing Standing
}

type home struct {
	where     *Condition
	namespace string
}

// RulesOf takes the namespace of the rows that were first written to the shard.
func RulesOf(s *state.Shard, origin, namespace string, columns []change.Column) (*Rules, error) {
	r := &Rules{origin: origin, namespace: namespace, retired: s.Retired}
	for _, m := range s.Mutes {
		where, err := Compile(m.Where, columns)
		if err != nil {
			return nil, r.stop(err)
		}
		standing := Departed
		if m.Incoming {
			standing = Arriving
		}
		r.mutes = append(r.mutes, mute{where, standing})
	}
	for _, h := range s.Homes {
		where, err := Compile(h.Where, columns)
		if err != nil {
			return nil, r.stop(err)
		}
		r.homes = append(r.homes, home{where, h.Namespace})
	}
	return r, nil
}

func (r *Rules) stop(err error) error {
	return source.Stopped("the rows of a move cannot be told from the others of "+r.origin+", "+err.Error(), "keep the columns that the move's condition reads as they were")
}

// Place returns the standing and the namespace of a physical row.
func (r *Rules) Place(row change.Row) (Standing, string, error) {
	if r.retired {
		return Departed, "", nil
	}
	for _, m := range r.mutes {
		if holds, err := m.where.Holds(row); err != nil {
			return 0, "", r.stop(err)
		} else if holds {
			return m.standing, "", nil
		}
	}
	for _, h := range r.homes {
		if holds, err := h.where.Holds(row); err != nil {
			return 0, "", r.stop(err)
		} else if holds {
			return Here, h.namespace, nil
		}
	}
	return Here, r.namespace, nil
}

// Silent reports whether none of a shard's rows is published.
func Silent(s *state.Shard) bool {
	for _, m := range s.Mutes {
		if m.Where == "" {
			return true
		}
	}
	return s.Retired
}

// Counts reports whether the other shards of its table must agree with a shard.
func Counts(s *state.Shard) bool { return s.Live() && !s.Emptied && !Silent(s) }

// Due reports whether a snapshot of a shard can and should be taken.
func Due(s *state.Shard) bool { return s.Snapshot != nil && s.Live() && !Silent(s) }

// AnyDue reports whether a snapshot is due of any of a source's shards in a place.
func AnyDue(h *state.Holding, place state.Place) bool {
	return h != nil && slices.ContainsFunc(h.Shards, func(s *state.Shard) bool { return place.Holds(s.Name) && Due(s) })
}

// RetireMend is for a shard that has gone.
func RetireMend(origin string) string {
	return "if that is meant, run: tieout capture retire FILE " + origin + ", with --clear to remove the rows"
}

// Rehome returns a shard's homes once the rows of a move have come with theirs. It leaves out those that an earlier one hides.
func Rehome(where string, brought, had []state.Home) (homes []state.Home) {
	for i, h := range slices.Concat(brought, had) {
		if i < len(brought) {
			h.Where = both(where, h.Where)
		}
		hides := func(earlier state.Home) bool { return earlier.Where == "" || earlier.Where == h.Where }
		if !slices.ContainsFunc(homes, hides) {
			homes = append(homes, h)
		}
	}
	return homes
}

// both returns a condition that holds where two do.
func both(a, b string) string {
	if a == "" || b == "" || a == b {
		return cmp.Or(a, b)
	}
	return "(" + a + ") and (" + b + ")"
}
