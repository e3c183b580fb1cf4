package task

import (
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/spec"
)

// The values that every run has, beside its flow's parameters. Only a task with each: has the second.
const (
	DateValue      = "date"
	PartitionValue = "partition"
)

// Source is what a kind reads a task from. Reading reaches no data, and no server.
type Source struct {
	spec.Reader
	// Node is the value of the kind's key.
	Node *plan.Node
	// Flow and Task are names. Each says that the task runs for every partition.
	Flow, Task string
	Each       bool
	// TimeZone is the flow's, as it is written, or "".
	TimeZone string
	// Params are the flow's, with their defaults.
	Params   map[string]string
	Channels notice.Channels
	// Dir is the flow's folder. Every file that is read through Resolver becomes part of the
	// flow's version, and must lie in that folder.
	Dir      string
	Resolver *connect.Resolver
}

// CheckValue reports a name, as in {name} or :name, that runs will have no value for.
func (s *Source) CheckValue(at fault.Place, name string) bool {
	switch _, declared := s.Params[name]; {
	case declared, name == DateValue, name == PartitionValue && s.Each:
		return true
	case name == PartitionValue:
		s.Report(&fault.Error{Place: at, Problem: "the task uses the partition, but does not run for each", Mend: "add each: partition to it"})
	default:
		mend := fault.DidYouMean(name, append(slices.Sorted(maps.Keys(s.Params)), DateValue, PartitionValue))
		if mend == "" {
			mend = "declare it under params:"
		}
		s.Report(&fault.Error{Place: at, Problem: "the flow has no parameter " + fault.Quote(name), Mend: mend})
	}
	return false
}

// Text is a value with placeholders, such as in/{partition}_{date:%Y%m%d}.csv. It is never for SQL or a shell.
type Text struct {
	Written string
	At      fault.Place
}

// Text reads one. It is zero if the node is nil.
func (s *Source) Text(n *plan.Node, what string) Text {
	origin := s.Origin(n, what)
	if origin.Text == "" {
		return Text{}
	}
	if !s.HasForeignValue(s.Place(n), origin.Text) {
		for _, name := range s.Placeholders(n) {
			s.CheckValue(s.Place(n), name)
		}
	}
	return Text{origin.Text, s.Place(n)}
}

// Fill returns the text for a run.
func (t Text) Fill(r *Run) string {
	filled, _ := plan.Fill(t.Written, r.Args())
	return filled
}

// Pattern is Fill for a glob, in which a value matches only itself.
func (t Text) Pattern(r *Run) string {
	_, pattern := plan.Fill(t.Written, r.Args())
	return pattern
}
