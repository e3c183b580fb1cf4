package ui

import (
	"encoding/json"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// Chart is lines, or bars, over some labels.
type Chart struct {
	Title   string   `json:"-"`
	Bars    bool     `json:"bars"`
	Stacked bool     `json:"stacked"`
	Unit    string   `json:"unit"`
	Labels  []string `json:"labels"`
	Series  []Series `json:"series"`
}

// Series has an exact figure for each label, or "" for none.
type Series struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
	Tone   Tone     `json:"tone,omitempty"`
}

// Node draws it, with its figures as a table for those who cannot see it.
func (c Chart) Node() g.Node {
	headings, rows := []string{c.Title}, g.Group{}
	for _, s := range c.Series {
		headings = append(headings, s.Name)
	}
	for i, label := range c.Labels {
		rows = append(rows, h.Tr(Cell(label), g.Map(c.Series, func(s Series) g.Node { return Cell(s.Values[i]) })))
	}
	return h.Div(h.Class("chart"), JSON("chart", c), h.Canvas(h.Aria("label", c.Title), h.Table(
		h.THead(h.Tr(g.Map(headings, func(text string) g.Node { return h.Th(g.Text(text)) }))), h.TBody(rows))))
}

// JSON hands a value to a script, as a data- attribute.
func JSON(name string, value any) g.Node {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only a channel or the like has no JSON
	}
	return h.Data(name, string(text))
}
