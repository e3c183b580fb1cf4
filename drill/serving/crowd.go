//go:build integration

package serving

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"text/tabwriter"
	"time"
)

const (
	users = 50
	// The first few users are operators, and every other request of theirs is a write.
	writingUsers = 10
	writeKind    = "writes"
)

// desks pass breaks to each other. No question names them, so the truth stands while people write.
var desks = [2]string{"user-00", "user-01"}

func user(i int) string { return fmt.Sprintf("user-%02d", i) }

// crowd is the users, with what they ask for and the breaks on which they write.
type crowd struct {
	*office
	kinds   [][]question
	targets []item
	seed    uint64
}

// way is a kind of question, through the API or as a page.
type way struct {
	kind string
	page bool
}

// timing is what one phase measured.
type timing struct {
	name   string
	kinds  []string
	took   map[way][]time.Duration
	lasted time.Duration
}

// work has every user pick a kind, and a question of it, until the phase is over. Their pauses are random, with the given mean.
func (c *crowd) work(name string, pause time.Duration, large bool, phase func() error) (*timing, error) {
	var (
		t     = &timing{name: name, took: map[way][]time.Duration{}}
		mu    sync.Mutex
		all   sync.WaitGroup
		wrong []error
	)
	for _, kind := range c.kinds {
		t.kinds = append(t.kinds, kind[0].kind)
	}
	t.kinds = append(t.kinds, writeKind)
	over, began := make(chan struct{}), time.Now()
	c.seed++
	for i := range users {
		random := rand.New(rand.NewPCG(c.seed, uint64(i)))
		all.Go(func() {
			for turn := 0; ; turn++ {
				select {
				case <-over:
					return
				case <-time.After(time.Duration(2 * random.Float64() * float64(pause))):
				}
				w, a, err := c.act(i, turn, random, large)
				mu.Lock()
				if t.took[w] = append(t.took[w], a.took); err != nil && len(wrong) < 5 {
					wrong = append(wrong, err)
				}
				mu.Unlock()
			}
		})
	}
	err := phase()
	close(over)
	all.Wait()
	t.lasted = time.Since(began)
	return t, errors.Join(append(wrong, err)...)
}

func (c *crowd) act(i, turn int, random *rand.Rand, large bool) (way, *answer, error) {
	if i >= writingUsers || turn%2 == 0 {
		kind := c.kinds[random.IntN(len(c.kinds))]
		q := kind[random.IntN(len(kind))]
		a, err := c.ask(user(i), q, large)
		return way{q.kind, q.isPage()}, a, err
	}
	line, body := "POST /breaks/comment", object{"ids": []string{c.targets[random.IntN(len(c.targets))].ID}, "note": "asked the bank"}
	if random.IntN(2) == 0 {
		line, body["to"] = "POST /breaks/assign", desks[random.IntN(2)]
	}
	a := c.send(user(i), line, body)
	return way{kind: writeKind}, a, a.ok()
}

// percentile is by nearest rank.
func percentile(took []time.Duration, p int) time.Duration {
	if len(took) == 0 {
		return 0
	}
	slices.Sort(took)
	return took[(len(took)*p+99)/100-1].Round(time.Millisecond)
}

func (t *timing) reads() (all []time.Duration) {
	for w, took := range t.took {
		if w.kind != writeKind {
			all = append(all, took...)
		}
	}
	return all
}

func (t *timing) String() string {
	reads := t.reads()
	return fmt.Sprintf("%d reads and %d writes in %v; %.0f reads a second, median %v, p95 %v, slowest %v", len(reads), len(t.took[way{kind: writeKind}]),
		t.lasted.Round(time.Second), float64(len(reads))/t.lasted.Seconds(), percentile(reads, 50), percentile(reads, 95), percentile(reads, 100))
}

// slow names the kinds of list whose p95 is over the goal.
func (t *timing) slow() (kinds []string) {
	for _, kind := range t.kinds {
		if kind != writeKind && max(percentile(t.took[way{kind, false}], 95), percentile(t.took[way{kind, true}], 95)) > quick {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func writeTimings(out io.Writer, timings []*timing) error {
	if len(timings) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\np95 in ms (requests)")
	for _, t := range timings {
		fmt.Fprintf(table, "\t%s: API\tpage", t.name)
	}
	for _, kind := range timings[0].kinds {
		fmt.Fprint(table, "\n", kind)
		for _, t := range timings {
			for _, page := range []bool{false, true} {
				if took := t.took[way{kind, page}]; len(took) > 0 {
					fmt.Fprintf(table, "\t%d (%d)", percentile(took, 95).Milliseconds(), len(took))
				} else {
					fmt.Fprint(table, "\t-")
				}
			}
		}
	}
	fmt.Fprint(table, "\n\n")
	return table.Flush()
}
