package ui

import (
	"strconv"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

// DateGrid is a table with a column for each business date, styled by dategrid.css. A row is a Th, and then a Td for each date.
// The arrow keys move through its marks.
func (v *View) DateGrid(corner string, dates []string, rows ...g.Node) g.Node {
	var months, days g.Group
	first := 0
	for i, date := range dates {
		day, _ := time.Parse(time.DateOnly, date) // the books spelt it
		weekday := day.Weekday().String()[:2]
		if v.Chinese {
			weekday = string([]rune("日一二三四五六")[day.Weekday()])
		}
		days = append(days, h.Th(h.Scope("col"), h.Aria("label", date), g.If(day.Weekday()%6 == 0, h.Class("weekend")), h.Small(g.Text(weekday)), g.Text(day.Format("2"))))
		if month := day.Format("2006-01"); i == len(dates)-1 || !strings.HasPrefix(dates[i+1], month) {
			months, first = append(months, h.Th(h.Scope("colgroup"), h.ColSpan(strconv.Itoa(i+1-first)), h.Span(g.Text(month)))), i+1
		}
	}
	return h.Div(h.Class("table dategrid"), h.Table(
		h.THead(h.Tr(h.Class("months"), h.Th(h.RowSpan("2"), h.Scope("col"), g.Text(corner)), months), h.Tr(h.Class("days"), days)),
		h.TBody(rows...)))
}

// Mark is a state as an icon, for a cell of a DateGrid. Its label says the same in words. With an address it is a link.
func Mark(tone Tone, icon, label, to string, more ...g.Node) g.Node {
	content := g.Group{h.Class("mark " + string(tone)), h.Title(label), h.Aria("label", label), Icon(icon), g.Group(more)}
	if to == "" {
		return h.Span(h.Role("img"), content)
	}
	return h.A(h.Href(to), content)
}

// EnvironmentSwitch leads to the same page in production and in development, by the query's environment.
func (v *View) EnvironmentSwitch(current string) g.Node {
	return h.Nav(h.Class("switch"), h.Aria("label", v.T("Environment")), g.Map([]string{"production", "development"}, func(name string) g.Node {
		query := v.Request.URL.Query()
		query.Del("after")
		query.Set("environment", name)
		return h.A(h.Href(v.Request.URL.EscapedPath()+"?"+query.Encode()), g.If(name == current, h.Aria("current", "true")), g.Text(v.Word(name)))
	}))
}
