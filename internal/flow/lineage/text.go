package lineage

import (
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
)

// deepest is the last level that is indented. Those below it are numbered, or a long chain would print its square.
const deepest = 30

// WriteText draws a tree for each direction. A node that is reached in several ways has its own links under the shortest.
func (t *Trace) WriteText(w io.Writer) error {
	var b strings.Builder
	b.WriteString(report.Printable(t.Of.String()) + "\n")
	drawTree(&b, t.Of, Upstream, t.Upstream)
	drawTree(&b, t.Of, Downstream, t.Downstream)
	_, err := io.WriteString(w, b.String())
	return err
}

func drawTree(b *strings.Builder, start Node, d Direction, links []Link) {
	if links == nil {
		return
	}
	b.WriteString(map[Direction]string{Upstream: "\nUpstream\n", Downstream: "\nDownstream\n"}[d])
	if len(links) == 0 {
		b.WriteString(map[Direction]string{Upstream: "  No flow writes it.\n", Downstream: "  No flow reads it.\n"}[d])
	}
	below, shortest := map[Node][]int{}, map[Node]int{start: -1}
	for i, l := range links {
		near, far := l.ends(d)
		below[near] = append(below[near], i)
		if _, reached := shortest[far]; !reached {
			shortest[far] = i
		}
	}
	var draw func(n Node, indent string)
	draw = func(n Node, indent string) {
		for place, i := range below[n] {
			l, branch, stem := links[i], "├─ ", "│  "
			if place == len(below[n])-1 {
				branch, stem = "└─ ", "   "
			}
			if l.Depth >= deepest {
				branch, stem = fmt.Sprintf("%s[%d] ", branch, l.Depth), ""
			}
			_, far := l.ends(d)
			by := fmt.Sprintf("%s.%s (%s)", l.Flow, l.Task, l.Kind)
			text := far.String() + "  by " + by
			switch {
			case far == Node{} && d == Upstream:
				text = "made by " + by
			case far == Node{}:
				text = "read by " + by
			case l.More:
				text += "  …"
			case shortest[far] != i && len(below[far]) > 0:
				text += "  (shown elsewhere)"
			}
			if b.WriteString(indent + branch + report.Printable(text) + "\n"); shortest[far] == i {
				draw(far, indent+stem)
			}
		}
	}
	draw(start, "")
}

// WriteText lists the things, one to a line.
func (x *Index) WriteText(w io.Writer) error {
	var b strings.Builder
	if len(x.Things) == 0 {
		b.WriteString("No flow reads or writes anything here. Add --flow FILE for one that is not released.\n")
	}
	for _, e := range x.Things {
		b.WriteString(report.Printable(e.String()) + "\n")
		for i, tasks := range [][]string{e.Writers, e.Readers} {
			if len(tasks) > 0 {
				fmt.Fprintf(&b, "  %s by %s\n", []string{"written", "read"}[i], report.Printable(fault.Shorten(strings.Join(tasks, ", "), 300)))
			}
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
