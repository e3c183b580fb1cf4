// Package lockstep takes jobs through the steps of a round, in all partitions together.
package lockstep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/store"
)

// Bound is a job with its place in a round.
type Bound struct {
	job.Job
	job.Shape
	// First is the step of the round at which it starts: the one after the jobs whose output it reads.
	First int
	// From lists those jobs, by their places.
	From []int
}

// Bind binds each job after those whose output it reads, and returns them in that order.
func Bind(jobs []job.Job, tables map[string]*change.Schema) (bound []*Bound, err error) {
	tables, jobs = maps.Clone(tables), slices.Clone(jobs)
	for len(jobs) > 0 {
		i := slices.IndexFunc(jobs, func(j job.Job) bool {
			return !slices.ContainsFunc(j.Reads(), func(table string) bool { return tables[table] == nil })
		})
		if i < 0 {
			return nil, &fault.Error{Problem: jobs[0].Name() + " reads a table that is made from its own output", Mend: "break the circle"}
		}
		b := &Bound{Job: jobs[i]}
		jobs = slices.Delete(jobs, i, i+1)
		if b.Shape, err = b.Bind(tables); err != nil {
			return nil, err
		}
		for at, earlier := range bound {
			if slices.Contains(b.Reads(), earlier.Writes()) && earlier.Output != nil && tables[earlier.Writes()] == earlier.Output {
				b.First, b.From = max(b.First, earlier.First+earlier.Steps), append(b.From, at)
			}
		}
		if b.Output != nil && tables[b.Writes()] == nil { // a copy has the name of what it reads
			tables[b.Writes()] = b.Output
		}
		bound = append(bound, b)
	}
	return bound, nil
}

// Member is one partition, with a task for each job.
type Member struct {
	Index int
	Store *store.Store
	Tasks []job.Task
	// Changes are its share of the round, in order.
	Changes []*change.Change
	// Results are by job, once the round has run.
	Results []job.Result
}

// Mail is one step's parcels, by job, sender and receiver.
type Mail [][][]job.Parcel

// Exchange sends the parcels that are for other processes' partitions, and fills in those that these have sent.
type Exchange func(ctx context.Context, step int, mail Mail) error

// Crew is the partitions of one process.
type Crew struct {
	Jobs       []*Bound
	Partitions int
	Members    []*Member
	Exchange   Exchange // nil if the crew has every partition
	// Standings are by job. Without them, every job has the round as it is.
	Standings []Standing
	// Rounds are by job, and are the last round as each had it.
	Rounds []job.Round
}

// Standing is how far a job had got before a round. It stays there, and the round is not whole for it,
// while it lacks rows or a job whose output it reads has more to emit.
type Standing struct {
	Through int64
	Lacking bool
	// Checked is the time through which it had decided, and so emitted, everything in all partitions. It only rises.
	Checked int64
}

// Run takes the members through a round. What they emit is given a time, which must be above that of earlier rounds.
func (c *Crew) Run(ctx context.Context, r job.Round, emitAt int64) error {
	steps, unfinished, emitted := 0, make([]bool, len(c.Jobs)), make([]bool, len(c.Jobs))
	for _, j := range c.Jobs {
		steps = max(steps, j.First+j.Steps)
	}
	c.Rounds = make([]job.Round, len(c.Jobs))
	for _, m := range c.Members {
		m.Results = make([]job.Result, len(c.Jobs))
	}
	var last Mail
	for step := range steps {
		for i, j := range c.Jobs {
			if step > 0 && step == j.First+j.Steps {
				unfinished[i], emitted[i] = unfinished[i] || c.told(last[i], asksAgain), c.told(last[i], hasEmitted)
			} else if step == j.First {
				unfinished[i] = c.begin(i, r, slices.ContainsFunc(j.From, func(from int) bool { return unfinished[from] }))
				c.noteCauses(i, emitted, emitAt)
			}
		}
		mail := c.newMail()
		group, stepping := errgroup.WithContext(ctx)
		for _, m := range c.Members {
			group.Go(func() error { return c.step(stepping, m, step, emitAt, last, mail) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if last = mail; c.Exchange != nil && step+1 < steps {
			if err := c.Exchange(ctx, step, mail); err != nil {
				return err
			}
		}
	}
	return nil
}

// begin makes the round as one job has it, and reports whether that job stays behind.
func (c *Crew) begin(i int, r job.Round, waiting bool) (behind bool) {
	r.Orders = slices.DeleteFunc(slices.Clone(r.Orders), func(o job.Order) bool { return o.Job != c.Jobs[i].Name() })
	if behind = c.Standings != nil && (waiting || c.Standings[i].Lacking || !r.Whole); behind {
		r.Through, r.Whole = c.Standings[i].Through, false
	}
	c.Rounds[i] = r
	for _, m := range c.Members {
		m.Results[i].Checked = r.Through
	}
	return behind
}

func (c *Crew) newMail() Mail {
	mail := make(Mail, len(c.Jobs))
	for j := range mail {
		mail[j] = slices.Collect(slices.Chunk(make([]job.Parcel, c.Partitions*c.Partitions), c.Partitions))
	}
	return mail
}

func (c *Crew) step(ctx context.Context, m *Member, step int, emitAt int64, last, mail Mail) error {
	for i, j := range c.Jobs {
		t := job.Turn{Round: &c.Rounds[i], Step: step - j.First, Out: mail[i][m.Index], Result: &m.Results[i]}
		switch {
		case t.Step < 0 || t.Step >= j.Steps:
			continue
		case t.Step == 0:
			t.Changes = m.changesFor(j)
		default:
			for _, sent := range last[i] {
				t.In = append(t.In, sent[m.Index])
			}
		}
		if err := errors.Join(m.Tasks[i].Step(ctx, &t), m.Store.Err()); err != nil {
			return fmt.Errorf("%s: %w", j.Name(), err)
		}
		if t.Step == j.Steps-1 {
			c.stamp(m, j, t.Emitted, emitAt)
			if c.traceBack(m, i); t.Again {
				t.Broadcast([]byte{asksAgain})
			}
			if len(t.Emitted) > 0 {
				t.Broadcast([]byte{hasEmitted})
			}
		}
	}
	return nil
}

func (c *Crew) stamp(m *Member, j *Bound, emitted []change.Change, at int64) {
	for n := range emitted {
		e := &emitted[n]
		if e.Origin == "" {
			e.Origin = j.Name()
		}
		e.Time, e.Committed, e.Seq = at, at, int64(n*c.Partitions+m.Index)
	}
}

func (m *Member) changesFor(j *Bound) (changes []*change.Change) {
	reads := j.Reads()
	changes = make([]*change.Change, 0, len(m.Changes))
	var schema *change.Schema
	wanted := false
	for _, c := range m.Changes {
		if c.Schema != schema {
			schema, wanted = c.Schema, slices.Contains(reads, c.Schema.Table)
		}
		if wanted {
			changes = append(changes, c)
		}
	}
	for _, from := range j.From {
		for i := range m.Results[from].Emitted {
			changes = append(changes, &m.Results[from].Emitted[i])
		}
	}
	return changes
}
