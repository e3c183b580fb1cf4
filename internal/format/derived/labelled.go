package derived

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
)

// checkLabelled is checkBalances for a file that states its balances above or below the rows.
func (t *table) checkLabelled(stats *format.Stats, accounts []*account, bad int64) *fault.Error {
	l := t.ledger
	a := &account{name: l.AccountName, currency: l.CurrencyCode}
	switch {
	case len(accounts) > 1:
		return &fault.Error{
			Place:   t.place(accounts[1].number),
			Problem: fmt.Sprintf("the file has one opening and one closing balance, but rows of both %s and %s", accounts[0], accounts[1]),
			Mend:    "export each apart, or name a running balance under balance:",
		}
	case len(accounts) == 1:
		a = accounts[0]
	case l.account >= 0 || l.currency >= 0:
		return nil // no row says whose balances these are, and none has moved them
	}
	var figures [2]column.Int128
	var spelled [2]string
	at := fault.Place{File: t.in.Name}
	for i, label := range [...]string{l.Opening, l.Closing} {
		if label == "" {
			continue
		}
		var err *fault.Error
		if figures[i], at.Line, err = t.afterLabel(label, a.currency, stats); err != nil {
			return err
		}
		spelled[i] = l.spell(figures[i])
	}
	s := t.statement(a)
	s.Opening, s.Closing = spelled[0], spelled[1]
	stats.Statements = append(stats.Statements, s)
	if change := figures[1].Sub(figures[0]); s.Opening != "" && s.Closing != "" && change != a.moved {
		return t.unbalanced(stats, at, a, change, bad)
	}
	return nil
}

// labels reports whether a row has the words that stand before a balance.
func (l *ledger) labels(row string) bool {
	return slices.ContainsFunc([]string{l.Opening, l.Closing}, func(label string) bool {
		return label != "" && strings.Contains(strings.ToLower(row), strings.ToLower(label))
	})
}

// afterLabel returns the first number that follows some words in a row of the title or the footer.
func (t *table) afterLabel(label, currency string, stats *format.Stats) (n column.Int128, line int64, _ *fault.Error) {
	rows := slices.Clone(stats.Title)
	for _, row := range stats.Footer {
		if t.in.Options.Format == format.Fixed {
			row.Cells = []string{row.Text}
		}
		rows = append(rows, format.TitleRow{Line: row.Line, Cells: row.Cells})
	}
	words := regexp.MustCompile("(?i)" + regexp.QuoteMeta(label))
	for _, row := range rows {
		i := slices.IndexFunc(row.Cells, words.MatchString)
		if i < 0 {
			continue
		}
		// In "Balance at 30 November: 12.50" the figure follows the colon.
		rest := row.Cells[i][words.FindStringIndex(row.Cells[i])[1]:]
		if colon := strings.LastIndexAny(rest, ":："); colon >= 0 {
			rest = strings.TrimLeft(rest[colon:], ":：")
		}
		cells := append([]string{rest}, row.Cells[i+1:]...)
		for i, text := range cells {
			switch values := t.figures(cell.Trim(text), currency, stats); len(values) {
			case 1:
				if i+1 < len(cells) && format.Direction(cells[i+1]) < 0 {
					return values[0].Abs().Neg(), row.Line, nil
				}
				return values[0], row.Line, nil
			case 2:
				return n, 0, &fault.Error{
					Place: fault.Place{File: t.in.Name, Line: row.Line}, Problem: "the balance " + fault.Quote(text) + " could be read two ways",
					Mend: `set decimal: "," or "." on this side`,
				}
			}
		}
	}
	return n, 0, &fault.Error{
		Place: fault.Place{File: t.in.Name}, Problem: "no row of the title or the footer has a number after " + fault.Quote(label),
		Mend: "it may be cut off; if it is whole, check balance:, and that skip_footer: takes in the footer",
	}
}

// figures returns what a balance may be read as. It is written as the amounts are.
func (t *table) figures(text, currency string, stats *format.Stats) (values []column.Int128) {
	f := *fieldNamed(t.in, t.ledger.Amount)
	places := 0
	if f.Units != nil && !strings.ContainsAny(text, ".,") {
		if places = f.Units.Digits; f.Units.Currency != "" && currency != "" {
			places = format.MinorDigits(currency)
		}
	}
	f.Type = column.DecimalType(max(t.ledger.scale-places, 0))
	values = slices.Compact(t.readings(f, text))
	if parts := labelled.FindStringSubmatch(text); len(values) == 0 && parts != nil && !hasSignWord(text) {
		values = slices.Compact(t.readings(f, parts[1]))
	}
	if mark := slices.Index([]string{".", ","}, stats.Detected[f.Name].Decimal); len(values) == 2 && mark >= 0 {
		return values[mark : mark+1]
	}
	return values
}

// hasSignWord reports whether a word such as DR stands by a number, which must not be read without it.
func hasSignWord(text string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }), func(word string) bool { return format.Direction(word) < 0 })
}
