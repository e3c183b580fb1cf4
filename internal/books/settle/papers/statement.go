package papers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
)

// role is one end of one kind of route.
type role struct {
	kind ledger.Kind
	to   bool
	word string
}

// roles are in the order of a statement.
var roles = []role{
	{ledger.Gross, true, "gross"}, {ledger.Refund, true, "refunds"},
	{ledger.Gross, false, "gross_payable"}, {ledger.Refund, false, "refunds_receivable"},
	{ledger.Fee, false, "fee"}, {ledger.Fee, true, "fee_earned"},
	{ledger.Split, false, "split"}, {ledger.Split, true, "share"},
	{ledger.Held, false, "held"}, {ledger.Released, true, "released"},
	{ledger.Held, true, "held_from_others"}, {ledger.Released, false, "released_to_others"},
}

// item is a line of a statement.
type item struct {
	role int
	name string
}

// itemOf returns the item under which a route appears for its To, or its From.
func itemOf(r *ledger.Route, to bool) item {
	return item{slices.IndexFunc(roles, func(o role) bool { return o.kind == r.Kind && o.to == to }), r.Name}
}

func (it item) word() string { return roles[it.role].word }

func (it item) String() string { return strings.TrimSuffix(it.word()+": "+it.name, ": ") }

type sum struct{ current, adjusted money.Amount }

func (s sum) plus(o sum) sum { return sum{s.current.Add(o.current), s.adjusted.Add(o.adjusted)} }

func (s sum) in(currency string) Figures {
	return Figures{s.current.In(currency), s.adjusted.In(currency), s.current.Add(s.adjusted).In(currency)}
}

// statement is what one party is owed.
type statement struct {
	party, name string
	file        string
	items       []item // of all currencies
	sections    []*section
}

func (s *statement) path() string { return "statements/" + s.file }

// section is a statement's part for one currency.
type section struct {
	currency string
	lines    map[item]sum
	net      sum
	held     ledger.Holdback
	payments []int
}

func (s *statement) in(currency string) *section {
	at, found := slices.BinarySearchFunc(s.sections, currency, func(s *section, currency string) int { return cmp.Compare(s.currency, currency) })
	if !found {
		s.sections = slices.Insert(s.sections, at, &section{currency: currency, lines: map[item]sum{}})
	}
	return s.sections[at]
}

func (s *statement) add(currency string, it item, amount sum) {
	sec := s.in(currency)
	sec.lines[it], sec.net = sec.lines[it].plus(amount), sec.net.plus(amount)
	if at, found := s.column(it); !found {
		s.items = slices.Insert(s.items, at, it)
	}
}

func (s *statement) column(it item) (int, bool) {
	return slices.BinarySearchFunc(s.items, it, func(a, b item) int { return cmp.Or(a.role-b.role, cmp.Compare(a.name, b.name)) })
}

// statementsOf returns a statement for each party, in order.
func statementsOf(c *ledger.Content) (all []*statement) {
	parties := slices.Sorted(maps.Keys(c.Parties))
	of := map[string]*statement{}
	for i, file := range fileNames(parties) {
		of[parties[i]] = &statement{party: parties[i], name: nameOf(c, parties[i]), file: file}
		all = append(all, of[parties[i]])
	}
	for _, t := range c.Totals {
		of[t.To].add(t.Currency, itemOf(&t.Route, true), sum{t.Current, t.Adjusted})
		of[t.From].add(t.Currency, itemOf(&t.Route, false), sum{t.Current.Neg(), t.Adjusted.Neg()})
	}
	for _, h := range c.Holdbacks {
		of[h.Party].in(h.Currency).held = h
	}
	for i, p := range c.Payments {
		for _, party := range [...]string{p.From, p.To} {
			sec := of[party].in(p.Currency)
			sec.payments = append(sec.payments, i)
		}
	}
	return all
}

var statementHeader = []string{"settlement", "state", "terms", "after", "through", "party", "party_name", "currency", "item", "name", "current", "adjustments", "net", "end_to_end_id"}

// write gives a table the lines of the statement.
func (s *statement) write(t table, all *Summary, c *ledger.Content) {
	for _, sec := range s.sections {
		line := func(item, name string, f Figures, id string) {
			t.count(all.ID)
			t.texts(string(all.State), all.Name)
			t.date(all.After)
			t.date(all.Through)
			t.texts(s.party, s.name, sec.currency, item, name)
			t.amounts(f.Current, f.Adjustments, f.Net)
			t.texts(id)
			t.end()
		}
		only := func(a money.Amount) Figures { return Figures{Net: a.In(sec.currency)} }
		line("opening_holdback", "", only(sec.held.Opening), "")
		for _, it := range s.items {
			if amount, has := sec.lines[it]; has {
				line(it.word(), it.name, amount.in(sec.currency), "")
			}
		}
		line("net", "", sec.net.in(sec.currency), "")
		for _, i := range sec.payments {
			if p := c.Payments[i]; p.To == s.party {
				line("payment_from", p.From, only(p.Amount), all.Payments[i].EndToEndID)
			} else {
				line("payment_to", p.To, only(p.Amount.Neg()), all.Payments[i].EndToEndID)
			}
		}
		line("closing_holdback", "", only(sec.held.Closing), "")
	}
}
