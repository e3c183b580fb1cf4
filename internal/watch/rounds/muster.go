package rounds

import (
	"context"
	"slices"
	"time"
)

// recallPause is how long a call or a hello goes unanswered before it is repeated.
const recallPause = 500 * time.Millisecond

// peer is one process in an attempt.
type peer struct {
	Sender     uint64
	Owner      string
	Partitions []int
	Lost       uint64
}

func (a *attempt) self() peer {
	p := peer{Owner: owner(), Partitions: a.partitions, Lost: a.lost}
	if a.post != nil {
		p.Sender = a.post.sender
	}
	return p
}

// converse says something now and then, and hears every message until one ends the talk. Later ones stay in the inbox.
func (p *post) converse(ctx context.Context, say func() error, hear func(*message) (ended bool, err error)) error {
	tick := time.NewTicker(recallPause)
	defer tick.Stop()
	err := say()
	for ended := false; err == nil && !ended; {
		if m := p.pop(); m != nil {
			ended, err = hear(m)
			continue
		}
		select {
		case <-p.wakes:
		case <-tick.C:
			err = say()
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

func (p *post) pop() (m *message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.inbox) > 0 {
		m, p.inbox = p.inbox[0], p.inbox[1:]
	}
	return m
}

// muster calls until each partition has one process, and returns them all.
func (p *post) muster(ctx context.Context, attempt uint64, self peer, partitions int) ([]peer, error) {
	p.joined = attempt
	var boxes []int
	for box := range partitions {
		if !slices.Contains(self.Partitions, box) {
			boxes = append(boxes, box)
		}
	}
	err := p.converse(ctx, func() error { return p.tell(ctx, message{Call: true}, boxes...) }, func(m *message) (bool, error) {
		if m.Hello {
			return false, p.tell(ctx, message{Call: true}, m.Box)
		}
		if m.Here == nil || m.Attempt != attempt || m.Here.shares(self) {
			return false, nil
		}
		p.others = append(slices.DeleteFunc(p.others, m.Here.shares), *m.Here)
		missing := slices.Clone(boxes)
		for _, o := range p.others {
			missing = slices.DeleteFunc(missing, func(box int) bool { return slices.Contains(o.Partitions, box) })
		}
		return len(missing) == 0, nil
	})
	return append([]peer{self}, p.others...), err
}

func (p *peer) shares(other peer) bool {
	return slices.ContainsFunc(p.Partitions, func(i int) bool { return slices.Contains(other.Partitions, i) })
}

// enlist answers the leader's calls until it opens an attempt with this process. The hello of a stranger ends one that is running.
func (p *post) enlist(ctx context.Context, self peer) (o *opening, err error) {
	isSelf := func(other peer) bool { return other.Sender == self.Sender }
	err = p.converse(ctx, func() error { return p.tell(ctx, message{Hello: true}, 0) }, func(m *message) (bool, error) {
		if m.Call {
			p.joined = m.Attempt
			return false, p.tell(ctx, message{Here: &self}, 0)
		}
		if o = m.Opening; o == nil || !slices.ContainsFunc(o.Peers, isSelf) {
			return false, nil
		}
		p.joined, p.others = o.Attempt, slices.DeleteFunc(o.Peers, isSelf)
		return true, nil
	})
	return o, err
}
