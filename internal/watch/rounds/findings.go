package rounds

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/lockstep"
	"github.com/tieout/tieout/internal/wire"
)

// mostEnded is how many findings of a job's earlier state one round ends.
const mostEnded = 10_000

// mention says that a job has reported something in quarantine, or anything if it finds again. The leader keeps the round of the last mention of each that is open.
type mention struct {
	Key   []byte
	Ended bool
}

func openPrefix(job string) []byte { return wire.AppendText([]byte("open/"), job) }

func mentionOf(job string, f *job.Finding) mention {
	return mention{wire.AppendText(wire.AppendText(wire.AppendText(openPrefix(job), string(f.Kind)), f.Subject), f.Key), f.Ended}
}

// hasForgotten reports whether an order is about something that its job's present state does not hold.
func (l *leader) hasForgotten(o *job.Order) bool {
	now, known := l.checkpoint.Jobs[o.Job]
	if !known {
		return false
	}
	last := l.own().Get(mentionOf(o.Job, &job.Finding{Kind: job.Quarantined, Subject: o.Subject, Key: o.Key}).Key)
	return last == nil || int64(binary.BigEndian.Uint64(last)) < now.Began
}

// findsAgain reports whether a job that starts with no state will find all that is still wrong.
func (l *leader) findsAgain(j *lockstep.Bound) bool { return j.FindsAgain && l.hasAllRows(j) }

func (l *leader) hasAllRows(j *lockstep.Bound) bool {
	return j.NeedsAllRows && !slices.ContainsFunc(j.Reads(), l.fleeting) &&
		!slices.ContainsFunc(j.From, func(from int) bool { return !l.hasAllRows(l.jobs[from]) })
}

// noteBeginnings is for the jobs, by place, that start with no state.
func (l *leader) noteBeginnings(fresh []bool) {
	c, isNew := l.checkpoint, false
	for i, j := range l.jobs {
		if now := c.Jobs[j.Name()]; fresh[i] {
			now.Checked, now.Began = c.Checked, c.Round+1
			c.Jobs[j.Name()] = now
		}
		fresh[i] = fresh[i] || slices.ContainsFunc(j.From, func(from int) bool { return fresh[from] })
		isNew = isNew || fresh[i] && (j.Name() == "plan" || strings.HasPrefix(j.Name(), "invariant/"))
	}
	if file := fileOf(l.Watch); file != c.File {
		c.File, c.FileSince = file, c.Round
	}
	if isNew && c.Round > 0 {
		c.Beginnings++
	}
}

// noteDecided takes in how far each job has decided.
func (l *leader) noteDecided(all *outcome) {
	c := l.checkpoint
	for name, checked := range all.Decided {
		if checked != 0 && checked < c.Checked && (c.Undecided == 0 || checked < c.Undecided) { // at 0 it has yet to begin
			c.Undecided = checked + 1
		}
		if now := c.Jobs[name]; !all.Again {
			now.Checked = max(now.Checked, checked)
			c.Jobs[name] = now
		}
	}
}

// endEarlier ends what a job found before its state was dropped, once it has had all its rows and has not found that again.
// The findings of any other job stay open, since nothing says that they no longer hold.
func (l *leader) endEarlier(batch *bus.Batch, p *plan, all *outcome) {
	keys, round := l.own(), binary.BigEndian.AppendUint64(nil, uint64(p.Number))
	for _, m := range all.Mentions {
		if m.Ended {
			keys.Delete(m.Key)
		} else {
			keys.Set(m.Key, round)
		}
	}
	for i, j := range l.jobs {
		now, prefix, left := l.checkpoint.Jobs[j.Name()], openPrefix(j.Name()), mostEnded
		if now.Began == 0 || all.Again || !l.crew.Rounds[i].Whole {
			continue
		}
		ends := l.findsAgain(j)
		keys.Scan(prefix, job.After(prefix), func(key, last []byte) bool {
			if int64(binary.BigEndian.Uint64(last)) >= now.Began {
				return true
			}
			if r := wire.Reader(key[len(prefix):]); ends {
				board.Report(batch, p.EmitAt, &job.Finding{
					Kind: job.Kind(r.Text()), Subject: r.Text(), Key: r.Text(), Ended: true, Time: p.EmitAt,
					Detail: j.Name() + " was worked out anew from all its rows, and did not report this again",
				})
			}
			keys.Delete(key)
			left--
			return left > 0
		})
		if left > 0 {
			now.Began = 0
			l.checkpoint.Jobs[j.Name()] = now
		}
	}
}

// endDiscarded ends the entries that the plan is told to discard, since it does not know those from before a reset.
// They come ahead of the round's own reports, which thus prevail.
func endDiscarded(p *plan) []bus.Record {
	var batch bus.Batch
	for _, o := range p.Orders {
		if o.Act == job.Discard && o.Job == "plan" {
			board.Report(&batch, p.EmitAt, &job.Finding{Kind: job.Quarantined, Subject: o.Job, Key: o.Key, Ended: true, Time: p.EmitAt, Detail: "it was discarded"})
		}
	}
	return batch.Records
}
