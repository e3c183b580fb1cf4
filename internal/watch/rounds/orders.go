package rounds

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// The most orders, and bytes of them, that one round takes. The rest wait for the next.
const (
	mostOrders     = 1000
	mostOrderBytes = 8 << 20
)

// takeOrders returns those that wait, and counts them among what the checkpoint is doing.
func (l *leader) takeOrders() (orders []job.Order) {
	c, notes, bytes := l.checkpoint, l.Bus.Notes().Under(string(board.Orders)), 0
	maps.DeleteFunc(l.done, func(id string, _ bool) bool { return notes[id] == nil })
	for _, id := range slices.Sorted(maps.Keys(notes)) {
		if l.done[id] || len(orders) == mostOrders || bytes > mostOrderBytes {
			continue
		}
		o, err := board.Orders.Copy(l.View, id)
		switch {
		case err != nil:
			l.Log.Warn("dropping an order that cannot be read", "cause", err)
		case o.Job == "" && l.Bus.Notes().Get(string(board.Orders)+id) == nil, l.forInput(o.Job):
			continue
		case o.Act == job.Replay && l.hasForgotten(o): // the job would end it unjudged
			l.Log.Warn("dropping a replay of what the job no longer has; if its state was dropped, discard the entry", "job", o.Job, "key", o.Key)
		default:
			o.ID = id
			orders, bytes = append(orders, *o), bytes+len(o.Raw)
		}
		c.Doing = append(c.Doing, id)
	}
	return orders
}

func (l *leader) forInput(job string) bool {
	input, is := strings.CutPrefix(job, "input/")
	return is && l.Watch.IsInput(input)
}

// obey does the orders that are for no job in the file.
func (l *leader) obey(batch *bus.Batch, p *plan) {
	for _, o := range p.Orders {
		if _, known := l.checkpoint.Jobs[o.Job]; known {
			continue
		}
		var f job.Finding
		switch {
		case o.Act == job.Discard: // also what a job or an input left behind when it was removed
			f = job.Finding{Kind: job.Quarantined, Subject: o.Subject, Key: o.Key, Ended: true, Time: p.EmitAt, Detail: "discarded"}
			if o.Job == backlog.Subject {
				f.Subject = backlog.Subject
				l.own().Set(damageKey(o.Key), nil)
			}
		case o.Job == backlog.Subject && o.Act == job.Replay: // the record is as it was
			if json.Unmarshal(l.own().Get(damageKey(o.Key)), &f) != nil {
				continue
			}
		default:
			l.Log.Warn("dropping an order for a job that the file does not have", "job", o.Job, "act", o.Act)
			continue
		}
		board.Report(batch, p.EmitAt, &f)
	}
}

// quarantine reports each damaged record once, however often it is read. It lies beyond the last safe point that was committed.
func (l *leader) quarantine(batch *bus.Batch, at int64, damaged []job.Finding) {
	keys := l.own()
	for _, f := range damaged {
		if keys.Get(damageKey(f.Key)) != nil {
			continue
		}
		if through := l.publisher.through(); through > 0 {
			f.Time = through + 1
		}
		stored, _ := json.Marshal(f) // it holds only text and numbers
		keys.Set(damageKey(f.Key), stored)
		board.Report(batch, at, &f)
	}
}

// own returns the keys of the rounds themselves, in the first partition.
func (l *leader) own() job.State { return l.crew.Members[0].Store.Of(name) }

func damageKey(key string) []byte { return []byte("damaged/" + key) }
