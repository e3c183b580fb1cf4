package topic

import (
	"cmp"
	"container/heap"
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/envelope/decode"
)

// partition is where one is being read.
type partition struct {
	topic    string
	number   int32
	prefix   string    // of its messages' names
	progress *progress // nil for a topic that gives only heartbeats
	beats    bool

	next, end int64
	queue     []*kgo.Record
	paused    bool
	events    []decode.Event // of the first in the queue
}

// time is that of the partition's next message. One that has none goes at once.
func (p *partition) time() int64 {
	if len(p.events) == 0 {
		return 0
	}
	return p.events[0].Time
}

// heads is the partitions that have more in this round, the earliest first.
type heads []*partition

func (h heads) Len() int      { return len(h) }
func (h heads) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *heads) Push(p any)   { *h = append(*h, p.(*partition)) }
func (h *heads) Pop() any     { *h = (*h)[:len(*h)-1]; return nil }

// Less parts equal commit times, which may be whole seconds, by when they were sent.
func (h heads) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].time(), h[j].time()), h[i].queue[0].Timestamp.Compare(h[j].queue[0].Timestamp)) < 0
}

// merge hands over the round's messages by commit time, so that a truncate or a
// change of key falls in its place among the changes of other partitions.
func (f *follower) merge(ctx context.Context) (handed int, err error) {
	var h heads
	for _, name := range f.names {
		for _, p := range f.parts[name] {
			if more, err := f.head(ctx, p); err != nil {
				return 0, err
			} else if more {
				heap.Push(&h, p)
			}
		}
	}
	for ; len(h) > 0; handed++ {
		p := h[0]
		if err := cmp.Or(ctx.Err(), f.hand(p)); err != nil {
			return 0, err
		}
		if more, err := f.head(ctx, p); err != nil {
			return 0, err
		} else if more {
			heap.Fix(&h, 0)
		} else {
			heap.Pop(&h)
		}
	}
	return handed, nil
}

// head waits for a partition's next message and parses it, unless the round has no more there.
func (f *follower) head(ctx context.Context, p *partition) (more bool, err error) {
	for p.next < p.end {
		if len(p.queue) == 0 {
			if err := f.fetch(ctx, p); err != nil {
				return false, err
			}
			continue
		}
		switch r := p.queue[0]; {
		case r.Offset >= p.end:
			return false, nil
		case r.Attrs.IsControl(), len(f.skip) > 0 && f.skip[p.name(r)]:
			f.pass(p)
		default:
			if p.events, err = f.decoder.Parse(p.events[:0], r.Key, r.Value); err != nil {
				return false, p.unreadable(r, err)
			}
			return true, nil
		}
	}
	return false, nil
}

// pass moves a partition beyond its first message.
func (f *follower) pass(p *partition) {
	r := p.queue[0]
	p.queue[0], p.queue = nil, p.queue[1:]
	f.queued -= weight(r)
	if p.next = r.Offset + 1; p.progress != nil {
		f.at.advance(p.progress, p.number, p.next)
	}
}
