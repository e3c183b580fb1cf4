// Package story tells what became of one record, or why two did not match.
//
// What happened comes from the result's files. Why comes from the plan and the
// inputs, read again, and only if they are still what the run read. Each pass
// costs a few readings of the cleaned rows, and holds only the nearest.
package story

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

// Options say how to reach what the run read, and what may be used.
type Options struct {
	replay.Options
	Candidates int // for each pass
}

type teller struct {
	Options
	dir      string
	summary  *summary.Summary
	story    *Story
	subjects []*subject
	wanted   [2]map[string]*Outcome // by side and record; filled in by lookUp

	run   *replay.Result
	books [2]*books
	judge
}

// subject is a record that was asked about.
type subject struct {
	*Record
	side      int
	file      int // among the inputs, or carriedFile
	line, nth int64
	before    string // the nearest records in its file, if it is none
	after     string
	order     int64 // of its row
}

// Tell tells the story of one or two records, named as side:line, of the result in dir.
func Tell(ctx context.Context, dir string, records []string, o Options) (_ *Story, err error) {
	o.Memory = cmp.Or(o.Memory, engine.DefaultMemory(1))
	t := &teller{Options: o, dir: dir, story: &Story{Passes: []*Pass{}, Changed: fault.List{}}}
	if t.summary, err = result.ReadSummary(dir); err != nil {
		return nil, err
	}
	for _, name := range records {
		s, err := t.parse(name)
		if err != nil {
			return nil, err
		}
		t.subjects, t.story.Records = append(t.subjects, s), append(t.story.Records, s.Record)
	}
	if err := t.noteEdits(ctx); err != nil {
		return nil, err
	}
	if err := t.findSubjects(ctx); fault.In(err) != nil {
		return nil, append(t.story.Changed, fault.In(err)...).Err() // an edit is the likely cause
	} else if err != nil {
		return nil, err
	}
	o.Memory -= o.Memory / 4 // the rest is for sorting groups
	if t.run, err = replay.Open(dir, o.Options); err == nil {
		defer t.run.Close()
		defer context.AfterFunc(ctx, func() { t.run.Store.Fail(ctx.Err()) })()
	}
	if err := t.tolerate(err); err != nil {
		return nil, err
	}
	for _, s := range t.subjects {
		if err := t.tellRecord(ctx, s); err != nil {
			return nil, err
		}
	}
	if len(t.subjects) == 2 && t.subjects[0].side == t.subjects[1].side && t.subjects[0].Name == t.subjects[1].Name {
		return nil, &fault.Error{Problem: t.subjects[0].label() + " is named twice", Mend: "name one record, or two different ones"}
	}
	return t.story, cmp.Or(t.tellPasses(ctx), ctx.Err())
}

// tolerate notes what has changed since the run, and returns any other error.
func (t *teller) tolerate(err error) error {
	if changed, ok := errors.AsType[replay.Changed](err); ok {
		for _, e := range changed {
			if !slices.ContainsFunc(t.story.Changed, func(known *fault.Error) bool { return known.Error() == e.Error() }) {
				t.story.Changed = append(t.story.Changed, e)
			}
		}
		return nil
	}
	return err
}

// open returns a side's cleaned rows, or nil if they cannot be had as the run had them.
func (t *teller) open(ctx context.Context, side int) (*books, error) {
	if t.run == nil {
		return nil, nil
	}
	if t.books[side] == nil {
		read, err := t.run.Read(ctx, side)
		t.books[side] = &books{Side: read, teller: t}
		if err := t.tolerate(err); err != nil {
			return nil, err
		}
	}
	if t.books[side].Side == nil {
		return nil, nil
	}
	return t.books[side], nil
}

func (t *teller) tellRecord(ctx context.Context, s *subject) error {
	b, err := t.open(ctx, s.side)
	if err != nil {
		return err
	}
	if s.file == carriedFile {
		return t.tellCarried(ctx, s, b)
	}
	if b != nil {
		original := t.openOriginal(s)
		defer original.Close()
		if s.Outcome.State == "" {
			err = t.findAround(ctx, s, original)
		}
		if err == nil && s.Outcome.State != "" {
			return t.retrace(ctx, s, b, original)
		}
	}
	if s.Outcome.State == "" {
		return cmp.Or(err, t.noRecord(s))
	}
	return err
}

func (t *teller) tellPasses(ctx context.Context) error {
	for side := range t.books {
		if _, err := t.open(ctx, side); err != nil { // even if no pass is told, to say whether it has changed
			return err
		}
	}
	var words []func()
	if len(t.story.Changed) == 0 && !slices.ContainsFunc(t.subjects, t.leftEarly) {
		if err := t.markUsed(ctx); err != nil {
			return err
		}
		for index, p := range t.run.Plan.Passes {
			v := &visit{teller: t, Pass: p, index: index, told: &Pass{Name: p.Name}}
			if len(t.subjects) == 1 {
				v.tellOne(t.subjects[0])
			} else {
				v.tellTwo(t.subjects[0], t.subjects[1])
			}
			t.story.Passes, words = append(t.story.Passes, v.told), append(words, v.word)
		}
		if err := cmp.Or(t.run.Store.Err(), t.lookUp(ctx), t.findSuggestions()); err != nil {
			return err
		}
	}
	for _, word := range words {
		word()
	}
	if len(t.subjects) == 2 {
		t.story.Answer = t.answer(t.subjects[0], t.subjects[1])
	}
	return nil
}

// leftEarly reports whether a record never reached the passes.
func (t *teller) leftEarly(s *subject) bool {
	return s.Outcome.State == rejected || s.Outcome.isHeld() || slices.ContainsFunc(s.Cleaning, func(step Step) bool { return step.Effect == Dropped })
}

func (t *teller) sideName(side int) string {
	if side == plan.Left {
		return t.summary.Left
	}
	return t.summary.Right
}

func (t *teller) inputs(side int) []summary.Input { return t.summary.Sides[t.sideName(side)].Inputs }
