package terms

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

var rateKeys = []string{"percent", "fixed", "tiers", "graduated", "minimum", "cap", "from", "until", "party", "currency"}

func (l *loader) fee(n *plan.Node) {
	m := l.Mapping(n, "a fee", slices.Concat([]string{"name", "to", "charged_to", "when", "refunds", "per", "rates"}, rateKeys)...)
	if m == nil {
		return
	}
	l.Need(m, "to", "say who earns the fee, as in to: platform")
	f := &Fee{
		Place: l.Place(n), Name: l.name(l.Need(m, "name", "give it a name, for statements"), "a fee's name"),
		When: l.expr(m, "when", Condition), To: l.expr(m, "to", Party), ChargedTo: l.partyOr(m, "charged_to", "payee", l.Place(n)),
		Refunds: cmp.Or(l.Choice(m.Get("refunds"), "refunds", Returned, Kept, Charged), Returned),
		Monthly: l.Choice(m.Get("per"), "per", "row", "month") == "month",
		Rates:   map[string][]*Rate{},
	}
	if earlier := l.t.Fee(f.Name); earlier != nil && f.Name != "" {
		l.Fail(m.Get("name"), fmt.Sprintf("the fee on line %d is also called %s", earlier.Place.Line, fault.Quote(f.Name)), "rename one, or list both prices under the rates of one fee")
	} else if f.Name == Net || f.Name == Gross {
		l.Fail(m.Get("name"), "a fee cannot be called "+f.Name, "rename it")
	}
	l.t.Fees = append(l.t.Fees, f)

	if m.Get("rates") == nil {
		l.rate(f, n, m, nil)
	}
	for _, item := range l.List(m.Get("rates"), "rates", MostParties) {
		if own := l.Mapping(item, "a rate", append([]string{"when"}, rateKeys...)...); own != nil {
			l.rate(f, item, own, l.expr(own, "when", Condition))
		}
	}
	for _, key := range rateKeys {
		if m.Get("rates") != nil && m.Get(key) != nil {
			l.Fail(m.Get(key), "this fee has both rates and a "+key+" of its own", "move "+key+" into each rate")
		}
	}
	l.orderRates(f)
}

// Fee returns the fee of a name, or nil.
func (t *Terms) Fee(name string) *Fee {
	if i := slices.IndexFunc(t.Fees, func(f *Fee) bool { return f.Name == name }); i >= 0 {
		return t.Fees[i]
	}
	return nil
}

func (l *loader) orderRates(f *Fee) {
	breadth := func(r *Rate) (n int) {
		if r.When == nil {
			n += 2
		}
		if r.Currency == "" {
			n++
		}
		return n
	}
	for _, party := range slices.Sorted(maps.Keys(f.Rates)) {
		var all []dated
		for _, r := range f.Rates[party] {
			all = append(all, dated{r.Place, r.Currency + " " + canonical(r.When), r.Span})
		}
		l.checkSuccession("rate", all)
		slices.SortStableFunc(f.Rates[party], func(a, b *Rate) int { return breadth(a) - breadth(b) })
	}
}

func (l *loader) rate(f *Fee, n *plan.Node, m *plan.Mapping, when *Expr) {
	first := len(l.exprs)
	r := &Rate{Place: l.Place(n), Span: l.span(m), When: when, Currency: l.currency(m.Get("currency")), Minimum: l.figure(m, "minimum"), Cap: l.figure(m, "cap")}
	plain := m.Get("percent") != nil || m.Get("fixed") != nil
	switch tiers, graduated := m.Get("tiers"), m.Get("graduated"); {
	case tiers != nil && graduated != nil, plain && (tiers != nil || graduated != nil):
		l.Fail(n, "this rate has more than one kind of price", "keep one of tiers, graduated, or percent and fixed")
	case tiers != nil:
		r.Bands = l.bands(tiers, "tiers")
	case graduated != nil:
		r.Bands, r.Graduated = l.bands(graduated, "graduated"), true
	case !plain:
		l.Need(m, "percent", "give it a percent, a fixed amount, tiers, or graduated bands")
	default:
		r.Bands = []Band{{Percent: l.percent(m), Fixed: l.figure(m, "fixed")}}
	}
	if exceeds(r.Minimum, r.Cap) {
		l.Fail(m.Get("cap"), fmt.Sprintf("the cap, %s, is below the minimum, %s", r.Cap.Text, r.Minimum.Text), "swap them")
	}
	if f.Monthly {
		l.checkMonthly(r, n, l.exprs[first:])
	}
	parties := l.List(m.Get("party"), "party", MostParties)
	if parties == nil {
		f.Rates[""] = append(f.Rates[""], r)
	}
	for _, n := range parties {
		name := l.name(n, "a party")
		if _, listed := l.t.Parties[name]; !listed && name != "" && !n.IsSingleQuoted() {
			l.Fail(n, "there is no party "+fault.Quote(name), cmp.Or(l.nearestParty(name), "list it under parties, or put it in single quotes"))
		}
		if !slices.Contains(f.Rates[name], r) {
			f.Rates[name] = append(f.Rates[name], r)
		}
	}
}

func (l *loader) checkMonthly(r *Rate, n *plan.Node, figures []*Expr) {
	startsMonth := func(date string) bool { return strings.HasSuffix(date, "-01") }
	if r.From != "" && !startsMonth(r.From) || r.Until != "" && !startsMonth(books.AddDays(r.Until, 1)) {
		l.Fail(n, "a monthly fee's rate cannot change within a month", "start it on the first day of a month, and end it on the last")
	}
	if r.When != nil || slices.ContainsFunc(figures, func(e *Expr) bool { return e.Parsed != nil }) {
		l.Fail(n, "a monthly fee's rate prices many rows at once, so it cannot read one", "use plain numbers, and put when on the fee itself")
	}
}

func (l *loader) bands(list *plan.Node, key string) (bands []Band) {
	items := l.List(list, key, mostRules)
	for i, n := range items {
		m := l.Mapping(n, "a band", "up_to", "percent", "fixed")
		if m == nil {
			return nil
		}
		b := Band{l.figure(m, "up_to"), l.percent(m), l.figure(m, "fixed")}
		if m.Get("fixed") == nil {
			l.Need(m, "percent", "give it a percent or a fixed amount, if only 0")
		}
		switch last := i == len(items)-1; {
		case last && b.UpTo != nil:
			l.Fail(n, "the last band has an up_to, so larger amounts would have no price", "remove it, or add a band without one")
		case !last && b.UpTo == nil:
			l.Need(m, "up_to", "give one to every band but the last")
		case !last && b.UpTo.Parsed != nil:
			l.Fail(m.Get("up_to"), "up_to cannot be "+fault.Quote(b.UpTo.Text), "write a plain number, such as 1000.00")
		case !last && i > 0 && bands[i-1].UpTo != nil && !exceeds(b.UpTo, bands[i-1].UpTo):
			l.Fail(m.Get("up_to"), "this band does not end above the one before it", "list the bands from the smallest up")
		}
		bands = append(bands, b)
	}
	return bands
}

// exceeds reports whether both are constants, and a is the greater.
func exceeds(a, b *Expr) bool {
	if a == nil || b == nil || a.Parsed != nil || b.Parsed != nil {
		return false
	}
	scale := max(a.Value.Scale, b.Value.Scale)
	x, _ := a.Value.At(scale)
	y, _ := b.Value.At(scale)
	return y.Less(x)
}
