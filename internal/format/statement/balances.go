package statement

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// Balance is what an account held. The zero value stands for one that the file does not state.
type Balance struct {
	Line     int64
	Amount   Money
	Currency string
	Date     string // a day, which a time may follow
}

// Period is one statement of an account: the movements from one balance to another.
type Period struct {
	Account, Number  string
	Opening, Closing Balance
	Moved            Money
	Records          int64
}

// Add counts one movement.
func (p *Period) Add(net Money) { p.Moved, p.Records = p.Moved.Add(net), p.Records+1 }

// CheckBalances sees that the rows lead from one balance to the other, if there are both.
func CheckBalances(out Output, p Period) error {
	switch opening, closing := p.Opening, p.Closing; {
	case opening.Line == 0 || closing.Line == 0:
		return nil
	case opening.Currency != closing.Currency:
		return out.Disagree(Fault(closing.Line, AskAgain,
			"account %s opens in %s and closes in %s", fault.Quote(p.Account), opening.Currency, closing.Currency))
	default:
		return CheckSum(out, closing.Line, fmt.Sprintf("the move of account %s from its opening balance of %v to its closing balance of %v",
			fault.Quote(p.Account), opening.Amount, closing.Amount), closing.Amount.Sub(opening.Amount), p.Moved)
	}
}

func (b Balance) spelled() (amount, date string) {
	if b.Line == 0 {
		return "", ""
	}
	return b.Amount.String(), strings.Clone(b.Date[:min(len(b.Date), len(time.DateOnly))])
}

func (r *reading) Period(p Period) {
	if p.Opening.Line == 0 && p.Closing.Line == 0 {
		return
	}
	if r.periods++; r.periods > format.MostStatements {
		r.statements = nil // some of them could pass for all
		return
	}
	s := format.Statement{
		Account: strings.Clone(p.Account), Currency: strings.Clone(strings.ToUpper(cmp.Or(p.Closing.Currency, p.Opening.Currency))),
		Statement: strings.Clone(p.Number), Line: cmp.Or(p.Opening.Line, p.Closing.Line), Movements: p.Moved.String(), Records: p.Records,
	}
	s.Opening, s.OpeningDate = p.Opening.spelled()
	s.Closing, s.ClosingDate = p.Closing.spelled()
	r.statements = append(r.statements, s)
}

func (r *reading) tooManyPeriods() string {
	return fmt.Sprintf("%s: the file has %d statements, and balances are kept for at most %d; split it if its accounts are to be proved",
		r.name, r.periods, format.MostStatements)
}
