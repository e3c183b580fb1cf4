package floweditor

import (
	"fmt"
	"strconv"
	"strings"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/server/console/ui"
)

// mostLines is how many of a comparison a page shows.
const mostLines = 5000

func comparison(v *ui.View, c *release.Comparison) g.Node {
	about := v.Say("From version %d to version %d.", c.Old, c.New)
	switch {
	case c.Old == 0:
		about = v.Say("Production has no version of this flow, so all of it is new.")
	case c.Old == c.New:
		about = v.Say("Production has this version.")
	case len(c.Files) == 0:
		about = v.Say("No difference from version %d.", c.Old)
	}
	changes := map[string]g.Node{"added": ui.Badge(ui.Good, v.T("Added")), "removed": ui.Badge(ui.Bad, v.T("Removed")), "changed": ui.Badge(ui.Info, v.T("Changed"))}
	room := mostLines
	return g.Group{P(Class("muted"), about), g.Map(c.Files, func(f release.FileChange) g.Node {
		rows, cut := diffRows(f.Diff, room)
		room -= len(rows)
		return Details(Class("diff"), g.Attr("open"), Summary(Code(g.Text(f.Name)), g.Text(" "), changes[f.Change]), Div(TabIndex("0"), Table(TBody(rows))),
			g.If(f.Unshown != "", ui.Notice(ui.Warn, v.Say("It is not shown, since %s.", f.Unshown))),
			g.If(cut, ui.Notice(ui.Warn, v.Say("The rest is too long to show. Download the file to see it all."))))
	})}
}

// diffRows reads the unified form.
func diffRows(unified string, most int) (rows g.Group, cut bool) {
	var numbers [2]int
	next := func(side int) g.Node {
		numbers[side]++
		return Td(g.Text(strconv.Itoa(numbers[side] - 1)))
	}
	begun := false
	for line := range strings.Lines(unified) {
		if len(rows) >= most {
			return rows, true
		}
		sign, text := line[0], Td(g.Text(visible(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))))
		switch {
		case sign == '@':
			for side, span := range strings.Fields(line)[1:3] {
				start, _, _ := strings.Cut(span[1:], ",")
				numbers[side], _ = strconv.Atoi(start) // the library wrote it
			}
			if begun {
				rows = append(rows, Tr(Class("gap"), Td(ColSpan("3"), g.Text("⋯"))))
			}
			begun = true
		case !begun || sign == '\\':
		case sign == '-':
			rows = append(rows, Tr(Class("bad"), next(0), Td(), text))
		case sign == '+':
			rows = append(rows, Tr(Class("good"), Td(), next(1), text))
		default:
			rows = append(rows, Tr(next(0), next(1), text))
		}
	}
	return rows, false
}

// visible spells out the characters by which a line could look to a reviewer like another.
func visible(line string) string {
	var b strings.Builder
	for _, r := range line {
		if r == '\t' || strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "⟨U+%04X⟩", r)
		}
	}
	return b.String()
}
