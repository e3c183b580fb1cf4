package papers

import (
	"fmt"

	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
)

// Each party has these two accounts, and one for each item of its statement.
const (
	settlementAccount = "settlement" // what it is owed, until that is paid
	bankAccount       = "bank"
)

// posting is one line of the journal. A debit is positive.
type posting struct {
	entry                                       int64
	kind, currency, party, account, counterpart string
	amount                                      money.Amount
}

func accountOf(r *ledger.Route, to bool) string {
	switch {
	case r.Kind != ledger.Held && r.Kind != ledger.Released:
		return itemOf(r, to).String()
	case to == (r.Kind == ledger.Held):
		return "holdback_payable: " + r.Name
	}
	return "holdback: " + r.Name
}

// post visits the journal. An entry is one party's debit and credit, so that each can take its own lines into its ledger.
func post(c *ledger.Content, visit func(posting)) {
	var entries int64
	enter := func(kind, currency, party, counterpart, debited, credited string, a money.Amount) {
		if a.IsZero() {
			return
		}
		if entries++; a.IsNegative() {
			debited, credited, a = credited, debited, a.Neg()
		}
		visit(posting{entries, kind, currency, party, debited, counterpart, a})
		visit(posting{entries, kind, currency, party, credited, counterpart, a.Neg()})
	}
	for _, t := range c.Totals {
		both := func(kind string, a money.Amount) {
			enter(kind, t.Currency, t.To, t.From, settlementAccount, accountOf(&t.Route, true), a)
			enter(kind, t.Currency, t.From, t.To, accountOf(&t.Route, false), settlementAccount, a)
		}
		both("current", t.Current)
		both("adjustment", t.Adjusted)
	}
	for _, p := range c.Payments {
		enter(paymentKind, p.Currency, p.From, p.To, settlementAccount, bankAccount, p.Amount)
		enter(paymentKind, p.Currency, p.To, p.From, bankAccount, settlementAccount, p.Amount)
	}
}

const paymentKind = "payment"

// Check proves a settlement by its journal: each currency balances, and the payments leave no party owed anything.
func Check(c *ledger.Content) error {
	sums := map[[2]string]money.Amount{}
	add := func(currency, of string, a money.Amount) {
		sums[[2]string{currency, of}] = sums[[2]string{currency, of}].Add(a)
	}
	post(c, func(p posting) {
		if add(p.currency, "the journal", p.amount); p.account == settlementAccount {
			add(p.currency, "the account of "+p.party, p.amount)
		}
	})
	for key, sum := range sums {
		if !sum.IsZero() {
			return unbalanced("%s is out by %s %s", key[1], sum.In(key[0]), key[0])
		}
	}
	return nil
}

func unbalanced(format string, args ...any) error {
	return fmt.Errorf(format+"; this is a fault in Tieout, so please report it", args...)
}

var journalHeader = []string{"settlement", "state", "entry", "date", "kind", "party", "account", "counterparty", "currency", "debit", "credit"}

func writeJournal(t table, r *Record, c *ledger.Content) {
	post(c, func(p posting) {
		t.count(r.ID)
		t.texts(string(r.State))
		if t.count(p.entry); p.kind == paymentKind {
			t.date(r.PayOn)
		} else {
			t.date(r.Through)
		}
		t.texts(p.kind, p.party, p.account, p.counterpart, p.currency)
		if p.amount.IsNegative() {
			t.amounts("", p.amount.Neg().In(p.currency))
		} else {
			t.amounts(p.amount.In(p.currency), "")
		}
		t.end()
	})
}

// Entry is two lines of the journal: one party's debit and credit.
type Entry struct {
	Number       int64  `json:"entry"`
	Kind         string `json:"kind" enum:"current,adjustment,payment"`
	Party        string `json:"party"`
	Counterparty string `json:"counterparty"`
	Debit        string `json:"debit" doc:"The account that is debited"`
	Credit       string `json:"credit" doc:"The account that is credited"`
	Currency     string `json:"currency"`
	Amount       string `json:"amount"`
}

// Entries returns those that follow some number: one party's, or for "" those of all.
func Entries(c *ledger.Content, party string, after int64, most int) []Entry {
	entries := []Entry{}
	var debit posting
	post(c, func(p posting) {
		if p.entry != debit.entry {
			debit = p
		} else if p.entry > after && len(entries) < most && (party == "" || party == p.party) {
			entries = append(entries, Entry{p.entry, p.kind, p.party, p.counterpart, debit.account, p.account, p.currency, debit.amount.In(p.currency)})
		}
	})
	return entries
}
