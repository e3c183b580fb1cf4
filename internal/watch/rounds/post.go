package rounds

import (
	"bytes"
	"context"
	"encoding/gob"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/lockstep"
)

// message has one of its parts, except that an outcome comes with an offer.
type message struct {
	Generation int32
	Attempt    uint64
	// Sender is new for each attempt of each process, and Box is where it is answered.
	Sender uint64
	Box    int
	Round  int64

	Hello, Call bool
	Here        *peer
	Opening     *opening

	Plan    *plan
	Mail    *stepMail
	Outcome *outcome
	Offer   *backlog.Offer
}

// messageFormat starts each message. Those of another are passed over, so processes of two formats wait until one kind has gone.
const messageFormat = 1

// stepMail is all that one process has for another after a step. It is sent even if that is nothing.
type stepMail struct {
	Step    int
	Parcels []parcel
}

type parcel struct {
	Job, From, To int
	Bytes         job.Parcel
}

// post is an attempt's dealings with the other processes. Without any it is nil, and a leader's calls do nothing.
type post struct {
	*attempt
	sender uint64
	// joined is the attempt that messages belong to, and others are its processes once it has opened.
	joined uint64
	others []peer
	round  int64

	mu    sync.Mutex
	inbox []*message
}

func (a *attempt) openPost(ctx context.Context) (*post, error) {
	p := &post{attempt: a, sender: rand.Uint64()}
	listen, err := a.term.Listen(ctx)
	if err != nil {
		return nil, err
	}
	a.running.Go(func() { a.fail(listen(p.receive)) })
	return p, nil
}

func (p *post) receive(raw []byte) error {
	m := new(message)
	if len(raw) == 0 || raw[0] != messageFormat || gob.NewDecoder(bytes.NewReader(raw[1:])).Decode(m) != nil {
		p.Log.Warn("passing over mail that a later release or another program wrote")
		return nil
	}
	if m.Generation == p.term.Generation {
		p.mu.Lock()
		p.inbox = append(p.inbox, m)
		p.mu.Unlock()
		p.wake()
	}
	return nil
}

// take removes the messages of this attempt that are wanted now. It fails if another attempt is needed.
func (p *post) take(wanted func(*message) bool) (taken []*message, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inbox = slices.DeleteFunc(p.inbox, func(m *message) bool {
		known := slices.ContainsFunc(p.others, func(o peer) bool { return o.Sender == m.Sender })
		switch {
		case (m.Hello || m.Call) && !known:
			err = errRegroup
		case m.Attempt != p.joined || !known || m.Call || m.Here != nil:
		case !wanted(m):
			return false
		default:
			taken = append(taken, m)
		}
		return true
	})
	return taken, err
}

// takeFromAll waits for one message from each of the others.
func (p *post) takeFromAll(ctx context.Context, wanted func(*message) bool) (all []*message, err error) {
	defer p.wake() // a wake that was used here may have been for other news
	for {
		taken, err := p.take(wanted)
		if all = append(all, taken...); err != nil || len(all) == len(p.others) {
			slices.SortFunc(all, func(a, b *message) int { return a.Box - b.Box })
			return all, err
		}
		if err := p.pause(ctx); err != nil {
			return nil, err
		}
	}
}

func (p *post) encode(m message) ([]byte, error) {
	m.Generation, m.Attempt, m.Sender, m.Box, m.Round = p.term.Generation, p.joined, p.sender, p.term.Box(), p.round
	raw := bytes.NewBuffer([]byte{messageFormat})
	err := gob.NewEncoder(raw).Encode(&m)
	return raw.Bytes(), err
}

func (p *post) tell(ctx context.Context, m message, boxes ...int) error {
	raw, err := p.encode(m)
	if err != nil {
		return err
	}
	letters := map[int][]byte{}
	for _, box := range boxes {
		letters[box] = raw
	}
	return p.term.Send(ctx, letters)
}

func (p *post) tellAll(ctx context.Context, m message) error {
	if p == nil {
		return nil
	}
	var boxes []int
	for _, o := range p.others {
		boxes = append(boxes, o.Partitions[0])
	}
	return p.tell(ctx, m, boxes...)
}

// exchange is a crew's. No process starts a step before it has all of the last one's mail, so each hop is as safe as the least of its inputs.
func (p *post) exchange(ctx context.Context, step int, mail lockstep.Mail) (err error) {
	letters := map[int][]byte{}
	for _, o := range p.others {
		out := &stepMail{Step: step}
		for job := range mail {
			for _, from := range p.partitions {
				for _, to := range o.Partitions {
					if sent := mail[job][from][to]; len(sent) > 0 {
						out.Parcels, mail[job][from][to] = append(out.Parcels, parcel{job, from, to, sent}), nil
					}
				}
			}
		}
		if letters[o.Partitions[0]], err = p.encode(message{Mail: out}); err != nil {
			return err
		}
	}
	if err := p.term.Send(ctx, letters); err != nil {
		return err
	}
	in, err := p.takeFromAll(ctx, func(m *message) bool { return m.Mail != nil && m.Round == p.round && m.Mail.Step == step })
	for _, m := range in {
		for _, sent := range m.Mail.Parcels {
			mail[sent.Job][sent.From][sent.To] = sent.Bytes
		}
	}
	return err
}

// takeOutcomes waits for those of the round, and puts the offers that come with them in place of the old.
func (p *post) takeOutcomes(ctx context.Context, offers map[int]*backlog.Offer) (outcomes []*outcome, err error) {
	if p == nil {
		return nil, nil
	}
	in, err := p.takeFromAll(ctx, func(m *message) bool { return m.Outcome != nil })
	for _, m := range in {
		outcomes, offers[m.Box] = append(outcomes, m.Outcome), m.Offer
	}
	return outcomes, err
}

// takeOffers takes those that have come since the round's outcomes. Earlier ones speak of changes that it took.
func (p *post) takeOffers(offers map[int]*backlog.Offer) error {
	if p == nil {
		return nil
	}
	in, err := p.take(func(m *message) bool { return m.Offer != nil })
	for _, m := range in {
		if m.Round == p.round {
			offers[m.Box] = m.Offer
		}
	}
	return err
}
