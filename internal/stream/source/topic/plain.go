package topic

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Offsets is where a Plain has got to. The zero value is before the first round.
type Offsets struct {
	progress
	// Generation counts the times that offsets have come to mean other messages.
	Generation int `json:"generation,omitempty"`
}

// ErrOpen is among the causes of a round's error if it waits for a writer. Drain may then be called again, to go on to the same ends.
var ErrOpen = errors.New("a writer's transaction may still be open")

// Plain reads the messages of one topic as they are, in rounds. After an error, the next round goes on from its offsets.
type Plain struct {
	f       follower
	name    string
	at      *Offsets
	suspect string // what a fetch said of a loss
	// FromNow has the very first round pass over what the topic holds.
	FromNow bool
}

// OpenPlain reaches nothing yet. It keeps the offsets beyond the last message that it has handed over.
func OpenPlain(ctx context.Context, r *connect.Resolver, address spec.Address, name string, at *Offsets) (*Plain, error) {
	s, err := Open(ctx, source.Options{Resolver: r, Spec: &spec.Source{Address: address, Topics: []string{name}}})
	if err != nil {
		return nil, err
	}
	position := &position{Topics: map[string]*progress{name: &at.progress}}
	return &Plain{f: follower{topics: s.(*topics), at: position, parts: map[string][]*partition{}}, name: name, at: at}, nil
}

// Close hangs up.
func (p *Plain) Close() {
	p.f.closeConsumer()
	p.f.Close()
}

// Begin sets the ends of a round, and returns how many partitions there are. It moves past
// messages that were removed before they were read, and tells lost of them, even if it then fails.
func (p *Plain) Begin(ctx context.Context, lost func(where, problem string)) (partitions int, err error) {
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	extents, err := p.f.look(asking)
	if err != nil {
		return 0, err
	}
	e := extents[p.name]
	if p.at.ID == "" {
		if p.at.progress = (progress{ID: e.id, Next: slices.Clone(e.starts)}); p.FromNow {
			copy(p.at.Next, e.ends)
		}
	}
	p.skipLost(e, lost)
	return len(e.ends), p.f.aim(extents)
}

func (p *Plain) skipLost(e extent, lost func(where, problem string)) {
	note := func(where, problem string) {
		lost(where, problem)
		p.f.closeConsumer()
		clear(p.f.parts)
		p.suspect = ""
	}
	if p.at.ID != e.id {
		note("remade", "the topic was deleted and made again, perhaps with messages that had not been read")
		*p.at = Offsets{progress{ID: e.id, Next: slices.Clone(e.starts)}, p.at.Generation + 1}
	}
	for len(p.at.Next) < len(e.ends) {
		p.at.Next = append(p.at.Next, 0)
	}
	for i, next := range p.at.Next[:len(e.ends)] {
		switch {
		case next < e.starts[i]:
			note(fmt.Sprintf("%d/%d-%d", i, next, e.starts[i]-1), fmt.Sprintf("offsets %d to %d of partition %d were removed before they were read", next, e.starts[i]-1, i))
			p.at.Next[i] = e.starts[i]
		case next > e.ends[i]:
			note(fmt.Sprintf("%d/%d-%d", i, e.ends[i], next-1), fmt.Sprintf("partition %d was cut back from offset %d to %d", i, next, e.ends[i]))
			p.at.Next[i] = e.ends[i]
			p.at.Generation++
		}
	}
	if p.suspect != "" {
		note("cut", p.suspect)
	}
}

// Drain hands over all that lies before the round's ends, merged by the messages' timestamps.
// The offsets are already beyond the message that take is given.
func (p *Plain) Drain(ctx context.Context, take func(*kgo.Record) error) (err error) {
	defer func() {
		if stop, ok := errors.AsType[*source.Stop](err); ok {
			p.suspect, err = stop.Fault.Problem, errors.New(stop.Fault.Problem)
		}
		if err != nil && !errors.Is(err, ErrOpen) {
			p.f.closeConsumer()
		}
	}()
	var h heads
	for _, part := range p.f.parts[p.name] {
		if more, err := p.head(ctx, part); err != nil {
			return err
		} else if more {
			heap.Push(&h, part)
		}
	}
	for len(h) > 0 {
		part, r := h[0], h[0].queue[0]
		p.f.pass(part)
		if err := take(r); err != nil {
			return err
		}
		if more, err := p.head(ctx, part); err != nil {
			return err
		} else if more {
			heap.Fix(&h, 0)
		} else {
			heap.Pop(&h)
		}
	}
	return nil
}

// head waits for a partition's next message, unless the round has no more there.
func (p *Plain) head(ctx context.Context, part *partition) (more bool, err error) {
	var since time.Time
	for part.next < part.end {
		switch {
		case len(part.queue) > 0 && part.queue[0].Offset < part.end && part.queue[0].Attrs.IsControl():
			p.f.pass(part)
		case len(part.queue) > 0:
			return part.queue[0].Offset < part.end, nil
		case since.IsZero():
			since = time.Now()
		case time.Since(since) >= patience:
			return false, fmt.Errorf("nothing comes from %s%d, where %w", part.prefix, part.next, ErrOpen)
		default:
			if err := p.f.fetch(ctx, part); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}
