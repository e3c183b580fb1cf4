package topic

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/envelope/decode"
	"github.com/tieout/tieout/internal/stream/source"
)

// A round that follows an empty one waits longer, to spare the brokers.
const (
	shortestRound = 50 * time.Millisecond
	idleRound     = 200 * time.Millisecond
)

// follower is one call of Follow.
type follower struct {
	*topics
	to       source.Receiver
	at       *position
	decoder  *decode.Decoder
	clock    clock
	skip     map[string]bool
	wants    map[source.Name]bool
	parts    map[string][]*partition
	consumer *kgo.Client
	queued   int // bytes that are fetched and not handed over
}

func (t *topics) Follow(ctx context.Context, after source.Position, to source.Receiver) (err error) {
	f := &follower{topics: t, to: to, clock: clock{lateness: t.Spec.Lateness}, parts: map[string][]*partition{}}
	f.skip, f.wants = map[string]bool{}, map[source.Name]bool{}
	if f.at, err = parsePosition(after); err != nil {
		return err
	}
	if f.decoder, err = decode.New(t.Spec); err != nil {
		return err
	}
	maps.Copy(f.decoder.Widths, f.at.Widths)
	f.at.Widths = f.decoder.Widths
	for _, id := range t.Spec.Skip {
		f.skip[id] = true
	}
	defer f.closeConsumer()
	for {
		began := time.Now()
		handed, err := f.round(ctx, began)
		rest := idleRound
		if handed > 0 {
			rest = shortestRound
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(rest - time.Since(began)):
		}
	}
}

func (f *follower) round(ctx context.Context, began time.Time) (handed int, err error) {
	f.clock.begin(began)
	extents, err := f.look(ctx)
	if err == nil {
		err = f.aim(extents)
	}
	if err == nil {
		handed, err = f.merge(ctx)
	}
	if err != nil {
		return 0, err
	}
	if through, ok := f.clock.finish(); ok {
		err = f.to.Through(through, f.at.text())
	}
	return handed, err
}

// aim sets where this round ends, and takes in new partitions.
func (f *follower) aim(extents map[string]extent) error {
	for _, name := range f.names {
		e := extents[name]
		for number := len(f.parts[name]); number < len(e.ends); number++ {
			f.parts[name] = append(f.parts[name], f.newPartition(name, number, e))
			f.closeConsumer()
		}
		for _, p := range f.parts[name][:len(e.ends)] {
			p.end = e.ends[p.number]
		}
	}
	if err := f.checkKept(extents); err != nil || f.consumer != nil {
		return err
	}
	return f.openConsumer()
}

func (f *follower) newPartition(name string, number int, e extent) *partition {
	p := &partition{topic: name, number: int32(number), beats: name == f.Spec.Heartbeats, prefix: fmt.Sprintf("%s/%d/", name, number)}
	if !slices.Contains(f.Spec.Topics, name) {
		// Only the last heartbeat matters, and it may have a transaction's marker behind it.
		p.next = max(e.starts[number], e.ends[number]-2)
		return p
	}
	if p.progress = f.at.Topics[name]; p.progress == nil { // new in the capture's file
		p.progress = &progress{ID: e.id, Next: e.starts}
		f.at.Topics[name] = p.progress
	}
	if number == len(p.progress.Next) {
		p.progress.Next = append(p.progress.Next, 0)
	}
	f.at.stale()
	p.next = p.progress.Next[number]
	return p
}

// checkKept stops the source if a topic does not hold what is to be read next.
func (f *follower) checkKept(extents map[string]extent) error {
	for _, name := range f.Spec.Topics {
		e, was := extents[name], f.at.Topics[name]
		if was.ID != e.id {
			return f.lost("topic " + name + " was deleted and made again, so its offsets mean something else")
		}
		if len(was.Next) > len(e.ends) { // a broker that is behind may say so
			return f.failed(fmt.Errorf("topic %s has %d partitions, and had %d", name, len(e.ends), len(was.Next)))
		}
		for _, p := range f.parts[name] {
			if start, end := e.starts[p.number], e.ends[p.number]; p.next < start && len(p.queue) == 0 || p.next > end {
				return f.lost(fmt.Sprintf("topic %s, partition %d: offset %d is to be read next, but the partition runs from %d to %d", name, p.number, p.next, start, end))
			}
		}
	}
	return nil
}
