package terms

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Facts are the names that an expression reads besides a row's fields. A source reads only the first SourceFacts.
var Facts = []string{"plan", "partition", "business_date", "matched_on", "payer", "payee", "currency", "date", "refund", "amount"}

// SourceFacts is how many of the Facts the books supply.
const SourceFacts = 4

// expr returns nil if a key is absent or wrong.
func (l *loader) expr(m *plan.Mapping, key string, role Role) *Expr {
	return l.exprAt(m.Get(key), key, role)
}

func (l *loader) exprAt(n *plan.Node, key string, role Role) *Expr {
	origin := l.Origin(n, key)
	if origin.Text == "" {
		return nil
	}
	e := &Expr{Place: origin.Place, Key: key, Text: origin.Text, Role: role}
	if !l.constant(e, n) {
		if e.Parsed = l.Expr(n); e.Parsed == nil {
			return nil
		}
	}
	l.exprs = append(l.exprs, e)
	return e
}

// constant reports whether e needs no parsing.
func (l *loader) constant(e *Expr, n *plan.Node) (is bool) {
	switch e.Role {
	case Party:
		// YAML's single quotes also wrap expressions that hold quotes of their own.
		if n.IsSingleQuoted() && !strings.ContainsAny(e.Text, `"'(|`) {
			return true
		}
		_, listed := l.t.Parties[e.Text]
		e.Listed = listed && !n.IsSingleQuoted() && !slices.Contains(Facts, e.Text)
		return e.Listed || listed && n.IsSingleQuoted()
	case Currency:
		return money.IsCurrency(e.Text)
	case Number:
		text := e.Text
		if e.Key == "percent" {
			text = strings.TrimSpace(strings.TrimSuffix(text, "%"))
		}
		e.Value, is = money.ParseDecimal(text)
	default:
	}
	return is
}

// partyOr returns the party under a key, or else one of the Facts.
func (l *loader) partyOr(m *plan.Mapping, key, fact string, at fault.Place) *Expr {
	if e := l.expr(m, key, Party); e != nil {
		return e
	}
	parsed, _ := expr.Parse(fact) // it is a plain name
	return &Expr{Place: at, Key: key, Text: fact, Role: Party, Parsed: parsed}
}

// figure is a number that, if it is a constant, is not negative.
func (l *loader) figure(m *plan.Mapping, key string) *Expr {
	e := l.expr(m, key, Number)
	if e != nil && e.Parsed == nil && e.Value.Units.Hi < 0 {
		l.Fail(m.Get(key), key+" cannot be negative", "for a rebate, swap to and charged_to")
	}
	return e
}

func (l *loader) percent(m *plan.Mapping) *Expr {
	e := l.figure(m, "percent")
	if e != nil && e.Parsed == nil && e.Value.Units.Hi >= 0 {
		if _, ok := Percentage(e.Value); !ok {
			l.Fail(m.Get("percent"), "percent cannot be "+e.Text, PercentMend)
		}
	}
	return e
}

// PercentMend says what Percentage accepts.
var PercentMend = fmt.Sprintf("give a number from 0 to 100, with at most %d decimals", PercentDigits)

// Percentage returns d with PercentDigits decimals, if it is a percentage.
func Percentage(d money.Decimal) (column.Int128, bool) {
	n, ok := d.At(PercentDigits)
	return n, ok && n.Hi >= 0 && !column.Pow10(PercentDigits+2).Less(n)
}

func (l *loader) span(m *plan.Mapping) Span {
	s := Span{l.date(m, "from"), l.date(m, "until")}
	if s.Until != "" && s.Until < s.From {
		l.Fail(m.Get("until"), fmt.Sprintf("until is %s, which is before from, %s", s.Until, s.From), "swap them")
	}
	return s
}

func (l *loader) date(m *plan.Mapping, key string) string {
	text := l.Label(m.Get(key), key)
	if _, err := column.ParseDate(text); text != "" && err != nil {
		l.Fail(m.Get(key), fmt.Sprintf("%s cannot be %s", key, fault.Quote(text)), "write a date, such as 2026-11-30")
		return ""
	}
	return text
}

func (l *loader) currency(n *plan.Node) string {
	code := strings.ToUpper(l.Label(n, "currency"))
	if code != "" && !money.IsCurrency(code) {
		l.Fail(n, "currency cannot be "+fault.Quote(code), "write its three letters, such as EUR")
	}
	return code
}

// canonical spells a condition so that two that are the same compare equal.
func canonical(e *Expr) string {
	if e == nil {
		return ""
	}
	return e.Parsed.String()
}
