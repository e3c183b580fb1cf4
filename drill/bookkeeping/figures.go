package bookkeeping

import (
	"fmt"
	"io"
	"time"
)

// figures are what a trial counted.
type figures struct {
	kills                 map[kind]kills
	atRandom              int     // of those; the others were aimed at a commit
	scores                []score // by race
	weeks, rows, payments int
	took                  time.Duration
}

// kills are those that landed on a live process, by the side of its commit.
type kills struct{ before, after int }

func (k kills) total() int { return k.before + k.after }

// score counts the heats of a race in which the rivals overlapped, by which came first.
type score struct {
	firsts [2]int
	alike  bool // both orders end the same, so there is no telling
}

func (s score) heats() int { return s.firsts[0] + s.firsts[1] }

func (s score) String() string {
	if s.alike {
		return fmt.Sprint(s.heats())
	}
	return fmt.Sprintf("%d (%d + %d)", s.heats(), s.firsts[0], s.firsts[1])
}

func (k kills) String() string { return fmt.Sprintf("%d (%d + %d)", k.total(), k.before, k.after) }

func (f *figures) count(of kind, committed bool) {
	k := f.kills[of]
	if committed {
		k.after++
	} else {
		k.before++
	}
	f.kills[of] = k
}

func (f *figures) allKills() (all kills) {
	for _, k := range f.kills {
		all.before, all.after = all.before+k.before, all.after+k.after
	}
	return all
}

// report prints the figures of trials side by side.
func report(w io.Writer, trials []*trial) {
	line := func(label string, cell func(*trial) any) {
		fmt.Fprintf(w, "%-40s", label)
		for _, t := range trials {
			fmt.Fprintf(w, "%18v", cell(t))
		}
		fmt.Fprintln(w)
	}
	heading := func(label string) {
		fmt.Fprintln(w)
		line(label, func(t *trial) any { return t.database })
	}
	heading("Kills (before + after the commit)")
	for _, k := range kinds {
		line("  "+string(k), func(t *trial) any { return t.figures.kills[k] })
	}
	line("  all", func(t *trial) any { return t.figures.allKills() })
	line("  of those, at random moments", func(t *trial) any { return t.figures.atRandom })
	heading("Races (first ahead + second ahead)")
	for i, r := range trials[0].author.races() {
		line("  "+r.name, func(t *trial) any { return t.figures.scores[i] })
	}
	heading("Checked against the generator")
	line("  weeks under kills", func(t *trial) any { return t.figures.weeks })
	line("  rows in each", func(t *trial) any { return t.figures.rows })
	line("  payments in each", func(t *trial) any { return t.figures.payments })
	line("Time", func(t *trial) any { return t.figures.took.Round(time.Second) })
}
