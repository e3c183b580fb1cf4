package intake

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// Now passes a marker through each of the watch's inputs. A safe point at or past the result covers all
// that had happened before the call. It is 0 if there are no inputs.
func Now(ctx context.Context, b *board.Board) (now int64, err error) {
	var markers []job.Order
	for _, in := range b.Watch.Inputs {
		markers = append(markers, job.Order{Job: (&input{name: in.Name}).job(), Act: board.Mark})
	}
	if markers == nil {
		return 0, nil
	}
	if err := b.Give(ctx, markers...); err != nil {
		return 0, err
	}
	for _, in := range b.Watch.Inputs {
		at, err := checkpoints.Copy(b.View, in.Name)
		if err != nil {
			return 0, err
		}
		now = max(now, at.Marked)
	}
	return now, nil
}

// orders are those that a duty has seen, by ID.
type orders struct {
	markers map[string]func() bool
	// done have been removed, which the notes may not show yet.
	done map[string]bool
}

func (d *duty) obey() error {
	all, err := board.Orders.All(d.View)
	if err != nil {
		return err
	}
	maps.DeleteFunc(d.done, func(id string, _ bool) bool { return all[id] == nil })
	maps.DeleteFunc(d.markers, func(id string, _ func() bool) bool { return all[id] == nil })
	var own []string
	for id, o := range all {
		if o.Job == d.in.job() && !d.done[id] {
			own = append(own, id)
		}
	}
	slices.Sort(own)
	for _, id := range own {
		if d.size >= commitBytes {
			break
		}
		if d.carryOut(id, all[id]) {
			board.Done(&d.batch, id)
			d.done[id] = true
		}
	}
	return nil
}

func (d *duty) carryOut(id string, o *job.Order) (done bool) {
	switch o.Act {
	case board.Mark:
		if d.markers[id] == nil {
			d.markers[id] = d.promise.marker(time.Now())
		}
		if done = d.markers[id](); done {
			// Above the last safe point, so that whoever waits for it also has every finding so far.
			d.at.Marked = max(d.at.Highest, d.at.Latest, d.safe+1)
		}
		return done
	case job.Discard:
		d.report(job.Finding{Key: o.Key, Ended: true, Time: d.safe, Detail: "discarded"})
	case job.Replay:
		d.replay(o)
	}
	return true
}

// replay ends a finding at the time of its change, so that a gate waits until that has been judged. A heartbeat out of its turn promises nothing.
func (d *duty) replay(o *job.Order) {
	if len(o.Raw) == 0 {
		d.report(job.Finding{Key: o.Key, Reason: lost, Detail: "nothing of it was kept, so there is nothing to replay; replay it with the message's text, or have that sent again and discard this"})
		return
	}
	m := &message{position: o.Key, text: o.Raw, tombstone: d.in.kind == topicKind && strings.HasSuffix(o.Key, tombstoneMark), arrived: time.Now().UnixMicro(), partition: -1}
	if header, line, ok := bytes.Cut(bytes.TrimRight(o.Raw, "\r\n"), []byte("\n")); ok && d.in.hasHeader() {
		m.header, m.text = header, line
	}
	if at, reason, bad := d.admit(m); bad != nil {
		d.quarantine(m, 0, reason, bad) // the order does not say when it first came
	} else {
		d.report(job.Finding{Key: o.Key, Ended: true, Time: max(at, d.safe), Detail: "replayed"})
	}
}
