package bookkeeping

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// killsInStep is how many kills at random moments a command may take. One more is then aimed at its commit.
const killsInStep = 3

// extraCreations go with each week, which creates its books only once, and in many commits.
const extraCreations = 4

// outcome is what a step leaves when nothing disturbs it.
type outcome struct {
	books, papers state
	took          time.Duration
}

func (o *office) outcomeOf(ctx context.Context, s step) (out outcome, err error) {
	if out.books, err = o.look(ctx); err == nil {
		out.papers, err = o.papers(s.papers)
	}
	return out, err
}

func (out outcome) differs(want outcome) error {
	return errors.Join(out.books.differs(want.books), out.papers.differs(want.papers))
}

// rehearse goes through the week undisturbed, and returns the outcome of each step.
func (t *trial) rehearse(ctx context.Context) ([]outcome, error) {
	o, err := t.newOffice(ctx)
	if err != nil {
		return nil, err
	}
	var outcomes []outcome
	var before state
	for _, s := range t.week {
		out, err := o.rehearseStep(ctx, s)
		if err == nil && s.kind != export && out.books.differs(before) == nil {
			err = fmt.Errorf("%s: it left the books as they were", s.name)
		}
		if err != nil {
			return nil, fmt.Errorf("undisturbed: %w", err)
		}
		outcomes, before = append(outcomes, out), out.books
	}
	return outcomes, o.checkEnd(ctx)
}

func (o *office) rehearseStep(ctx context.Context, s step) (outcome, error) {
	if err := o.learnBreaks(ctx, s); err != nil {
		return outcome{}, err
	}
	start := time.Now()
	if err := o.finish(ctx, s); err != nil {
		return outcome{}, err
	}
	took := time.Since(start)
	out, err := o.outcomeOf(ctx, s)
	out.took = took
	return out, err
}

// checkEnd holds the books and the payments of a whole week against the generator.
func (o *office) checkEnd(ctx context.Context) (err error) {
	decided := decidedIn(o.week)
	if o.figures.rows, err = o.checkRows(ctx, decided); err != nil {
		return err
	}
	if o.figures.payments, err = o.checkPayments(o.author.Owed(decided)); err != nil {
		return err
	}
	return o.audit(ctx)
}

// kill goes through the week again and again, in new books, until enough kills have landed, and some on every kind of command.
func (t *trial) kill(ctx context.Context, want []outcome) error {
	isSpared := func(k kind) bool { return t.figures.kills[k].total() == 0 }
	for t.figures.atRandom < t.Kills || slices.ContainsFunc(kinds, isSpared) {
		if t.figures.weeks++; t.figures.weeks > 10+t.Kills/10 {
			return errors.New("the commands end before kills can land on them")
		}
		for range extraCreations {
			if _, err := t.killSteps(ctx, want[:1]); err != nil {
				return err
			}
		}
		o, err := t.killSteps(ctx, want)
		if err == nil {
			err = o.checkEnd(ctx)
		}
		if err != nil {
			return fmt.Errorf("week %d: %w", t.figures.weeks, err)
		}
	}
	return nil
}

// killSteps takes new books through as much of the week as there are outcomes.
func (t *trial) killSteps(ctx context.Context, want []outcome) (*office, error) {
	o, err := t.newOffice(ctx)
	if err != nil {
		return nil, err
	}
	var before outcome
	for i, s := range t.week[:len(want)] {
		if err := o.killStep(ctx, s, before, &want[i]); err != nil {
			return nil, fmt.Errorf("step %d, %s: %w", i+1, s.name, err)
		}
		before.books = want[i].books
	}
	return o, nil
}

// killStep kills a command until it has committed or had its share, and then repeats it to its end.
func (o *office) killStep(ctx context.Context, s step, before outcome, after *outcome) error {
	// Each step has a source of its own, so that a kill that misses does not shift the moments of the rest.
	random, committed := o.nextRandom(), false
	for n := 0; ; n++ {
		var e ending
		var err error
		switch {
		case committed || n > killsInStep:
			e, err = o.attempt(ctx, s, never)
		case n == killsInStep:
			e, err = o.ambush(ctx, s)
			after.took = max(after.took, e.took) // the machine's pace changes
		case n%2 == 0:
			e, err = o.attempt(ctx, s, time.Duration(random.Float64()*float64(after.took)))
		default: // near the end, where the commit is
			e, err = o.attempt(ctx, s, time.Duration((0.7+0.3*random.Float64())*float64(after.took)))
		}
		if err != nil {
			return err
		}
		now, err := o.outcomeOf(ctx, s)
		if !e.killed {
			if !committed {
				after.took = e.took
			}
			if err = cmp.Or(e.failure(), err, now.differs(*after)); err != nil {
				return fmt.Errorf("repeated after %d kills, it did not end as it does undisturbed: %w", n, err)
			}
			return nil
		}
		if err == nil {
			committed, err = judge(now, before, *after)
		}
		if err != nil {
			return fmt.Errorf("killed after %v of about %v: %w", e.took, after.took, err)
		}
		if o.figures.count(s.kind, committed); n < killsInStep {
			o.figures.atRandom++
		}
	}
}

// judge says on which side of its commit a command was killed. Papers follow the commit, whole or not at all.
func judge(now, before, after outcome) (committed bool, err error) {
	sinceBefore, untilAfter := now.differs(before), now.differs(after)
	switch {
	case sinceBefore == nil:
		return false, nil
	case untilAfter == nil, len(now.papers) == 0 && now.books.differs(after.books) == nil:
		return true, nil
	}
	return false, fmt.Errorf("it left something between\nagainst before: %w\nagainst after: %w", sinceBefore, untilAfter)
}
