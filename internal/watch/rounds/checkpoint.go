package rounds

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/statelog"
)

// checkpoints has one, named "", which is committed with every round.
const checkpoints state.Note[checkpoint] = "checkpoint"

// checkpoint is where the last round left things.
type checkpoint struct {
	Partitions int              `json:"partitions"`
	History    statelog.History `json:"history"`

	Round   int64 `json:"round"`
	Through int64 `json:"through"`
	Whole   bool  `json:"whole"`
	Again   bool  `json:"again,omitempty"`
	// EmitAt is the time of what the round published.
	EmitAt  int64 `json:"emit_at"`
	Checked int64 `json:"checked"`
	Changes int64 `json:"changes"`
	// File is a digest of the file that the rounds run, and FileSince the last round of any other.
	File      string `json:"file,omitempty"`
	FileSince int64  `json:"file_since,omitempty"`
	// Undecided and Reported are as in the progress.
	Undecided int64 `json:"undecided,omitempty"`
	Reported  int64 `json:"reported,omitempty"`
	// Beginnings counts the times that a plan or an invariant, or a job whose output one reads, has started with no state.
	Beginnings uint64 `json:"beginnings,omitempty"`

	// Taken has each table that is read.
	Taken   map[string]backlog.Mark    `json:"taken"`
	Schemas map[string]change.SchemaID `json:"schemas,omitempty"`
	Jobs    map[string]jobState        `json:"jobs"`
	// Doing has the orders that have been given to jobs, and are done when no other round is asked for.
	Doing []string `json:"doing,omitempty"`
	// Reloading has the tables of which a snapshot has been ordered. Reloaded, once it is known, is a time by which all had ended.
	Reloading []string `json:"reloading,omitempty"`
	Reloaded  int64    `json:"reloaded,omitempty"`
}

type jobState struct {
	Digest string `json:"digest"`
	// Through is that of the last round that was whole for it.
	Through int64 `json:"through"`
	Wanted  bool  `json:"wanted,omitempty"`
	// Lacking says that it is being given its rows again.
	Lacking bool `json:"lacking,omitempty"`
	// Checked is as in its standing. Began is the first round of its state, until the findings of earlier ones have been seen to.
	Checked int64 `json:"checked,omitempty"`
	Began   int64 `json:"began,omitempty"`
}

// newest is the latest time that a round has reached.
func (c *checkpoint) newest() (newest int64) {
	for _, m := range c.Taken {
		newest = max(newest, m.Newest())
	}
	return newest
}

// forget starts a history in which no job has any state. What has been taken stays so.
func (c *checkpoint) forget(partitions int) {
	c.Partitions, c.History = partitions, statelog.History{ID: rand.Uint64() | 1, Extents: make([]statelog.Extent, partitions)}
	c.Jobs, c.Again, c.Doing = nil, false, nil
}

// committed returns a copy of the checkpoint as the notes now show it, which is zero for a new watch.
func (p *process) committed() (*checkpoint, error) {
	c, err := checkpoints.Copy(p.View, "")
	if err != nil {
		return nil, stop{err}
	}
	if c.Round > 0 && c.Partitions != p.Watch.Partitions && !p.resets(ResetAll) {
		return nil, stop{&fault.Error{
			Place: fault.Place{File: p.Watch.File}, Problem: fmt.Sprintf("the watch's state is in %d partitions, and the file asks for %d", c.Partitions, p.Watch.Partitions),
			Mend: fmt.Sprintf("write partitions: %d, or run it once with --reset all, which drops all its state", c.Partitions),
		}}
	}
	return c, nil
}

// judgeLoss decides what an attempt's error means, if it is of changes or state that are gone.
func (a *attempt) judgeLoss(ctx context.Context, err error) error {
	if !errors.Is(err, bus.ErrExpired) && !errors.Is(err, statelog.ErrLost) || a.history == 0 {
		return err
	}
	// A process that was paused may be looking for what others have rightly left behind.
	if err := a.Bus.Sync(ctx); err != nil {
		return err
	}
	switch now, failure := a.committed(); {
	case failure != nil:
		return failure
	case now.Round > a.round:
		return errRegroup
	case a.resets(ResetAll) && now.History.ID == a.history && a.lost != a.history:
		a.Log.Warn("dropping all state", "cause", err)
		a.lost = a.history
		return errRegroup
	}
	lost := &fault.Error{Problem: err.Error(), Cause: err, Mend: "put the state back as it was, or run the watch once with --reset all, which drops all its state"}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		lost.Place, lost.Problem = f.Place, f.Problem
		lost.Mend = "run the watch once with --reset all, which drops all its state and goes on from what is still kept, and raise retention: if it fell behind"
	}
	return stop{lost}
}
