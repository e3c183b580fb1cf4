package proof

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/recon/engine"
)

var (
	seeds = flag.Uint64("seeds", 100, "how many random jobs to try")
	from  = flag.Uint64("from", 0, "the first seed")
	keep  = flag.String("keep", "", "a folder for the plan and files of a random job that fails")
)

func (d *dice) job() *job {
	j := &job{matched: d.chance(60), files: map[string]string{}}
	// The closest pairing is promised for sets of up to 200 rows, so a long side,
	// which fills several batches, is matched by id.
	long := pick(d, 0, 1)
	if !d.chance(4) || d.rich {
		long = -1
	}
	currencies := d.chance(35)
	var amounts [2]amount
	for _, i := range some(d, 2, 0, 1) {
		s := &side{name: []string{"shop", "bank"}[i], index: i, declared: d.fields()}
		s.fields = slices.Clone(s.declared)
		rows := pick(d, 0, 1, 4, 8, 8, 15, 15, 15, 15, 20, 20, 30, 30, 30, 45, 60)
		if i == long {
			rows = 2500
		} else if d.rich {
			rows = pick(d, rows/2, 8, 12, 20)
		}
		if d.sales != nil {
			rows /= pick(d, 1, 1, 2, 3)
		}
		if d.chance(25) {
			s.maxRejects = pick(d, 2, 10_000, 10_000, 10_000)
		}
		if currencies {
			s.currency = new(pick(d, s.own("c"), s.own("c"), coalesce(s.own("c"), quoted("usd")), quoted("eur")))
		}
		d.data(s, rows, j.files)
		rules := pick(d, 0, 2, 4, 8)
		if d.rich {
			d.sales, rules = cmp.Or(d.sales, s), pick(d, 0, 0, 0, 2, rules)
		}
		amounts[i] = d.cleaning(s, rules)
		j.sides[i] = s
	}
	d.passes(j, amounts, long >= 0)
	return j
}

func (d *dice) options() engine.Options {
	return engine.Options{Workers: 1 + d.IntN(4), Memory: pick(d, int64(roomy), 256<<20), Tuning: engine.Tuning{
		BlockSize: pick(d, 0, 64, 100, 1000), Portable: d.chance(50), PageSize: pick(d, 0, 64, 200, 512),
		StoreBytes: pick(d, int64(0), 1, 4000), SortBytes: pick(d, 0, 300, 2000), Partitions: pick(d, 0, 1, 2, 7, 32),
		Thrifty: d.chance(50), IndexBytes: pick(d, int64(0), 1, 500, 3000),
	}}
}

func TestRandomJobsMatchTheReference(t *testing.T) {
	t.Parallel()
	proveRandomJobs(t, newDice, plainEvents)
}

func TestRandomGroupsMatchTheReference(t *testing.T) {
	t.Parallel()
	proveRandomJobs(t, newRichDice, richEvents)
}

func proveRandomJobs(t *testing.T, newDice func(seed uint64) *dice, events func(*job, outcome) map[string]bool) {
	seen := sightings{counts: map[string]int{"a match": 0}}
	t.Cleanup(func() { seen.check(t) })
	for seed := *from; seed < *from+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			d := newDice(seed)
			j := d.job()
			defer func() {
				if !t.Failed() {
					return
				}
				t.Logf("repeat with -from %d -seeds 1 -keep DIR; the plan is\n%s", seed, j.yaml())
				if *keep != "" {
					j.files["plan.yaml"] = j.yaml()
					writeFiles(t, *keep, j.files)
				}
			}()
			var happened map[string]bool
			if o := j.prove(t, cramped, plain, d.options()); o.err == nil {
				happened = events(j, o)
			}
			seen.note(happened)
		})
	}
}

// prove requires the reference's result under every setting.
func (j *job) prove(t *testing.T, settings ...engine.Options) outcome {
	t.Helper()
	for i := range settings {
		settings[i].Matched = j.matched
	}
	o := runAlike(t, load(t, j.yaml(), j.files), settings...)
	o.check(t, reconcile(j))
	return o
}

// sightings counts the jobs in which something happened, so that a generator
// gone tame fails instead of passing everything.
type sightings struct {
	sync.Mutex
	jobs   int
	counts map[string]int
}

func plainEvents(_ *job, o outcome) map[string]bool {
	f := figuresOf(o.summary)
	some := func(name ...string) bool { return f.get(name...).Sign() > 0 }
	return map[string]bool{
		"a spill":                 o.summary.Run.SpilledBytes > 0,
		"a match":                 some("p1", "matches"),
		"a match in a later pass": some("p2", "matches"),
		"a disagreeing pair":      some("p1", "disagreeing"),
		"a pair of currencies":    some("p1", "pairs two currencies"),
		"a reject":                some("shop", "rejected"),
		"a drop":                  some("shop", "dropped"),
		"a sum":                   o.summary.Sides["shop"].Unmatched > o.summary.Sides["shop"].Breaks,
		"ambiguous":               some("shop", "ambiguous"),
		"counterpart_taken":       some("shop", "counterpart_taken"),
		"differs":                 some("shop", "differs"),
		"no_counterpart":          some("shop", "no_counterpart"),
	}
}

func (s *sightings) note(events map[string]bool) {
	s.Lock()
	defer s.Unlock()
	s.jobs++
	for what, happened := range events {
		n := s.counts[what]
		if happened {
			n++
		}
		s.counts[what] = n
	}
}

func (s *sightings) check(t *testing.T) {
	t.Logf("of %d jobs: %v", s.jobs, s.counts)
	if s.jobs < 100 {
		return
	}
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		if s.counts[what]*50 < s.jobs {
			t.Errorf("only %d jobs of %d had %s", s.counts[what], s.jobs, what)
		}
	}
}
