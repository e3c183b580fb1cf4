package kafka

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/bus"
)

// role is what a partition is to the reader of a share.
type role uint8

const (
	own role = iota
	others
	// scouted is read only for its safe points and its news of added partitions, by a reader that has none of its own.
	scouted
)

// scoutedOffsets is how far before the end a scout starts, so that it need not wait for the next safe point.
const scoutedOffsets = 10_000

// slotOf starts each stream at another slot, so that narrow ones are spread. Stored positions depend on it.
func slotOf(stream string, partition, slots int) int {
	return int((xxh3.HashString(stream)>>1 + uint64(partition)) % uint64(slots))
}

func (s *stream) roleOf(partition int) role {
	if s.share != nil {
		if _, has := s.share.Positions[slotOf(s.name, partition, s.share.Slots)]; !has {
			return others
		}
	}
	return own
}

// savedStreams returns where a reader goes on. In a share, each partition is as its own slot's position has it.
func savedStreams(from bus.Start) (saved map[string]*stream, err error) {
	if from.Share == nil {
		err = from.Position.Load(positionKind, &saved)
		return saved, err
	}
	saved = map[string]*stream{}
	for slot, position := range from.Share.Positions {
		var streams map[string]*stream
		if err := position.Load(positionKind, &streams); err != nil {
			return nil, err
		}
		for name, part := range streams {
			if part == nil || slices.Contains(part.Partitions, nil) {
				return nil, replaced(name)
			}
			s := saved[name]
			if s == nil || s.Topic == "" {
				s = &stream{Topic: part.Topic, Since: part.Since, name: name, share: from.Share}
				saved[name] = s
			}
			s.grow(int32(len(part.Partitions)), 0)
			for i, p := range part.Partitions {
				if slotOf(name, i, from.Share.Slots) == slot {
					s.Partitions[i] = p
				}
			}
		}
	}
	return saved, nil
}

// assign gives the partitions that a reader starts with their roles.
func (k *cluster) assign(ctx context.Context, s *stream, t topic) error {
	for i, p := range s.Partitions {
		p.role = s.roleOf(i)
	}
	if !s.scout() {
		return nil
	}
	t.partitions = 1
	starts, err := k.offsets(ctx, t, atStart, false)
	if err != nil {
		return err
	}
	ends, err := k.offsets(ctx, t, atEnd, true)
	if err != nil {
		return err
	}
	s.Partitions[0] = &partition{Next: max(starts[0], ends[0]-scoutedOffsets), Epoch: -1, role: scouted}
	return nil
}

// scout has partition 0 scouted if none is the reader's own, and reports whether that is so.
func (s *stream) scout() bool {
	if len(s.Partitions) == 0 || slices.ContainsFunc(s.Partitions, func(p *partition) bool { return p.role == own }) {
		return false
	}
	s.Partitions[0].role = scouted
	return true
}
