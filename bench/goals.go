//go:build unix

package main

import (
	"fmt"
	"os"
	"text/tabwriter"
)

// goals are printed last, each beside its measure.
type goals []string

func (g *goals) add(what, goal, measured string, met bool) {
	verdict := "MISSED"
	if met {
		verdict = "met"
	}
	*g = append(*g, what+"\t"+goal+"\t"+measured+"\t"+verdict)
}

func (g *goals) atLeast(what string, goal, ratio float64, from string) {
	g.add(what, fmt.Sprintf("at least %gx", goal), fmt.Sprintf("%.2fx (%s)", ratio, from), ratio >= goal)
}

func (g *goals) atMost(what string, goal, ratio float64, from string) {
	g.add(what, fmt.Sprintf("at most %gx", goal), fmt.Sprintf("%.2fx (%s)", ratio, from), ratio <= goal)
}

func (g *goals) peakWithin(name string, budget int64, m measure) {
	g.atMost(name+": peak memory against "+mebibytes(budget), 1.25, float64(m.peak)/float64(budget), fmt.Sprintf("%s, in %.2f s", mebibytes(m.peak), m.seconds))
}

func (g *goals) print() error { return printTable("\tgoal\tmeasured\t", *g) }

func printTable(heading string, rows []string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "\n"+heading)
	for _, row := range rows {
		fmt.Fprintln(w, row)
	}
	return w.Flush()
}

func against(a, b measure) string { return fmt.Sprintf("%.2f s against %.2f s", a.seconds, b.seconds) }
