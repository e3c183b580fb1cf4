package ui

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// Graph is boxes and arrows, laid out from left to right.
type Graph struct {
	// ID is its element's. A graph that is fetched again under the same one keeps its zoom.
	ID     string  `json:"-"`
	Title  string  `json:"-"`
	Boxes  []Box   `json:"boxes"`
	Arrows []Arrow `json:"arrows"`
}

// Box is a task, a table or the like.
type Box struct {
	ID    string `json:"id"`
	Label string `json:"label"`
	// Note is a second line, such as a kind or a state. It says in words whatever Tone says in colour.
	Note string `json:"note,omitempty"`
	Tone Tone   `json:"tone,omitempty"`
	// To is where a click leads. Any click also fires tieout:box, with the ID.
	To string `json:"to,omitempty"`
	// Current marks the one that the page is about. Dashed is for one that belongs elsewhere.
	Current bool `json:"current,omitempty"`
	Dashed  bool `json:"dashed,omitempty"`
}

// Arrow joins two boxes by their IDs. It is left out if either is missing.
type Arrow struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Dashed bool   `json:"dashed,omitempty"`
}

// Graph draws one. Its boxes are also a list, for the keyboard and for those who cannot see it.
func (v *View) Graph(graph Graph) g.Node {
	labels, sources := map[string]string{}, map[string]g.Group{}
	for _, b := range graph.Boxes {
		labels[b.ID] = b.Label
	}
	for _, a := range graph.Arrows {
		sources[a.To] = append(sources[a.To], g.Text("; "), v.Say("follows %s", labels[a.From]))
	}
	zoom := func(icon, label, by string) g.Node {
		return IconButton(icon, label, h.Type("button"), h.Data("zoom", by))
	}
	return h.Div(h.Class("graph"), g.If(graph.ID != "", h.ID(graph.ID)), h.Role("group"), h.Aria("label", graph.Title), JSON("graph", graph),
		h.Div(h.Class("drawing"), h.Aria("hidden", "true")),
		h.Ul(h.Class("unseen"), g.Map(graph.Boxes, func(b Box) g.Node {
			name := g.Text(b.Label)
			if b.To != "" {
				name = h.A(h.Href(b.To), h.Data("box", b.ID), name)
			}
			return h.Li(name, g.Text(" "+b.Note), sources[b.ID])
		})),
		h.Div(h.Class("zoom"), zoom("plus", v.T("Zoom in"), "in"), zoom("minus", v.T("Zoom out"), "out"), zoom("maximize", v.T("Fit to the frame"), "fit")),
	)
}
