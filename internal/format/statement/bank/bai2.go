package bank

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

var bai2 = &statement.Format{
	Name: "bai2",
	Columns: []statement.Column{
		{Name: "value_date", Kind: column.Date}, {Name: "type", Kind: column.Text},
		{Name: "bank_reference", Kind: column.Text}, {Name: "description", Kind: column.Text},
	},
	Parse: parseBAI2,
}

// A file holds groups, which hold accounts, which hold details. Each of the
// three has a header, and a trailer that sums it up.
const (
	outside = iota
	inFile
	inGroup
	inAccount
)

// baiGrammar has, for each code, the depth at which it belongs and that to which it leads.
var baiGrammar = map[string][2]int{
	"01": {outside, inFile}, "02": {inFile, inGroup}, "03": {inGroup, inAccount}, "16": {inAccount, inAccount},
	"49": {inAccount, inGroup}, "98": {inGroup, inFile}, "99": {inFile, outside},
}

var baiLevels = [...]struct{ name, trailer string }{
	inFile: {"file", "99"}, inGroup: {"group", "98"}, inAccount: {"account", "49"},
}

// baiTally is what a trailer is held to. Its checksum adds every amount as it is written.
type baiTally struct {
	checksum       statement.Money
	parts, records int64
}

type baiReader struct {
	out     statement.Output
	depth   int
	tallies [inAccount + 1]baiTally

	date, groupCurrency, groupStatus string
	account, currency                string
	period                           statement.Period
}

func parseBAI2(in *statement.Input, out statement.Output) error {
	text, err := in.Text()
	if err != nil {
		return err
	}
	r, lines, begun := &baiReader{out: out}, stored.NewLines(text), false
	errOther := errors.New("not BAI2")
	err = baiRecords(lines, func(rec *baiRecord) error {
		if begun = begun || rec.code == "01"; !begun {
			return errOther
		}
		return r.read(rec)
	})
	switch {
	case !begun && (err == nil || errors.Is(err, errOther)):
		return in.IsNot("a BAI2 file")
	case err == nil && r.depth != outside:
		return statement.CutOff(lines.Number, "its trailer (record 99)")
	}
	return err
}

func (r *baiReader) read(rec *baiRecord) error {
	step := baiGrammar[rec.code]
	switch from, to := step[0], step[1]; {
	case from < r.depth:
		return statement.Fault(rec.line, statement.AskAgain, "the %s before this record has no trailer (record %s)", baiLevels[r.depth].name, baiLevels[r.depth].trailer)
	case from > r.depth:
		return statement.Fault(rec.line, statement.AskAgain, "record %s is not in any %s", rec.code, baiLevels[from].name)
	case to > from:
		r.tallies[from].parts++
		r.tallies[to] = baiTally{}
	}
	for depth := max(step[0], step[1]); depth > outside; depth-- {
		r.tallies[depth].records += rec.physical
	}
	switch r.depth = step[1]; rec.code {
	case "01":
		return nil
	case "02":
		return r.group(rec)
	case "03":
		return r.summaries(rec)
	case "16":
		return r.detail(rec)
	}
	return r.trailer(rec, step[0])
}

func (r *baiReader) group(rec *baiRecord) error {
	rec.field() // receiver
	rec.field() // originator
	r.groupStatus = rec.field()
	written := rec.field()
	rec.field() // time
	r.groupCurrency = cmp.Or(rec.field(), "USD")
	day, ok := statement.ShortDate(written)
	if r.date = day.Format(time.DateOnly); !ok {
		return statement.Fault(rec.line, statement.AskAgain, "the group's date %s is not YYMMDD", fault.Quote(written))
	}
	return nil
}

// isVoid reports whether the group is a deletion or a test.
func (r *baiReader) isVoid() bool { return r.groupStatus == "2" || r.groupStatus == "4" }

// amount reads minor units, and adds them to the checksums.
func (r *baiReader) amount(written string) (statement.Money, bool) {
	written = cmp.Or(written, "0")
	units, err := statement.ParseMoney(written)
	if err != nil || strings.Contains(written, ".") {
		return statement.Money{}, false
	}
	for depth := range r.tallies {
		r.tallies[depth].checksum = r.tallies[depth].checksum.Add(units)
	}
	amount, err := statement.ParseMinor(written, format.MinorDigits(r.currency))
	return amount, err == nil
}

// funds passes over the fields that say when money is available.
func funds(rec *baiRecord) (valueDate string, ok bool) {
	more := 0
	switch strings.ToUpper(rec.field()) {
	case "", "Z", "0", "1", "2":
	case "S":
		more = 3
	case "V":
		if day, ok := statement.ShortDate(rec.field()); ok {
			valueDate = day.Format(time.DateOnly)
		}
		more = 1
	case "D":
		n, err := strconv.ParseUint(rec.field(), 10, 16)
		if more = 2 * int(n); err != nil {
			return "", false
		}
	default:
		return "", false
	}
	for ; more > 0 && !rec.isRead(); more-- {
		rec.field()
	}
	return valueDate, true
}

func (r *baiReader) summaries(rec *baiRecord) error {
	r.account = rec.field()
	r.currency = strings.ToUpper(cmp.Or(rec.field(), r.groupCurrency))
	r.period = statement.Period{Account: r.account}
	for !rec.isRead() {
		code := rec.field()
		if code == "" {
			continue
		}
		written := rec.field()
		amount, isAmount := r.amount(written)
		rec.field() // item count
		if _, ok := funds(rec); !ok || !isAmount || len(code) != 3 {
			return statement.Fault(rec.line, statement.AskAgain, "the summary of type %s is not a type, an amount, a count and a funds type", fault.Quote(code))
		}
		switch balance := (statement.Balance{Line: rec.line, Amount: amount, Currency: r.currency, Date: r.date}); {
		case written == "":
		case code == "010":
			r.period.Opening = balance
		case code == "015":
			r.period.Closing = balance
		}
	}
	return nil
}

// baiSign returns the direction of a type of detail, or 0 if it has none.
func baiSign(code int) int {
	switch {
	case code >= 100 && code < 400, code >= 720 && code < 760, code >= 920 && code < 960:
		return 1
	case code >= 400 && code < 700, code >= 760 && code < 800, code >= 960 && code < 1000:
		return -1
	}
	return 0
}

func (r *baiReader) detail(rec *baiRecord) error {
	code, written := rec.field(), rec.field()
	amount, isAmount := r.amount(written)
	valueDate, hasFunds := funds(rec)
	number, _ := strconv.Atoi(code)
	bad := func(name, value, what string) error {
		return r.out.Bad(statement.Unreadable(rec.line, name, value, what, rec.String()))
	}
	switch sign := baiSign(number); {
	case code == "890":
		r.out.Skip(rec.line, "a detail of type 890")
		return nil
	case !isAmount || written == "":
		return bad("the amount", written, "is not a whole number of minor units")
	case sign == 0:
		return bad("the type", code, "is neither a credit nor a debit")
	case sign < 0:
		amount = amount.Neg()
	}
	r.period.Add(amount)
	switch {
	case !hasFunds:
		return bad("the detail", rec.String(), "has an unknown funds type")
	case r.isVoid():
		r.out.Skip(rec.line, "a detail in a group marked as a deletion or a test")
		return nil
	}
	banks, own := rec.field(), rec.field()
	return r.out.Row(&statement.Row{
		Line: rec.line, Date: r.date, Amount: amount, Currency: r.currency, Reference: reference(own), Account: r.account,
		Own: []string{valueDate, code, reference(banks), rec.rest()},
	})
}

func (r *baiReader) trailer(rec *baiRecord, depth int) error {
	name, tally := "the "+baiLevels[depth].name+" trailer's ", r.tallies[depth]
	checksum, err := statement.ParseMoney(rec.field())
	if err != nil {
		return statement.Fault(rec.line, statement.AskAgain, "%scontrol total is not a number", name)
	}
	count := func(what string, actual int64) error {
		stated, err := strconv.ParseInt(rec.field(), 10, 64)
		if err != nil {
			return statement.Fault(rec.line, "it may be cut off, so "+statement.AskAgain, "%scount of %s is not a number", name, what)
		}
		return statement.CheckCount(r.out, rec.line, name+"count of "+what, stated, actual)
	}
	err = statement.CheckSum(r.out, rec.line, name+"control total", checksum, tally.checksum)
	if err == nil && depth != inAccount {
		err = count(baiLevels[depth+1].name+"s", tally.parts)
	}
	if err == nil {
		err = count("records", tally.records)
	}
	if depth == inAccount && !r.isVoid() {
		r.out.Period(r.period)
	}
	if err == nil && depth == inAccount && r.period.Records > 0 {
		err = statement.CheckBalances(r.out, r.period)
	}
	return err
}
