package bank

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

var mt940 = &statement.Format{
	Name: "mt940",
	Columns: []statement.Column{
		{Name: "value_date", Kind: column.Date}, {Name: "type", Kind: column.Text}, {Name: "bank_reference", Kind: column.Text},
		{Name: "end_to_end_id", Kind: column.Text}, {Name: "supplement", Kind: column.Text},
		{Name: "description", Kind: column.Text}, {Name: "statement", Kind: column.Text},
	},
	Parse: parseMT940,
}

var (
	// Between the balances few tags can occur, so a wrapped time such as :20:37 stays text.
	tagInside  = regexp.MustCompile(`^:(61|86|6[02][FM]|NS):`)
	tagOutside = regexp.MustCompile(`(?:^|\{4:):(\d\d[A-Z]?|NS):`)

	balanceField = regexp.MustCompile(`^([CD])(\d{6})([A-Z]{3}) *(\d+(?:[,.]\d*)?)\s*(?:-\}?.*)?$`)
	entryField   = regexp.MustCompile(`^(\d{6})(\d{4}| {4})?(R?[CD])[A-Z]? *(\d+(?:[,.]\d*)?)([A-Z][A-Z0-9 ]{3}|[A-Z]$)(.*)$`)
)

// swiftReader follows the fields of a file of statements.
type swiftReader struct {
	out statement.Output

	account, number string
	begun           bool               // a statement has a field, and no closing balance yet
	opening         *statement.Balance // set between the balances
	period          statement.Period
	carried         map[string]statement.Balance    // by account: the last page's, if another must follow
	closed          map[[2]string]statement.Balance // by account and currency: the last statement's
	statements      int

	tag   string // of the latest field
	entry *swiftEntry
}

// swiftEntry is a field 61, and the 86 that goes with it.
type swiftEntry struct {
	line       int64
	first      string
	supplement string
	info       []byte
}

func parseMT940(in *statement.Input, out statement.Output) error {
	text, err := in.Text()
	if err != nil {
		return err
	}
	r, lines := &swiftReader{out: out, carried: map[string]statement.Balance{}, closed: map[[2]string]statement.Balance{}}, stored.NewLines(text)
	for lines.Scan() {
		if err := r.read(lines.Number, strings.Trim(lines.Text(), "\x01\x03\x1a\ufeff")); err != nil {
			return err
		}
	}
	switch {
	case lines.Err() != nil:
		return lines.Err()
	case r.begun:
		return statement.CutOff(lines.Number, "a closing balance (:62F:)")
	case r.statements == 0:
		return in.IsNot("an MT940 statement")
	}
	if page, ok := r.carried[r.account]; ok {
		out.Warn(statement.Fault(page.Line, "check that the rest is in another file", "the last statement goes on to a page that is not in this file"))
	}
	return nil
}

func (r *swiftReader) read(line int64, text string) error {
	pattern := tagOutside
	if r.opening != nil {
		pattern = tagInside
	}
	m := pattern.FindStringSubmatchIndex(text)
	if m == nil {
		return r.extend(text)
	}
	value := text[m[1]:]
	if r.tag = text[m[2]:m[3]]; r.tag == "86" || r.tag == "NS" {
		if r.entry != nil && len(r.entry.info) > 0 {
			value = " " + value
		}
		return r.extend(value)
	}
	if err := r.flush(); err != nil {
		return err
	}
	switch value = strings.TrimSpace(value); r.tag {
	case "20":
		r.begun = true
	case "25", "25P":
		r.account, r.begun = value, true
	case "28", "28C":
		r.number = value
	case "60F", "60M":
		return r.open(line, value)
	case "61", "62F", "62M":
		if r.opening == nil {
			return statement.Fault(line, "an interim report (MT942) has none, and is not read; otherwise "+statement.AskAgain,
				"field :%s: has no opening balance (:60F:) before it", r.tag)
		}
		if r.tag != "61" {
			return r.close(line, value)
		}
		r.entry = &swiftEntry{line: line, first: value}
	}
	return nil
}

// extend adds to the latest field. Text wraps in mid-word, so nothing goes between its lines.
func (r *swiftReader) extend(text string) error {
	switch e := r.entry; {
	case e == nil:
	case len(e.info)+len(e.supplement) > stored.MaxLine:
		return statement.Fault(e.line, statement.AskAgain, "this entry is longer than the limit of %d MiB", stored.MaxLine>>20)
	case r.tag == "61" && e.supplement == "":
		e.supplement = text
	default:
		e.info = append(e.info, text...)
	}
	return nil
}

func swiftAmount(written string, isDebit bool) (statement.Money, error) {
	amount, err := statement.ParseMoney(strings.TrimSuffix(strings.Replace(written, ",", ".", 1), "."))
	if isDebit {
		amount = amount.Neg()
	}
	return amount, err
}

func swiftBalance(line int64, value string) (statement.Balance, error) {
	if m := balanceField.FindStringSubmatch(value); m != nil {
		if amount, err := swiftAmount(m[4], m[1] == "D"); err == nil {
			b := statement.Balance{Line: line, Amount: amount, Currency: m[3]}
			if day, ok := statement.ShortDate(m[2]); ok {
				b.Date = day.Format(time.DateOnly)
			}
			return b, nil
		}
	}
	return statement.Balance{}, statement.Fault(line, statement.AskAgain, "the balance %s is not like C260131EUR1234,56", fault.Quote(value))
}

func (r *swiftReader) open(line int64, value string) error {
	if r.opening != nil {
		return statement.Fault(r.opening.Line, "it may be cut off, so "+statement.AskAgain, "this statement has no closing balance (:62F:)")
	}
	opening, err := swiftBalance(line, value)
	if err != nil {
		return err
	}
	r.opening, r.period, r.begun = &opening, statement.Period{Account: r.account, Number: r.number, Opening: opening}, true
	page, continued := r.carried[r.account]
	if continued && page.Currency == opening.Currency && page.Amount != opening.Amount {
		return r.out.Disagree(statement.Fault(line, "a page may be missing, so "+statement.AskAgain,
			"this page opens at %v, but the one before closed at %v", opening.Amount, page.Amount))
	}
	// Statements may come in several files and in any order, so these prove nothing wrong.
	if last, seen := r.closed[[2]string{r.account, opening.Currency}]; seen && last.Amount != opening.Amount {
		r.out.Warn(statement.Fault(line, "check that no statement is missing or repeated",
			"this statement opens at %v, but the account's last one closed at %v", opening.Amount, last.Amount))
	} else if r.tag == "60M" && !seen {
		r.out.Warn(statement.Fault(line, "check that the rest is in another file", "this statement goes on from a page that is not in this file"))
	}
	return nil
}

func (r *swiftReader) close(line int64, value string) error {
	closing, err := swiftBalance(line, value)
	if err != nil {
		return err
	}
	if delete(r.carried, r.account); r.tag == "62M" {
		r.carried[r.account] = closing
	}
	r.closed[[2]string{r.account, closing.Currency}] = closing
	r.period.Closing = closing
	r.out.Period(r.period)
	r.opening, r.begun, r.statements = nil, false, r.statements+1
	return statement.CheckBalances(r.out, r.period)
}

func (r *swiftReader) flush() error {
	e := r.entry
	if e == nil {
		return nil
	}
	r.entry = nil
	bad := func(name, value, what string) error {
		return r.out.Bad(statement.Unreadable(e.line, name, value, what, ":61:"+e.first))
	}
	m := entryField.FindStringSubmatch(e.first)
	if m == nil {
		return bad("the entry", e.first, "is not like 2601310131C12,50NTRFINV-1")
	}
	// RC reverses a credit, and so is money out.
	amount, err := swiftAmount(m[4], m[3] == "D" || m[3] == "RC")
	if err != nil {
		return bad("the amount", m[4], "has too many digits")
	}
	r.period.Add(amount)
	valued, ok := statement.ShortDate(m[1])
	if !ok {
		return bad("the value date", m[1], "is not a date")
	}
	booked := valued
	if strings.TrimSpace(m[2]) != "" {
		if booked, ok = statement.Nearest(m[2], valued); !ok {
			return bad("the entry date", m[2], "is not a month and a day")
		}
	}
	own, banks, _ := strings.Cut(m[6], "//")
	info := string(e.info)
	return r.out.Row(&statement.Row{
		Line: e.line, Date: booked.Format(time.DateOnly), Amount: amount, Currency: r.opening.Currency, Reference: reference(own), Account: r.account,
		Own: []string{valued.Format(time.DateOnly), m[5], reference(banks), endToEndID(info), e.supplement, info, r.number},
	})
}

var (
	slashedID = regexp.MustCompile(`/EREF/(.*?)(?:/+[A-Z]{4}/|/*\s*$)`)
	// In the German layout an id runs on from one subfield to the next only if it fills the first.
	subfieldID = regexp.MustCompile(`EREF\+(?:([^?]{22})\?2\d([^?]*)|([^?]*))`)
	nextCode   = regexp.MustCompile(`(?:[KM]REF|CRED|DEBT|SVWZ|ABW[AE]|[CO]OAM|OAMT|IBAN|BIC)\+.*`)
)

// endToEndID finds a SEPA payment's own id in the text of a field 86.
func endToEndID(info string) string {
	if !strings.Contains(info, "EREF") {
		return ""
	}
	if m := subfieldID.FindStringSubmatch(info); m != nil {
		return reference(nextCode.ReplaceAllString(cmp.Or(m[3], m[1]+m[2]), ""))
	}
	if m := slashedID.FindStringSubmatch(info); m != nil {
		return reference(m[1])
	}
	return ""
}
