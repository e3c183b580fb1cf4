package provider

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/statement"
)

var payPalSTL = &statement.Format{
	Name: "paypal-stl", Headed: true, Parse: parseSTL,
	Columns: own("time:timestamp type invoice_id related_id bank_reference custom"),
}

var stlTable = layout{
	kind: "a PayPal settlement report",
	texts: []string{
		"Transaction ID", "Invoice ID", "PayPal Reference ID", "Transaction Event Code", "Transaction Debit or Credit", "Gross Transaction Amount",
		"Gross Transaction Currency", "Fee Debit or Credit", "Fee Amount", "Fee Currency", "Custom Field", "Bank Reference ID",
	},
	times:    []string{"Transaction Completion Date", "Transaction Initiation Date"},
	required: []string{"Transaction ID", "Transaction Debit or Credit", "Gross Transaction Amount", "Gross Transaction Currency"},
}

// stlFigures are the totals of a footer, in its order.
var stlFigures = [...]string{"gross credits", "gross debits", "fee credits", "fee debits"}

// stlTally adds up a section or a report.
type stlTally struct {
	rows       int64
	byCurrency map[string]*[len(stlFigures)]statement.Money
	records    map[string]int64 // by currency
}

func (s *stlTally) of(currency string) *[len(stlFigures)]statement.Money {
	if s.byCurrency == nil {
		s.byCurrency = map[string]*[len(stlFigures)]statement.Money{}
		s.records = map[string]int64{}
	}
	if s.byCurrency[currency] == nil {
		s.byCurrency[strings.Clone(currency)] = new([len(stlFigures)]statement.Money)
	}
	return s.byCurrency[currency]
}

type stlReader struct {
	*table
	account         string
	from, to        string // the section's days
	section, report stlTally
	fileRows        int64
	isOpen          bool // there is a file header, and as yet no file footer
	isProved        bool // a footer or a count has followed the latest row
}

func parseSTL(in *statement.Input, out statement.Output) error {
	t, err := stlTable.open(in, out)
	if err != nil {
		return err
	}
	text, err := in.Text()
	if err != nil {
		return err
	}
	r := &stlReader{table: t}
	for t.Rows = delimited.NewRows(text, t.separator, 0); t.Next() && t.Line < t.headerLine; {
		r.header(strings.ToUpper(t.Cells[0]))
	}
	if err = t.each(r.read); err == nil && (r.isOpen || !r.isProved) {
		return statement.NoTrailer(out, t.LastLine(), "its footers (SF, RF and FF)")
	}
	return err
}

func (r *stlReader) header(kind string) {
	switch kind {
	case "RH":
		r.report = stlTally{}
	case "FH":
		r.isOpen, r.fileRows = true, 0
	case "SH":
		r.account, r.section = r.cell(3), stlTally{}
		r.from, r.to = stlDay(r.cell(1)), stlDay(r.cell(2))
	}
}

func (r *stlReader) read() error {
	switch kind := strings.ToUpper(r.Cells[0]); kind {
	case "RH", "FH", "SH":
		r.header(kind)
		return nil
	case "CH":
		return r.setHeader(r.Line, r.Cells)
	case "SB":
		return r.body()
	case "SF":
		r.balances()
		return r.footer("section", &r.section)
	case "RF":
		return r.footer("report", &r.report)
	case "SC":
		return r.count("section", r.section.rows)
	case "RC":
		return r.count("report", r.report.rows)
	case "FF":
		r.isOpen = false
		return r.count("file", r.fileRows)
	}
	return r.out.Bad(statement.Unreadable(r.Line, "the row type", r.Cells[0], "is not one of a settlement report's", r.Text))
}

// hundredths reads an amount and its flag. Yen too are written in hundredths.
func (r *stlReader) hundredths(name, flag, currency string, figure int) statement.Money {
	amount, err := statement.ParseMinor(cmp.Or(r.text(name), "0"), 2)
	direction := strings.ToUpper(r.text(flag))
	switch {
	case err != nil || strings.ContainsAny(r.text(name), ".-") || figure == 0 && r.text(name) == "":
		r.refuse(name, "is not a whole number of hundredths", "")
	case direction == "DR":
		figure++
	case direction != "CR" && amount.Sign() != 0:
		r.refuse(flag, "is neither CR nor DR", "")
	}
	for _, tally := range []*stlTally{&r.section, &r.report} {
		tally.of(currency)[figure] = tally.of(currency)[figure].Add(amount)
	}
	if direction == "DR" {
		return amount.Neg()
	}
	return amount
}

func (r *stlReader) body() error {
	r.section.rows, r.report.rows, r.fileRows, r.isProved = r.section.rows+1, r.report.rows+1, r.fileRows+1, false
	currency := strings.ToUpper(r.text("Gross Transaction Currency"))
	if len(currency) != len("USD") {
		r.refuse("Gross Transaction Currency", "is not a currency's code", "")
		return r.emit(nil)
	}
	row := statement.Row{
		Date:   cmp.Or(r.moment("Transaction Completion Date", "", nil), r.moment("Transaction Initiation Date", "", nil)),
		Amount: r.hundredths("Gross Transaction Amount", "Transaction Debit or Credit", currency, 0),
		Fee:    r.hundredths("Fee Amount", "Fee Debit or Credit", currency, 2),

		Currency: currency, Reference: r.text("Transaction ID"), Account: r.account,
	}
	r.section.records[currency]++
	if row.Fee.Sign() != 0 && !strings.EqualFold(cmp.Or(r.text("Fee Currency"), currency), currency) {
		r.refuse("Fee Currency", "is not the currency of the gross amount", "")
	}
	row.Own = []string{
		row.Date, r.text("Transaction Event Code"), r.text("Invoice ID"), r.text("PayPal Reference ID"), r.text("Bank Reference ID"), r.text("Custom Field"),
	}
	return r.emit(&row)
}

func (r *stlReader) footer(scope string, tally *stlTally) error {
	currency := strings.ToUpper(r.cell(1))
	r.isProved = true
	for i, name := range stlFigures {
		stated, err := statement.ParseMinor(r.cell(2+i), 2)
		if err != nil {
			return statement.Fault(r.Line, statement.AskAgain, "the footer has %s in place of its %s", fault.Quote(r.cell(2+i)), name)
		}
		if err := statement.CheckSum(r.out, r.Line, "the "+scope+" footer's total of "+currency+" "+name, stated, tally.of(currency)[i]); err != nil {
			return err
		}
	}
	return nil
}

// balances reports a section's. The available balance leaves out what is held, so the total one is preferred.
func (r *stlReader) balances() {
	const available, total = 6, 10 // the cells at which they start: a flag and an amount, twice
	currency := strings.ToUpper(r.cell(1))
	read := func(at int, day string) statement.Balance {
		amount, err := statement.ParseMinor(r.cell(at+1), 2)
		flag := strings.ToUpper(r.cell(at))
		if flag == "DR" {
			amount = amount.Neg()
		} else if flag != "CR" {
			return statement.Balance{}
		}
		if err != nil {
			return statement.Balance{}
		}
		return statement.Balance{Line: r.Line, Amount: amount, Currency: currency, Date: day}
	}
	at, sums := total, r.section.of(currency)
	if read(total, "").Line == 0 {
		at = available
	}
	r.out.Period(statement.Period{
		Account: r.account, Opening: read(at, r.from), Closing: read(at+2, r.to),
		Moved: sums[0].Sub(sums[1]).Add(sums[2]).Sub(sums[3]), Records: r.section.records[currency],
	})
}

// stlDay returns the day of 2026/01/31 00:00:00 -0800, or "".
func stlDay(written string) string {
	written, _, _ = strings.Cut(written, " ")
	day, err := time.Parse("2006/01/02", written)
	if err != nil {
		return ""
	}
	return day.Format(time.DateOnly)
}

func (r *stlReader) count(scope string, rows int64) error {
	r.isProved = true
	stated, err := strconv.ParseInt(r.cell(1), 10, 64)
	if err != nil {
		return statement.Fault(r.Line, statement.AskAgain, "the %s's count of rows is %s", scope, fault.Quote(r.cell(1)))
	}
	return statement.CheckCount(r.out, r.Line, "the "+scope+"'s count of rows", stated, rows)
}
