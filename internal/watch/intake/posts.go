package intake

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

// postStream has an input's posts as they came, from every process. A record's value is postFormat
// and then a row: the idempotency key, and the messages. Its safe point is only the duty's fence.
func postStream(input string) string { return "_post." + input }

const postFormat = 1

// posts is the source of an HTTP input. Each commit leaves a fence in their stream: when the
// reader reaches that, it has had every post which was accepted before the commit began.
type posts struct {
	*duty
	reader bus.Reader
	fences []fence // that have not been reached
	asOf   time.Time
	cells  []change.Cell
}

type fence struct {
	number int64
	laid   time.Time
}

func openPosts(ctx context.Context, d *duty) (_ source, err error) {
	stream := postStream(d.in.name)
	if err := d.Bus.Prepare(ctx, stream, 1); err != nil {
		return nil, err
	}
	p, from := &posts{duty: d}, bus.Start{Streams: []string{stream}, Position: d.at.Posts, Since: bus.Oldest}
	if p.reader, err = d.Bus.Read(ctx, from); errors.Is(err, bus.ErrExpired) {
		d.lose(fmt.Sprintf("post/expired/%d", d.at.Fence), "posts that had been accepted outlasted retention: before they were read")
		from.Position = ""
		p.reader, err = d.Bus.Read(ctx, from)
	}
	return p, err
}

func (p *posts) close() { p.reader.Close() }

func (p *posts) store(b *bus.Batch) {
	const mostFences = 1024
	now := time.Now()
	if p.at.Posts, p.at.Fence = p.reader.Position(), max(p.at.Fence+1, now.UnixMicro()); len(p.fences) < mostFences {
		p.fences = append(p.fences, fence{p.at.Fence, now})
	}
	b.Safe[postStream(p.in.name)] = p.at.Fence
}

// pass waits for posts through the pause after an idle one, so that they are taken at once.
func (p *posts) pass(ctx context.Context) (time.Time, string, error) {
	const patience = 5 * time.Second
	began, before := time.Now(), p.taken
	waiting, cancel := context.WithTimeout(ctx, p.in.idlePause())
	defer cancel()
	for p.taken == before || len(p.fences) > 0 && p.fences[0].laid.Before(began) {
		d, err := p.reader.Next(waiting)
		if err != nil && waiting.Err() != nil {
			break
		} else if err != nil {
			return time.Time{}, "", err
		}
		p.reached(time.Now())
		for _, r := range d.Records {
			if err := p.takePost(r); err != nil {
				return time.Time{}, "", err
			}
		}
		for len(p.fences) > 0 && p.fences[0].number <= d.Safe[postStream(p.in.name)] {
			p.asOf, p.fences = p.fences[0].laid, p.fences[1:]
		}
		if err := p.spill(ctx); err != nil {
			return time.Time{}, "", err
		}
	}
	if len(p.fences) > 0 && p.taken == before && began.Sub(p.fences[0].laid) > patience {
		return time.Time{}, "posts are held up on the bus, perhaps behind one that a killed process left unfinished", nil
	}
	return p.asOf, "", nil
}

func (p *posts) takePost(r bus.Record) error {
	if len(r.Value) == 0 || r.Value[0] != postFormat || change.Row(r.Value[1:]).Count() < 1 {
		return fmt.Errorf("the post at offset %d of %s is damaged, or a later release wrote it", r.Offset, r.Stream)
	}
	p.cells = change.Row(r.Value[1:]).Cells(p.cells)
	prefix := "post/" + strconv.FormatInt(r.Offset, 10) + "/"
	if key := p.cells[0]; len(key) > 0 {
		prefix = "key/" + string(key) + "/"
	}
	m := message{arrived: min(r.Time, time.Now().UnixMicro())}
	for i, text := range p.cells[1:] {
		m.position, m.text = prefix+strconv.Itoa(i+1), text
		p.take(&m)
	}
	return nil
}
