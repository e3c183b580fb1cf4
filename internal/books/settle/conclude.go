package settle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/party"
	"github.com/tieout/tieout/internal/books/settle/pricing"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/fault"
)

// conclude goes from the changes to rows to the payments.
func (w *work) conclude() error {
	if err := w.chargeMonths(); err != nil {
		return err
	}
	c, debts := w.content, w.tally.debts
	c.Totals, c.Counts = w.tally.finish(), w.tally.counts
	switch t := w.terms; {
	case t.Netting == terms.NoNetting:
		c.Payments = debts.Gross()
	case t.Netting == terms.Bilateral:
		c.Payments = debts.Bilateral()
	case t.Clearing != "":
		c.Payments = debts.Through(t.Clearing)
	default:
		c.Payments = debts.Fewest()
	}
	w.carryHoldbacks()
	w.carryAccounts()
	return cmp.Or(w.nameParties(), w.checkPayments())
}

// chargeMonths prices each month's volume as it now stands, and charges the difference.
func (w *work) chargeMonths() error {
	months := map[ledger.Route]ledger.MonthlyFee{}
	for _, m := range w.before.Volumes {
		months[m.Route] = ledger.MonthlyFee{Route: m.Route, Volume: m.Volume, Charged: m.Charged}
	}
	for _, total := range w.tally.totals {
		if total != nil && total.Kind == ledger.Volume {
			m := months[total.Route]
			m.Route, m.Volume = total.Route, m.Volume.Add(total.Current).Add(total.Adjusted)
			months[total.Route] = m
		}
	}
	for _, m := range slices.SortedFunc(maps.Values(months), func(a, b ledger.MonthlyFee) int { return a.Compare(&b.Route) }) {
		if err := w.chargeMonth(&m); err != nil {
			return err
		}
		if !m.Volume.IsZero() || !m.Change.IsZero() {
			w.content.Volumes = append(w.content.Volumes, m)
		}
	}
	return nil
}

func (w *work) chargeMonth(m *ledger.MonthlyFee) (err error) {
	var fee money.Amount
	if f := w.terms.Fee(m.Name); f != nil && f.Monthly {
		fee, err = pricing.MonthlyFee(w.terms, f, &m.Route, m.Volume)
	} else if !m.Volume.IsZero() {
		return nil // the fee is gone from the terms, but rows past retention keep their prices
	}
	if m.Change, m.Charged = fee.Sub(m.Charged), fee; err != nil || m.Change.IsZero() {
		return err
	}
	m.Cause = ledger.Monthly
	if after := w.content.After; after != "" && m.Month < books.AddDays(after, 1)[:len(m.Month)] {
		m.Cause = ledger.Repriced
	}
	route, err := w.routes.Number(m.FeeRoute())
	if err == nil {
		w.tally.addLegs(m.Cause, []ledger.Leg{{Route: route, Amount: m.Change}})
	}
	return err
}

func (w *work) carryHoldbacks() {
	held := map[[2]string]ledger.Holdback{}
	for _, h := range w.before.Holdbacks {
		if h.Opening = h.Closing; !h.Opening.IsZero() {
			held[[2]string{h.Party, h.Currency}] = h
		}
	}
	move := func(party, currency string, a money.Amount) {
		h := held[[2]string{party, currency}]
		held[[2]string{party, currency}] = ledger.Holdback{Party: party, Currency: currency, Opening: h.Opening, Closing: h.Closing.Add(a)}
	}
	for _, t := range w.content.Totals {
		if moved := t.Current.Add(t.Adjusted); t.Kind == ledger.Held {
			move(t.From, t.Currency, moved)
		} else if t.Kind == ledger.Released {
			move(t.To, t.Currency, moved.Neg())
		}
	}
	w.content.Holdbacks = slices.SortedFunc(maps.Values(held), func(a, b ledger.Holdback) int {
		return cmp.Or(cmp.Compare(a.Party, b.Party), cmp.Compare(a.Currency, b.Currency))
	})
}

// nameParties copies what the terms now say of each party, so that the papers never change.
func (w *work) nameParties() error {
	c := w.content
	c.Parties = map[string]party.Party{}
	add := func(names ...string) {
		for _, name := range names {
			c.Parties[name] = w.terms.Parties[name]
		}
	}
	for _, t := range c.Totals {
		add(t.From, t.To)
	}
	for _, p := range c.Payments {
		add(p.From, p.To)
	}
	for _, h := range c.Holdbacks {
		add(h.Party)
	}
	if len(c.Parties) > terms.MostParties {
		return &fault.Error{
			Place: fault.Place{File: w.terms.File}, Problem: fmt.Sprintf("this settlement has more than %d parties", terms.MostParties),
			Mend: "check that payer and payee name the right fields, or divide the parties among several terms",
		}
	}
	return nil
}

// carryAccounts warns of each payee whose money goes somewhere new, however long ago it was last paid.
func (w *work) carryAccounts() {
	c := w.content
	c.LastPaid = map[string]map[string]party.Account{}
	maps.Copy(c.LastPaid, w.before.LastPaid)
	warned := map[[2]string]bool{}
	for _, p := range c.Payments {
		account, earlier := w.terms.Parties[p.To].Account(p.Currency), w.before.LastPaid[p.To]
		was, known := earlier[p.Currency]
		if !known && len(earlier) > 0 && !slices.Contains(slices.Collect(maps.Values(earlier)), account) {
			was, known = earlier[slices.Min(slices.Collect(maps.Keys(earlier)))], true
		}
		if key := [2]string{p.To, p.Currency}; known && was != account && !warned[key] {
			warned[key] = true
			c.Warnings = append(c.Warnings, fmt.Sprintf("the account of %s (%s) has changed: it was paid into %s, and is now paid into %s", fault.Quote(p.To), p.Currency, was, account))
		}
		accounts := map[string]party.Account{}
		maps.Copy(accounts, c.LastPaid[p.To])
		accounts[p.Currency], c.LastPaid[p.To] = account, accounts
	}
}

func (w *work) checkPayments() error {
	unpaid, unsent, unlisted := map[string]bool{}, map[string]bool{}, map[string]bool{}
	at := fault.Place{File: w.terms.File}
	for _, p := range w.content.Payments {
		if !p.Amount.Fits() {
			return &fault.Error{Place: at, Mend: "settle a shorter period",
				Problem: fmt.Sprintf("%s would be paid %s %s, and a payment has at most %d digits", fault.Quote(p.To), p.Amount.In(p.Currency), p.Currency, money.MostDigits)}
		}
		in := func(party string) string { return fmt.Sprintf("%s (%s)", fault.Quote(party), p.Currency) }
		if w.terms.Parties[p.To].Account(p.Currency).ID() == "" {
			unpaid[in(p.To)] = true
		}
		if w.terms.Parties[p.From].Account(p.Currency).ID() == "" {
			unsent[in(p.From)] = true
		}
		if !money.IsListed(p.Currency) {
			unlisted[p.Currency] = true
		}
	}
	if len(unpaid) > 0 {
		return &fault.Error{Place: at, Problem: "there is no account into which to pay " + some(slices.Sorted(maps.Keys(unpaid))),
			Mend: "give each an iban or an account, under parties or in the file of parties_from"}
	}
	w.warnOf(slices.Sorted(maps.Keys(unlisted)), "a bank may refuse %s, which Tieout does not know from ISO 4217; give the code, such as CNY for RMB, with the source's currency")
	w.warnOf(slices.Sorted(maps.Keys(unsent)), "%s must pay but has no account, so that will be in payments.csv and in no pain.001")
	return nil
}
