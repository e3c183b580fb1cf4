package floweditor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/server/console/ui"
)

func few(names []string) string {
	const most = 12
	if len(names) > most {
		names = append(names[:most:most], "…")
	}
	return strings.Join(names, ", ")
}

func tasksCard(v *ui.View, of *version.Version) g.Node {
	steps, names := of.Outline.Steps, kindNames(v)
	graph, made := ui.Graph{ID: "tasks", Title: v.T("Tasks")}, map[string][]task.Thing{}
	for _, s := range steps { // each comes after those that it needs
		note := names[s.Kind]
		if s.Each {
			note = fmt.Sprintf("%s ×%d", note, len(of.Outline.Partitions))
		}
		graph.Boxes, made[s.Name] = append(graph.Boxes, ui.Box{ID: s.Name, Label: s.Name, Note: note}), slices.Clone(s.Footprint.Gates)
		for _, w := range s.Footprint.Writes {
			made[s.Name] = append(made[s.Name], w.Thing)
		}
		for _, need := range s.Needs {
			byData := slices.ContainsFunc(s.Footprint.Reads, func(u task.Use) bool { return u.Files == "" && slices.Contains(made[need], u.Thing) })
			graph.Arrows = append(graph.Arrows, ui.Arrow{From: need, To: s.Name, Dashed: byData})
		}
		for _, a := range s.After {
			other := strings.TrimSuffix(a.Flow+"."+a.Task, ".")
			if !slices.ContainsFunc(graph.Boxes, func(b ui.Box) bool { return b.ID == "/"+other }) {
				graph.Boxes = append(graph.Boxes, ui.Box{ID: "/" + other, Label: other, Note: v.T("Another flow"), Dashed: true, To: flowLink(v, a.Flow)})
			}
			graph.Arrows = append(graph.Arrows, ui.Arrow{From: "/" + other, To: s.Name})
		}
	}
	return ui.CardWith(v.T("Tasks of version %d", of.Number), Small(Class("muted"), v.Say("A dashed arrow is automatic: the task reads what the other writes.")), v.Graph(graph),
		Details(Summary(v.Say("What each task reads and writes")), ui.Table([]string{v.T("Task"), v.T("Kind"), v.T("Follows"), v.T("Reads"), v.T("Writes")},
			g.Map(steps, func(s version.Step) g.Node {
				return Tr(ui.Cell(s.Name), ui.Cell(names[s.Kind]), ui.Cell(few(s.Needs)), Td(uses(v, s.Footprint.Reads)), Td(uses(v, s.Footprint.Writes)))
			}))))
}

func uses(v *ui.View, all []task.Use) g.Node {
	return g.Map(all, func(u task.Use) g.Node { return Div(thing(v, u.Thing)) })
}

func thing(v *ui.View, t task.Thing) g.Node {
	switch {
	case t.Files != "":
		return g.Group{ui.Icon("file"), g.Text(" " + t.Files)}
	case t.Plan != "":
		return A(Href(v.Link("/breaks", "plan", t.Plan)), ui.Icon("arrow-left-right"), g.Text(" "+t.Plan))
	case t.Table.Name != "":
		return A(Href(v.Link("/tables/lineage", "name", t.Table.String())), ui.Icon("table"), g.Text(" "+t.Table.String()))
	}
	return nil
}

// runFields ask for a run's date and parameters. One that is left empty has its default.
func runFields(v *ui.View, params map[string]string, required []string) g.Node {
	return g.Group{
		ui.Field(v.T("Business date"), v.T("If it is empty, the one that the schedule would give now."), Input(Type("date"), Name("date"))),
		g.Map(slices.Sorted(maps.Keys(params)), func(name string) g.Node {
			return ui.Field(name, "", Input(Name("params."+name), Placeholder(params[name]), g.If(slices.Contains(required, name), Required())))
		}),
	}
}
