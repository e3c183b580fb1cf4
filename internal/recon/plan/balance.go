package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// balance is a format.Balances whose fields have not yet been looked for.
type balance struct {
	format.Balances
	at fault.Place
	// isQuoted says that the account may be a name, and not a field.
	isQuoted bool
}

func (s *sideScope) readBalance(n *node) *balance {
	b := &balance{at: s.place(n)}
	if n.kind != mappingNode {
		if b.Running = s.label(n, "balance"); b.Running == "" {
			return nil
		}
		return b
	}
	faults := s.errors.count
	m := s.mapping(n, "balance", "running", "opening", "closing", "account", "amount", "date", "order")
	b.Running, b.Amount, b.Date = s.label(m.get("running"), "running"), s.label(m.get("amount"), "amount"), s.label(m.get("date"), "date")
	b.Opening, b.Closing = s.label(m.get("opening"), "opening"), s.label(m.get("closing"), "closing")
	b.Order = s.choice(m.get("order"), "order", format.OldestFirst, format.NewestFirst)
	if b.Account = s.label(m.get("account"), "account"); b.Account != "" {
		b.isQuoted = m.get("account").style == singleQuoted
	}
	switch {
	case s.errors.count > faults:
	case (b.Running != "") == b.IsLabelled():
		s.fail(b.at, "balance needs either a running balance, or the words before an opening and a closing one",
			"write balance: {running: FIELD}, or balance: {opening: Opening balance, closing: Closing balance}")
	case b.Order != "" && b.Running == "":
		s.fail(s.place(m.get("order")), "only a running balance has an order", "remove it")
	default:
		return b
	}
	return nil
}

// settleBalance finds the fields of a balance among those that a file has. It sees them as they are read.
func (s *sideScope) settleBalance(b *balance, fields []format.Field) *format.Balances {
	var numbers, decimals, texts, dates []string
	for _, f := range fields {
		switch kind := f.Type.Kind; {
		case kind == column.None:
			return nil // its type has been refused
		case f.Type.IsNumber():
			if numbers = append(numbers, f.Name); kind == column.Decimal && f.Name != b.Running {
				decimals = append(decimals, f.Name)
			}
		case kind == column.Text:
			texts = append(texts, f.Name)
		case kind == column.Date || kind == column.Timestamp:
			dates = append(dates, f.Name)
		}
	}
	settled := b.Balances
	if b.isQuoted && !slices.Contains(texts, b.Account) {
		settled.Account, settled.AccountName = "", b.Account
	}
	for _, named := range []struct {
		key, field, kind, mend string
		among                  []string
	}{
		{"running", b.Running, "a number", "list it under fields:", numbers},
		{"amount", b.Amount, "a number", "list it under fields:", numbers},
		{"date", b.Date, "a date", "list it under fields:", dates},
		{"account", settled.Account, "a text field", "list it under fields:, or put the account's own name in single quotes", texts},
	} {
		if named.field != "" && !slices.Contains(named.among, named.field) {
			s.fail(b.at, fmt.Sprintf("the balance's %s is %s, which is not %s that the file has", named.key, fault.Quote(named.field), named.kind),
				s.suggest(named.field, named.among, named.mend))
			return nil
		}
	}
	switch {
	case b.Amount != "":
	case slices.Contains(numbers, s.amountName):
		settled.Amount = s.amountName
	case len(decimals) == 1:
		settled.Amount = decimals[0]
	default:
		s.fail(b.at, "the balance could be moved by any of the side's numbers", "say which, with amount: under balance:")
	}
	if settled.Amount == b.Running && b.Running != "" {
		s.fail(b.at, fault.Quote(b.Running)+" cannot be both the amount and the running balance", "name the field that has the balance after each row")
	}
	if b.Date == "" && len(dates) > 0 {
		settled.Date = dates[0]
	}
	if code := strings.Trim(s.currencyName, "'"); slices.Contains(texts, s.currencyName) {
		settled.Currency = s.currencyName
	} else if currencyCode.MatchString(code) && code == strings.ToUpper(code) {
		settled.CurrencyCode = code
	}
	return &settled
}
