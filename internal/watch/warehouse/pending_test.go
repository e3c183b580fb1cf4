package warehouse

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

func apply(rows map[[2]string]string, c *change.Change) {
	if c.Op == change.Truncate {
		maps.DeleteFunc(rows, func(key [2]string, _ string) bool { return key[0] == c.Schema.Table })
	} else {
		rows[[2]string{c.Schema.Table, string(c.Key)}] = string(c.After)
	}
}

// Streams overtake each other, as in Kafka, and the loader restarts from what it stored.
func TestALoadHasExactlyTheChangesUpToItsPoint(t *testing.T) {
	tables := []*change.Schema{jobtest.Table("a", "id integer key", "v integer"), jobtest.Table("b", "id integer key", "v integer")}
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 3))
		var deliveries []feed.Batch
		var all []change.Change
		clocks := []int64{1, 1}
		for n := range 80 {
			at := random.IntN(2)
			s, batch := tables[at], feed.Batch{Position: bus.Position(strconv.Itoa(n + 1))}
			for range random.IntN(5) {
				c := jobtest.Change(s, clocks[at], 0, nil, jobtest.Row(strconv.Itoa(random.IntN(6)), strconv.Itoa(random.Int())))
				if random.IntN(15) == 0 {
					c = change.Change{Op: change.Truncate, Schema: s, Time: clocks[at]}
				}
				batch.Changes, clocks[at] = append(batch.Changes, c), clocks[at]+random.Int64N(2)
			}
			batch.Safe = map[string]int64{s.Table: clocks[at] - 1}
			deliveries, all = append(deliveries, batch), append(all, batch.Changes...)
		}

		rows, position, done, loads := map[[2]string]string{}, bus.Position("0"), int64(0), 0
		for next := 0; next < len(deliveries); {
			p := &pending{folder: t.TempDir(), limit: 2000, position: position, done: map[string]int64{"a": done, "b": done}, schemas: map[change.SchemaID]*change.Schema{}}
			safe := map[string]int64{}
			for next, _ = strconv.Atoi(string(position)); next < len(deliveries) && random.IntN(40) > 0; next++ {
				p.add(&deliveries[next])
				maps.Copy(safe, deliveries[next].Safe)
				if point := min(safe["a"], safe["b"]); point > done && random.IntN(4) == 0 {
					load := p.through(point)
					for table, part := range load.Parts {
						if part.Anew {
							apply(rows, &change.Change{Op: change.Truncate, Schema: &change.Schema{Table: table}})
						}
					}
					for changes, err := range load.Lots {
						if err != nil {
							t.Fatal(err)
						}
						for i := range changes {
							apply(rows, &changes[i])
						}
					}
					p.committed(load)
					position, done, loads = load.Position, point, loads+1
					want := map[[2]string]string{}
					for i := range all {
						if all[i].Time <= point {
							apply(want, &all[i])
						}
					}
					if !maps.Equal(rows, want) {
						t.Fatalf("seed %d, through %d: %q, and not %q", seed, point, rows, want)
					}
				}
				if p.full() {
					if err := p.spill(); err != nil || p.held != 0 || slices.ContainsFunc(p.lots, func(l *lot) bool { return l.changes != nil }) {
						t.Fatalf("seed %d: %d bytes are still held: %v", seed, p.held, err)
					}
				}
			}
			p.discardFile()
		}
		if loads == 0 || position == "0" {
			t.Errorf("seed %d: %d loads reached %s", seed, loads, position)
		}
	}
}
