package topic

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/envelope/decode"
	"github.com/tieout/tieout/internal/stream/source"
)

func (p *partition) name(r *kgo.Record) string { return p.prefix + strconv.FormatInt(r.Offset, 10) }

// unreadable is the Stop for a decoder's error.
func (p *partition) unreadable(r *kgo.Record, err error) error {
	cause := fault.In(err)[0]
	return source.Stopped(fmt.Sprintf("topic %s, partition %d, offset %d: %s", p.topic, p.number, r.Offset, cause.Problem),
		fmt.Sprintf("%s; to go on without this message, add %s under skip: on this source", cause.Mend, p.name(r)))
}

// hand hands over a partition's next message as one transaction, if it tells of anything.
func (f *follower) hand(p *partition) error {
	r := p.queue[0]
	for i := range p.events {
		f.clock.saw(&p.events[i], p.beats)
	}
	first := slices.IndexFunc(p.events, func(e decode.Event) bool { return e.What > decode.Heartbeat })
	if p.progress == nil || first < 0 {
		f.pass(p)
		return nil
	}
	txn := source.Txn{ID: p.name(r), Position: strings.Clone(p.events[first].Position), Committed: p.events[first].Time}
	if txn.Position == "" {
		txn.Position = txn.ID
	}
	if txn.Committed == 0 { // a snapshot's row need not have a time
		txn.Committed = max(r.Timestamp.UnixMicro(), 0)
	}
	if err := f.to.Begin(txn); err != nil {
		return err
	}
	for i := range p.events {
		if err := f.handEvent(p, &p.events[i]); err != nil {
			return err
		}
	}
	if f.decoder.Learnt {
		f.decoder.Learnt = false
		f.at.stale()
	}
	f.pass(p)
	return f.to.Commit(f.at.text())
}

func (f *follower) handEvent(p *partition, e *decode.Event) error {
	switch {
	case e.What == decode.Altered:
		return f.to.Altered()
	case e.What <= decode.Heartbeat, !f.wanted(e.Name):
		return nil
	case e.What == decode.Truncate:
		return f.to.Truncate(owned(e.Name))
	case e.What == decode.Replaced:
		return f.to.Replaced(owned(e.Name))
	}
	rows, err := f.decoder.Rows(e)
	if err != nil {
		return p.unreadable(p.queue[0], err)
	}
	return rows.Each(f.to.Row)
}

// wanted remembers the answers, since patterns are slow to match for each message.
func (f *follower) wanted(name source.Name) bool {
	const most = 100_000
	want, known := f.wants[name]
	if !known {
		if name = owned(name); len(f.wants) >= most {
			clear(f.wants)
		}
		want = f.Wanted(name)
		f.wants[name] = want
	}
	return want
}

// owned returns a name that does not keep a whole fetch in memory.
func owned(n source.Name) source.Name {
	return source.Name{Space: strings.Clone(n.Space), Table: strings.Clone(n.Table)}
}
