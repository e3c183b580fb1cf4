package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// candidate is a flow that is proposed for production.
type candidate struct {
	flow    string
	outline version.Outline
	// principal is whose grants its runs would have.
	principal string

	// What survey found: the tables that exist though no flow produces them, those that could not be looked for, and the missing grants.
	existing  map[task.Table]bool
	unreached map[task.Table]error
	ungranted fault.List
	// The graph of production as it is and as it would be, when they were last read.
	before, after *lineage.Graph
	revision      int64
	// produced are the names of tables, for suggestions.
	produced []string
}

// readGraphs keeps them if production has not changed, since a writer holds up the scheduler.
func (c *candidate) readGraphs(tx *books.Tx) error {
	revision, err := version.Revision(tx, task.Production)
	if err != nil || c.after != nil && revision == c.revision {
		return err
	}
	c.revision, c.produced = revision, nil
	if c.before, err = lineage.Load(tx, task.Production); err == nil {
		c.after = c.before.With(map[string]version.Outline{c.flow: c.outline})
	}
	return err
}

// survey asks the guard and the databases, which must not be done while others wait for the books.
func (c *candidate) survey(ctx context.Context, s books.Session) error {
	if err := s.Read(ctx, "flow.check", c.readGraphs); err != nil {
		return err
	}
	site, err := workspace.Site(ctx, s, task.Production, c.principal)
	if err != nil {
		return err
	}
	var unproduced []task.Table
	for _, t := range c.after.Tasks(c.flow) {
		if err := site.Guard.Check(ctx, t.Footprint); err != nil {
			if fault.In(err) == nil {
				return err
			}
			for _, e := range fault.In(err) {
				c.ungranted = append(c.ungranted, &fault.Error{Place: cmp.Or(e.Place, t.At), Problem: e.Problem, Mend: e.Mend})
			}
			continue // whoever may not read a table is not told whether it exists
		}
		for _, read := range t.Footprint.Reads {
			if read.Table.Name != "" && c.after.Writers(read.Thing) == nil && !slices.Contains(unproduced, read.Table) {
				unproduced = append(unproduced, read.Table)
			}
		}
	}
	return c.lookFor(ctx, s, site, unproduced)
}

// refusals returns all that keeps it out of production, by the graphs as last read.
func (c *candidate) refusals() fault.List {
	all := slices.Clone(c.ungranted)
	for _, t := range c.after.Tasks(c.flow) {
		all = slices.Concat(all, c.unknownTables(t), c.unknownAfters(t), c.secondProducers(t))
	}
	all = slices.Concat(all, c.circle(), c.orphans())
	slices.SortStableFunc(all, func(a, b *fault.Error) int { return comparePlaces(a.Place, b.Place) })
	return all
}

func comparePlaces(a, b fault.Place) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

func (c *candidate) unknownTables(t *lineage.Task) (faults fault.List) {
	for _, read := range t.Footprint.Reads {
		exists, sought := c.existing[read.Table]
		if read.Table.Name == "" || exists || c.after.Writers(read.Thing) != nil || !sought && c.ungranted != nil {
			continue
		}
		e := &fault.Error{Place: cmp.Or(read.At, t.At), Problem: fmt.Sprintf("unknown %s: no flow in production writes it, ", read.Thing)}
		switch err := c.unreached[read.Table]; {
		case err != nil:
			e.Problem, e.Mend = e.Problem+"and it was not found: "+err.Error(), ""
		case !sought:
			e.Problem, e.Mend = e.Problem+"though one did a moment ago", "try again"
		default:
			e.Problem += "and neither the catalogue nor the database has it"
			e.Mend = cmp.Or(fault.DidYouMean(read.Table.String(), c.producedTables()), "check its name, or release the flow that writes it first")
		}
		faults = append(faults, e)
	}
	return faults
}

func (c *candidate) producedTables() []string {
	if c.produced == nil {
		c.produced = []string{}
		for _, t := range c.after.Things() {
			if t.Table.Name != "" && c.after.Writers(t) != nil {
				c.produced = append(c.produced, t.Table.String())
			}
		}
	}
	return c.produced
}

func (c *candidate) unknownAfters(t *lineage.Task) (faults fault.List) {
	for _, a := range t.After {
		switch tasks := c.after.Tasks(a.Flow); {
		case tasks == nil:
			faults = append(faults, &fault.Error{
				Place: a.At, Problem: "production has no flow " + fault.Quote(a.Flow),
				Mend: cmp.Or(fault.DidYouMean(a.Flow, c.before.Flows()), "check its name, or release that flow first"),
			})
		case c.after.Task(a.Flow, a.Task) == nil:
			var names []string
			for _, other := range tasks {
				names = append(names, other.Name)
			}
			faults = append(faults, &fault.Error{
				Place: a.At, Problem: fmt.Sprintf("the flow %s has no task %s in production", a.Flow, fault.Quote(a.Task)),
				Mend: cmp.Or(fault.DidYouMean(a.Task, names), "name one of its tasks, or the flow alone"),
			})
		}
	}
	return faults
}

func (c *candidate) secondProducers(t *lineage.Task) (faults fault.List) {
	for _, written := range t.Footprint.Writes {
		for _, other := range c.after.Writers(written.Thing) {
			if written.Files == "" && other.Flow != c.flow {
				faults = append(faults, &fault.Error{
					Place: cmp.Or(written.At, t.At), Problem: fmt.Sprintf("%s has a producer already, the task %s of the flow %s", written.Thing, other.Name, other.Flow),
					Mend: "write another, or first release that flow without it",
				})
			}
		}
	}
	return faults
}

func (c *candidate) circle() fault.List {
	circle := c.after.Circle(c.flow)
	if circle == nil {
		return nil
	}
	var steps []string
	mend := "take one of those needs away"
	for _, w := range circle {
		if w.By.Flow == w.On.Flow && slices.ContainsFunc(w.By.Footprint.Reads, func(u task.Use) bool { return slices.Contains(w.On.Footprint.Gates, u.Thing) }) {
			mend = fmt.Sprintf("if the check %s is to come later, list %s under its needs:", w.On, w.By.Name)
		}
		switch {
		case w.For != task.Thing{}:
			steps = append(steps, fmt.Sprintf("%s reads %s of %s", w.By, w.For, w.On))
		case w.By.Name == "":
			steps = append(steps, fmt.Sprintf("%s includes %s", w.By, w.On))
		default:
			steps = append(steps, fmt.Sprintf("%s follows %s", w.By, w.On))
		}
	}
	return fault.List{{Place: circle[0].At, Problem: "the flows wait for each other in a circle: " + fault.Shorten(strings.Join(steps, ", "), 2000), Mend: mend}}
}

// orphans are other flows' tasks that would wait for ever, since what they name under after: has gone.
func (c *candidate) orphans() (faults fault.List) {
	for _, flow := range c.after.Flows() {
		for _, t := range c.after.Tasks(flow) {
			for _, a := range t.After {
				if gone := c.before.Task(a.Flow, a.Task); a.Flow == c.flow && gone != nil && c.after.Task(a.Flow, a.Task) == nil {
					e := &fault.Error{Problem: fmt.Sprintf("%s comes after %s, which would be gone from production", t, gone), Mend: "first release " + flow + " without that after:"}
					if rest := c.after.Tasks(c.flow); rest != nil {
						e.File = rest[0].At.File
					}
					faults = append(faults, e)
				}
			}
		}
	}
	return faults
}
