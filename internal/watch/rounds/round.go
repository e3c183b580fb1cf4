package rounds

import (
	"context"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/lockstep"
	"github.com/tieout/tieout/internal/watch/statelog"
)

// positionPause is how stale the positions may get while nothing else is written. It costs only some reading again.
const positionPause = 30 * time.Second

// plan is a round as the leader announces it.
type plan struct {
	job.Round
	Cut       backlog.Cut
	EmitAt    int64
	Standings []lockstep.Standing
	// Rebuilt is as in a setup, and Renew as for a log.
	Rebuilt []int
	Renew   int64
}

// outcome is what one process made of a round.
type outcome struct {
	Changes int64
	// Records are its outputs and findings, and Schemas the notes that those need.
	Records []bus.Record
	Schemas map[string][]byte
	Damaged []job.Finding
	Checked int64
	Why     string
	Again   bool
	// Decided is Checked, by job.
	Decided  map[string]int64
	Mentions []mention
	Figures  map[string]map[string]int64
	Extents  map[int]statelog.Extent
}

// run takes this process's partitions through a round, up to the writing of their logs.
func (a *attempt) run(ctx context.Context, p *plan) (*outcome, error) {
	lot := a.backlog.Take(p.Cut)
	members := a.crew.Members
	for i, m := range members {
		from, to := len(lot.Changes)*i/len(members), len(lot.Changes)*(i+1)/len(members)
		m.Changes = lot.Changes[from:to:to]
	}
	for _, i := range p.Rebuilt {
		if first := members[0]; first.Index == 0 && a.feeds(i) {
			first.Changes = append(first.Changes, truncation(a.jobs[i], p.EmitAt-1))
		}
	}
	if a.crew.Standings = p.Standings; a.post != nil {
		a.post.round = p.Number
	}
	if err := a.crew.Run(ctx, p.Round, p.EmitAt); err != nil {
		return nil, err
	}
	if len(lot.Changes) > 0 || time.Since(a.positioned) > positionPause {
		a.storePositions(lot.Positions)
	}
	o := &outcome{Changes: int64(len(lot.Changes)), Damaged: lot.Damaged, Checked: p.Through, Decided: map[string]int64{}, Schemas: map[string][]byte{}, Figures: map[string]map[string]int64{}}
	for _, m := range members {
		for i := range m.Results {
			a.gather(o, a.jobs[i], &m.Results[i], p.EmitAt)
		}
		m.Changes, m.Results = nil, nil
	}
	return o, nil
}

func truncation(j *lockstep.Bound, at int64) *change.Change {
	return &change.Change{Op: change.Truncate, Schema: j.Output, Origin: j.Name(), Time: at, Committed: at}
}

func (a *attempt) storePositions(positions map[string]bus.Position) {
	a.positioned = time.Now()
	for _, m := range a.crew.Members {
		keys := m.Store.Of(name)
		for _, source := range []string{fromCapture, fromInputs} {
			if position := positions[source]; position != bus.Position(keys.Get(positionKey(source))) {
				keys.Set(positionKey(source), []byte(position))
			}
		}
	}
}

func (a *attempt) gather(o *outcome, j *lockstep.Bound, r *job.Result, at int64) {
	if a.published(j) {
		o.emit(j.Writes(), r.Emitted)
	}
	batch := bus.Batch{Records: o.Records}
	for i := range r.Findings {
		board.Report(&batch, at, &r.Findings[i])
		if j.FindsAgain || r.Findings[i].Kind == job.Quarantined {
			o.Mentions = append(o.Mentions, mentionOf(j.Name(), &r.Findings[i]))
		}
	}
	o.Records = batch.Records
	o.add(&outcome{Checked: r.Checked, Decided: map[string]int64{j.Name(): r.Checked}, Why: r.Why, Again: r.Again, Figures: map[string]map[string]int64{j.Name(): r.Figures}})
}

func (o *outcome) emit(stream string, changes []change.Change) {
	size := 0
	for i := range changes {
		c := &changes[i]
		size += 48 + len(c.Origin) + len(c.Key) + len(c.Before) + len(c.After)
	}
	bytes := make([]byte, 0, size)
	var schema *change.Schema
	for i := range changes {
		c, start := &changes[i], len(bytes)
		if c.Schema != schema {
			if schema = c.Schema; o.Schemas[schema.ID().Note()] == nil {
				o.Schemas[schema.ID().Note()] = schema.Stored()
			}
		}
		bytes = c.AppendStored(bytes)
		o.Records = append(o.Records, bus.Record{Stream: stream, Time: c.Time, Value: bytes[start:len(bytes):len(bytes)]})
	}
}

func (o *outcome) add(other *outcome) {
	o.Changes, o.Again = o.Changes+other.Changes, o.Again || other.Again
	o.Records, o.Damaged = append(o.Records, other.Records...), append(o.Damaged, other.Damaged...)
	if other.Checked < o.Checked {
		o.Checked, o.Why = other.Checked, other.Why
	}
	o.Mentions = append(o.Mentions, other.Mentions...)
	for job, checked := range other.Decided {
		if was, seen := o.Decided[job]; !seen || checked < was {
			o.Decided[job] = checked
		}
	}
	for note, schema := range other.Schemas {
		o.Schemas[note] = schema
	}
	for job, figures := range other.Figures {
		for figure, n := range figures {
			if o.Figures[job] == nil {
				o.Figures[job] = map[string]int64{}
			}
			o.Figures[job][figure] += n
		}
	}
}

// prepare makes the round's writes durable in this process's logs.
func (a *attempt) prepare(ctx context.Context, p *plan) (map[int]statelog.Extent, error) {
	appended := make([]statelog.Extent, len(a.logs))
	err := a.eachMember(ctx, func(ctx context.Context, i int, m *lockstep.Member) (err error) {
		if err = m.Store.Err(); err == nil {
			appended[i], err = a.logs[i].Append(ctx, p.Number, p.Renew)
		}
		return err
	})
	extents := map[int]statelog.Extent{}
	for i, index := range a.partitions {
		extents[index] = appended[i]
	}
	return extents, err
}

// settle is for when the prepared round has been committed.
func (a *attempt) settle(ctx context.Context, round int64) error {
	a.round = round
	return a.eachMember(ctx, func(ctx context.Context, i int, _ *lockstep.Member) error { return a.logs[i].Settle(ctx) })
}
