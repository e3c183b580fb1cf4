package today

import (
	"cmp"
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/books/status"
	"github.com/tieout/tieout/internal/server/console/ui"
)

func trendCharts(v *ui.View, in *todayInput, t *status.Trends, plans []*status.DayPlan) g.Node {
	currency := in.Currency
	if len(t.Currencies) > 0 && !slices.Contains(t.Currencies, currency) {
		currency = t.Currencies[0]
	}
	var labels []string
	for _, p := range t.Points {
		labels = append(labels, p.Date[len("2026-"):])
	}
	series := func(name string, value func(*status.Point) string) ui.Series {
		s := ui.Series{Name: name}
		for _, p := range t.Points {
			s.Values = append(s.Values, value(p))
		}
		return s
	}
	rates := ui.Chart{Title: v.T("Match rate"), Unit: "%", Labels: labels}
	rates.Series = append(rates.Series, series(rates.Title, func(p *status.Point) string { return p.MatchRate }))
	amounts := ui.Chart{Title: v.T("Open amount"), Labels: labels}
	amounts.Series = append(amounts.Series, series(cmp.Or(currency, amounts.Title), func(p *status.Point) string { return cmp.Or(p.Amounts[currency], "0") }))
	ages := ui.Chart{Title: v.T("Open breaks by age"), Bars: true, Stacked: true, Labels: labels}
	for i, from := range t.AgeStarts {
		var through *int
		if i+1 < len(t.AgeStarts) {
			through = new(t.AgeStarts[i+1] - 1)
		}
		if slices.ContainsFunc(t.Points, func(p *status.Point) bool { return p.Ages[i] > 0 }) {
			s := series(ageLabel(v, from, through), func(p *status.Point) string { return strconv.FormatInt(p.Ages[i], 10) })
			s.Tone = ageTones[min(i, len(ageTones)-1)]
			ages.Series = append(ages.Series, s)
		}
	}
	currencies := Small(Class("muted"), g.Text(currency))
	if len(t.Currencies) > 1 {
		currencies = choose(v, "currency", v.T("Currency"), g.Map(t.Currencies, func(c string) g.Node { return ui.Choice(c, cmp.Or(c, v.T("No currency")), currency) }))
	}
	figure := func(c ui.Chart, about string, beside g.Node, hasSome bool, none string) g.Node {
		return Div(Class("trend"), Header(Div(H3(g.Text(c.Title)), Small(Class("muted"), g.Text(about))), beside),
			g.Iff(hasSome, c.Node), g.If(!hasSome, P(Class("all-clear muted"), g.Text(none))))
	}
	return ui.CardWith(v.T("Trends"), g.Group{
		choose(v, "plan", v.T("Plan"), planChoices(v, plans, in.Plan)),
		choose(v, "days", v.T("Period"), ui.Choice("", v.T("A month"), in.Days), ui.Choice("92", v.T("A quarter"), in.Days), ui.Choice("366", v.T("A year"), in.Days)),
	}, Div(Class("trends"),
		figure(rates, v.T("Of each date's own rows"), nil, len(t.Points) > 0, v.T("Nothing was run on these dates.")),
		figure(amounts, v.T("Both sides, without signs"), currencies, len(t.Currencies) > 0, v.T("There is no open amount to show.")),
		figure(ages, v.T("At the end of each day"), nil, len(ages.Series) > 0, v.T("Nothing was open on these dates."))),
		g.If(len(t.Masked) > 0, Small(Class("muted"), v.Say("The amounts of %s are masked for you, and are left out.", figures.Few(t.Masked)))))
}

// ageTones go from the youngest to the oldest.
var ageTones = []ui.Tone{"accent", ui.Info, ui.Warn, "violet", ui.Bad}
