// Package spec reads a flow's file: its tasks, and the graph that they make.
package spec

import (
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/flow/task"
)

// Priority is a level of a workspace's queue.
type Priority string

// The priorities.
const (
	Core      Priority = "core"
	Important Priority = "important"
	Normal    Priority = "normal"
)

// Flow never changes once it is read, so runs share it.
type Flow struct {
	Name, Owner, About string
	// File is its name in Dir. Files are all that it is made of, that one too, with / between folders and in order.
	Dir, File string
	Files     []string
	// Digests are those of the files as they were read, by name.
	Digests map[string]string
	// Editors are those who are known to have written in them. Whoever stores a shared working copy says so first.
	Editors []string

	// Params have their defaults. Those in Required have none.
	Params     map[string]string
	Required   []string
	Partitions []string
	Priority   Priority
	// Parallel is the most tasks of one run that work at once, or 0 for no limit of its own.
	Parallel int
	Channels notice.Channels
	Timing   Timing
	// Steps are in an order in which each follows all that it needs.
	Steps []*Step
}

// Step is a task with its place in the graph.
type Step struct {
	Name, Kind string
	At         fault.Place
	Task       task.Task
	Footprint  task.Footprint
	// Each says that it runs for every partition. It then needs only its own partition of another such step.
	Each bool
	// Needs are those that are written, and those that write or gate a table or a plan's results that it reads.
	Needs []Need
	// After are other flows, or tasks of theirs, that must have succeeded for the same date.
	After []After
	Tries
}

// Need is an edge of the graph.
type Need struct {
	Step *Step
	At   fault.Place
	// For is what it reads of that step's, or is zero if the need is written.
	For task.Thing
}

// After is a need of another flow. Without a task it is of the whole run.
type After struct {
	Flow string      `json:"flow"`
	Task string      `json:"task,omitempty"`
	At   fault.Place `json:"at,omitzero"`
}

// Tries is what a step has from defaults:, unless it says otherwise.
type Tries struct {
	Retries    int           `json:"retries,omitempty"`
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	// Timeout is of one attempt, or 0. Memory is in bytes, or 0 for the executor's usual.
	Timeout time.Duration `json:"timeout,omitempty"`
	Memory  int64         `json:"memory,omitempty"`
	// Priority is the flow's, unless the step has its own.
	Priority Priority `json:"priority"`
	Watching Watching `json:"watching,omitzero"`
}

// Step returns the one with a name, or nil.
func (f *Flow) Step(name string) *Step {
	for _, s := range f.Steps {
		if s.Name == name {
			return s
		}
	}
	return nil
}
