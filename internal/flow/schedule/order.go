package schedule

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// needsOrder says why the order of a flow's dates may change a result, or returns "" if it cannot.
// Finished tasks count too: a run that overtakes does them again, and other flows may have yet to read what they wrote.
func (g *graph) needsOrder(tx *books.Tx, known *graphs, e task.Environment) (string, error) {
	for _, n := range g.nodes {
		if !n.Footprint.Contained {
			return n.Name + " may depend on the runs before it", nil
		}
		for _, w := range n.Footprint.Writes {
			if len(w.Dated) == 0 && !wholeDate.MatchString(w.Files) {
				return fmt.Sprintf("%s does not write %v by date", n.Name, w.Thing), nil
			}
		}
		for _, read := range n.Footprint.Reads {
			if own, err := g.readsOwnDate(tx, known, e, read); !own || err != nil {
				return fmt.Sprintf("%s may read other dates of %v", n.Name, read.Thing), err
			}
		}
	}
	return "", nil
}

// readsOwnDate reports whether a read sees nothing that any flow writes for another date.
func (g *graph) readsOwnDate(tx *books.Tx, known *graphs, e task.Environment, read task.Use) (bool, error) {
	if read.Files != "" {
		return wholeDate.MatchString(read.Files), nil
	}
	writers, err := version.Users(tx, e, read.Thing, true)
	if err != nil {
		return false, err
	}
	for _, writer := range writers {
		other, err := graphInEffect(tx, known, flowKey{e, writer.Flow})
		if other == nil || !other.keepsApart(read) {
			return false, err
		}
	}
	return g.keepsApart(read), nil
}

// keepsApart reports whether every write of a thing has its date in a column that a read holds to its own.
func (g *graph) keepsApart(read task.Use) bool {
	isHeld := func(column string) bool { return slices.Contains(read.Dated, column) }
	return !slices.ContainsFunc(g.nodes, func(n *node) bool {
		return slices.ContainsFunc(n.Footprint.Writes, func(w task.Use) bool { return w.Thing == read.Thing && !slices.ContainsFunc(w.Dated, isHeld) })
	})
}

// wholeDate is a placeholder that tells all dates apart, as {date:%Y%m} does not.
var wholeDate = regexp.MustCompile(`\{date(:[^}]*(%Y[^}]*%m[^}]*%d|%d[^}]*%m[^}]*%Y|%m[^}]*%d[^}]*%Y)[^}]*)?\}`)

// graphInEffect returns nil for a flow that has none.
func graphInEffect(tx *books.Tx, known *graphs, f flowKey) (*graph, error) {
	head, err := version.HeadOf(tx, f.environment, f.flow)
	if head == nil || head.Version == 0 || err != nil {
		return nil, err
	}
	return known.get(tx, f.flow, head.Version)
}

// heedOrder counts runs that have stepped aside as ahead of all queued ones, if a release since has made the order matter.
func (all turns) heedOrder(tx *books.Tx, known *graphs, f flowKey) error {
	if len(all.atWork()) == len(all) {
		return nil
	}
	g, err := graphInEffect(tx, known, f)
	if g == nil {
		return err
	}
	why, err := g.needsOrder(tx, known, f.environment)
	for i := range all {
		all[i].aside = all[i].aside && why == ""
	}
	return err
}
