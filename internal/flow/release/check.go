package release

import (
	"context"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// Checked is a flow's graph, and what is to be said of it.
type Checked struct {
	Flow  string         `json:"flow"`
	Files []string       `json:"files"`
	Tasks []version.Step `json:"tasks"`
	Lints []task.Lint    `json:"lints"`
	// Slots are the next three of its schedule.
	Slots []Slot `json:"slots,omitempty"`
	// Books says that it was held against production. Only then are the rest known.
	Books bool `json:"books"`
	// Refusals are what a submission would be refused for, beside a missing trial.
	Refusals fault.List `json:"refusals"`
	// Version is the one that has these files, or 0. Tried says that a trial of it has succeeded.
	Version int64 `json:"version,omitempty"`
	Tried   bool  `json:"tried"`

	digest string
}

// CheckAlone says what can be known of a flow without the books.
func CheckAlone(f *spec.Flow) (*Checked, error) {
	digest, err := version.DigestOf(f)
	return &Checked{Flow: f.Name, Files: f.Files, Tasks: version.OutlineOf(f).Steps, Lints: lintAlone(f).sorted(), Refusals: fault.List{}, Slots: nextSlots(f.Timing, time.Now(), 3), digest: digest}, err
}

// Check also holds the flow against production, as the actor's submission would be. It changes nothing.
func Check(ctx context.Context, s books.Session, f *spec.Flow) (*Checked, error) {
	checked, _, err := check(ctx, s, f, "check a flow", workspace.Viewer)
	return checked, err
}

func check(ctx context.Context, s books.Session, f *spec.Flow, toDo string, role workspace.Role) (*Checked, *candidate, error) {
	checked, err := CheckAlone(f)
	if err != nil {
		return nil, nil, err
	}
	if err := s.Read(ctx, "flow.check", func(tx *books.Tx) error { return workspace.Require(tx, toDo, role) }); err != nil {
		return nil, nil, err
	}
	c := &candidate{flow: f.Name, outline: version.OutlineOf(f), principal: s.Actor}
	if err := c.survey(ctx, s); err != nil {
		return nil, nil, err
	}
	checked.Books, checked.Refusals = true, append(checked.Refusals, c.refusals()...)
	return checked, c, s.Read(ctx, "flow.check", func(tx *books.Tx) error {
		if checked.Lints, err = c.lint(tx, f); err != nil {
			return err
		}
		v, err := version.Find(tx, f.Name, checked.digest)
		if v != nil && err == nil {
			checked.Version = v.Number
			checked.Tried, err = schedule.Tried(tx, v.Flow, v.Number)
		}
		return err
	})
}
