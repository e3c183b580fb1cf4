package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// Evidence is what a reviewer sees of a submission, against production as it is now.
type Evidence struct {
	*Submission
	Author string `json:"author"`
	// Editors wrote in the working copy that the version was made of.
	Editors []string `json:"editors,omitempty"`
	// Barred says why the actor cannot decide it, or is empty.
	Barred string `json:"barred,omitempty"`
	// Refusals are what its release would now be refused for.
	Refusals   fault.List         `json:"refusals"`
	Changes    *Comparison        `json:"changes"`
	Lints      []task.Lint        `json:"lints"`
	Downstream []lineage.Affected `json:"downstream"`
	Plans      []Rehearsal        `json:"plans"`
}

// Scope says how much of a changed plan's last day is run again. Zero values are all of it, in a run's usual memory.
type Scope struct {
	SkipPlans bool
	Partition string
	Memory    int64
	Scratch   string
}

// Review gathers the evidence on a version, or with 0 on the one that was submitted last. It changes nothing in the books.
func Review(ctx context.Context, s books.Session, kinds []task.Kind, flow string, number int64, scope Scope) (*Evidence, error) {
	e := new(Evidence)
	var was, now *version.Version
	err := s.Read(ctx, "flow.review", func(tx *books.Tx) (err error) {
		if now, err = e.begin(tx, flow, number); err == nil {
			was, err = inProduction(tx, flow)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if e.Barred == "" {
		if err := checkDrafts(ctx, s, flow, now.Number); fault.In(err) != nil {
			e.Barred = fault.In(err)[0].Problem
		} else if err != nil {
			return nil, err
		}
	}
	if e.Changes, err = compareVersions(ctx, s, was, now); err != nil {
		return nil, err
	}
	f, remove, err := open(ctx, s, kinds, now)
	if err != nil {
		return nil, err
	}
	defer remove()
	c := &candidate{flow: flow, outline: now.Outline, principal: e.Submitter}
	if err := c.survey(ctx, s); err != nil {
		return nil, err
	}
	e.Refusals, e.Downstream = append(fault.List{}, c.refusals()...), c.downstream()
	err = s.Read(ctx, "flow.review", func(tx *books.Tx) (err error) {
		e.Lints, err = c.lintVersion(tx, f)
		return err
	})
	if err != nil {
		return nil, err
	}
	r := &rehearsing{ctx: ctx, session: s, scope: scope, candidate: c, now: f}
	e.Plans, err = r.all(kinds, was)
	return e, err
}

func (e *Evidence) begin(tx *books.Tx, flow string, number int64) (*version.Version, error) {
	if err := workspace.Require(tx, "review a flow", workspace.Approver, workspace.Developer); err != nil {
		return nil, err
	}
	r, err := recordOf(tx, flow)
	if err != nil {
		return nil, err
	}
	if e.Submission = r.last(number, ""); e.Submission == nil {
		return nil, r.notIn(Pending, number)
	}
	if e.State != Pending {
		e.Barred = fmt.Sprintf("it was %s by %s", e.State, fault.Quote(e.EndedBy))
	} else if err := r.mayEnd(tx, e.Submission, "approve", Approved); fault.In(err) != nil {
		e.Barred = fault.In(err)[0].Problem
	} else if err != nil {
		return nil, err
	}
	v, err := version.Get(tx, flow, e.Version)
	if err == nil {
		e.Author, e.Editors = v.Author, v.Outline.Editors
	}
	return v, err
}

// downstream has the tasks that would follow the flow, and those that follow it now and would not.
func (c *candidate) downstream() []lineage.Affected {
	listed := map[[2]string]bool{}
	return slices.DeleteFunc(append(append([]lineage.Affected{}, c.after.Downstream(c.flow)...), c.before.Downstream(c.flow)...), func(a lineage.Affected) bool {
		key := [2]string{a.Flow, a.Task}
		again := listed[key]
		listed[key] = true
		return again
	})
}
