package preflight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

// mostUnfit is how many of a table's unfit shards are named. The rest are counted.
const mostUnfit = 20

// census gathers what the sources hold of each logical table. It keeps each shape once, however many shards have it.
type census struct {
	mu     sync.Mutex
	tables []*spec.Table
	of     map[*spec.Table]*holding
}

type holding struct {
	shards  int
	partial bool            // some source's tables are not known
	matched map[string]bool // patterns
	shapes  map[change.SchemaID]*shape
	unfit   []string          // what is wrong with each such shard
	keys    map[string]string // the origin of each sampled identity
	clash   string            // the first that two shards share
}

type shape struct {
	schema *change.Schema
	first  string // of its shards' origins, in order of name
	shards int
}

func newCensus(c *spec.Capture) *census {
	of := map[*spec.Table]*holding{}
	for _, t := range c.Tables {
		of[t] = &holding{keys: map[string]string{}, matched: map[string]bool{}, shapes: map[change.SchemaID]*shape{}}
	}
	return &census{tables: c.Tables, of: of}
}

func (c *census) unseen(tables []*spec.Table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range tables {
		c.of[t].partial = true
	}
}

func (c *census) add(from string, tables []*spec.Table, physical []*source.Table) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range tables {
		for _, p := range physical {
			if t.Matches(from, p.Space, p.Table) {
				c.of[t].add(t, from, p)
			}
		}
	}
}

func (h *holding) add(t *spec.Table, from string, p *source.Table) {
	h.shards++
	alone := *t
	for _, pattern := range t.From {
		alone.From = []string{pattern}
		h.matched[pattern] = h.matched[pattern] || alone.Matches(from, p.Space, p.Table)
	}
	origin := from + "/" + p.String()
	found, err := shard.ShapeOf(t, origin, p, p.Key)
	if err == nil {
		_, err = shard.Places(found.Schema.Columns, t.PartitionBy, origin, "partition_by", t.Name)
	}
	if err != nil {
		h.unfit = append(h.unfit, err.Error())
		return
	}
	s := cmp.Or(h.shapes[found.Schema.ID()], &shape{schema: found.Schema, first: origin})
	s.first, s.shards, h.shapes[s.schema.ID()] = min(s.first, origin), s.shards+1, s
}

func (c *census) parts() (parts []*Part) {
	for _, t := range c.tables {
		p := &Part{Kind: "table", Name: t.Name, Shards: c.of[t].shards}
		c.of[t].judge(t, p)
		parts = append(parts, p)
	}
	return parts
}

func (h *holding) judge(t *spec.Table, p *Part) {
	for _, pattern := range t.From {
		problem := fault.Quote(pattern) + " matches no table; check the pattern, and that the sources' users may see the tables"
		switch {
		case h.matched[pattern]:
			p.pass("pattern " + pattern)
		case h.partial:
		case h.shards == 0:
			p.fail("pattern", problem)
		default:
			p.warn("pattern", problem)
		}
	}
	if h.clash != "" {
		p.warn("keys", h.clash)
	}
	slices.Sort(h.unfit)
	for _, problem := range h.unfit[:min(len(h.unfit), mostUnfit)] {
		p.fail("shard", problem)
	}
	if more := len(h.unfit) - mostUnfit; more > 0 {
		p.fail("shard", fmt.Sprintf("%d more shards lack a key, or a column that the file names", more))
	}
	// The shape that most shards have is taken for the right one.
	shapes := slices.SortedFunc(maps.Values(h.shapes), func(a, b *shape) int { return cmp.Or(b.shards-a.shards, cmp.Compare(a.first, b.first)) })
	for _, s := range shapes {
		if problem := shard.Differs(s.schema, shapes[0].schema); problem != "" {
			p.fail("columns", fmt.Sprintf("%v disagrees with %v: %s; make them the same, or leave the column out with omit:, or the shard with except:", s, shapes[0], problem))
		}
	}
}

func (s *shape) String() string {
	if s.shards == 1 {
		return s.first
	}
	return fmt.Sprintf("%s (and %d more like it)", s.first, s.shards-1)
}
