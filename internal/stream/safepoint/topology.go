package safepoint

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// topology is the sources that some tables share.
type topology struct {
	tables []string
	// sources say in their checkpoints that they feed the tables, whether or not the file does.
	sources []string
	// absent is one that only the file names.
	absent string
	// orphans are those that only their checkpoints name.
	orphans map[string]bool
}

// least returns how far all the sources have got.
func (t *topology) least(sources map[string]*state.Checkpoint) state.Point {
	switch {
	case t.absent != "":
		return state.Point{HeldBy: t.absent, Why: why(sources[t.absent], "it has not started")}
	case len(t.sources) == 0:
		return state.Point{Why: "all its sources are retired"}
	}
	p := state.Point{Safe: math.MaxInt64}
	for _, name := range t.sources {
		if safe := sources[name].Safe; safe < p.Safe {
			p.Safe, p.HeldBy = safe, name
		}
	}
	if p.Why = why(sources[p.HeldBy], ""); t.orphans[p.HeldBy] {
		p.Why = "it is not in the file, and has not been retired; run: tieout capture retire FILE " + p.HeldBy + " --force"
	}
	return p
}

func why(s *state.Checkpoint, otherwise string) string {
	if s == nil {
		return otherwise
	}
	return cmp.Or(s.Problem, s.Waiting, otherwise)
}

// layout groups tables by topology. It is worked out again only when a source joins or leaves a table.
type layout struct {
	topologies []*topology
	feeds      map[string][]string // by source
}

func feeds(s *state.Checkpoint) []string {
	if s.Retired {
		return nil
	}
	return s.Tables
}

func (l *layout) update(c *spec.Capture, sources map[string]*state.Checkpoint) {
	same := func(tables []string, s *state.Checkpoint) bool { return slices.Equal(tables, feeds(s)) }
	if l.feeds != nil && maps.EqualFunc(l.feeds, sources, same) {
		return
	}
	l.feeds, l.topologies = make(map[string][]string, len(sources)), nil
	feeders := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		l.feeds[name] = feeds(sources[name])
		for _, table := range l.feeds[name] {
			feeders[table] = append(feeders[table], name)
		}
	}
	shared := map[string]*topology{}
	for _, table := range c.Tables {
		t := &topology{sources: feeders[table.Name], orphans: map[string]bool{}}
		for _, name := range table.Sources {
			if _, fed := slices.BinarySearch(t.sources, name); !fed && (sources[name] == nil || !sources[name].Retired) {
				t.absent = name
				break
			}
		}
		key := t.absent + " " + strings.Join(t.sources, " ")
		if shared[key] == nil {
			for _, name := range t.sources {
				if c.Source(name) == nil {
					t.orphans[name] = true
				}
			}
			shared[key], l.topologies = t, append(l.topologies, t)
		}
		shared[key].tables = append(shared[key].tables, table.Name)
	}
}
