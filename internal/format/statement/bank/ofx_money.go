package bank

import (
	"errors"
	"regexp"
	"strings"

	"github.com/tieout/tieout/internal/format/statement"
)

var (
	thousands  = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`)
	errTwoWays = errors.New("a comma that could be either mark")
)

// amount allows either decimal mark, as the standard does. Some banks write thousands marks too.
func (r *ofxReader) amount(written string) (statement.Money, error) {
	if isGrouped := thousands.MatchString(written); isGrouped && (r.mark == '.' || len(written) > len("-100,000") || strings.Contains(written, ".")) {
		written = strings.ReplaceAll(written, ",", "")
	} else if isGrouped && r.mark == 0 {
		return statement.Money{}, errTwoWays
	}
	return statement.ParseMoney(strings.Replace(written, ",", ".", 1))
}

// ledgerBalance takes a value of LEDGERBAL. An amount that cannot be read leaves the statement without a balance.
func (r *ofxReader) ledgerBalance(tag, text string) {
	switch closing := &r.period.Closing; tag {
	case "balamt":
		if amount, err := r.amount(text); err == nil {
			closing.Line, closing.Amount, closing.Currency = r.line, amount, r.currency
		}
	case "dtasof":
		if date, ok := ofxDate(text); ok {
			closing.Date = date
		}
	}
}

func (r *ofxReader) endPeriod() {
	r.period.Account = r.account
	r.out.Period(r.period)
	r.period = statement.Period{}
}
