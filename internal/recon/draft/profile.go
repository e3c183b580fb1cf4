package draft

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/heading"
)

// profile is a column of a sample, and the field that will read it.
type profile struct {
	index    int
	heading  string // "" if the table has no header
	name     string
	typ      column.Type
	note     string
	supplied bool // by a built-in format
	widened  bool
	answers  Answers
	doubt    string // the setting without which its values can be read two ways

	values   []string
	distinct map[string]int  // the first row of each value
	numbers  []column.Int128 // to numberScale places, or a date's microseconds; nil if it has neither
	isNumber bool
	hasGaps  bool

	debit, sign *profile // the other column of an amount that takes two
	isPart      bool     // another field reads it
}

const numberScale = 16

// label is what a run's messages call the column.
func (c *profile) label() string { return cmp.Or(c.heading, "column "+strconv.Itoa(c.index+1)) }

// spelled is the field's name in an expression.
func (c *profile) spelled() string { return expr.FieldRef("", c.name, 0, 0, column.Type{}).String() }

var camel = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

func identifier(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(camel.ReplaceAllString(text, "$1 $2")), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit)
	}), "_")
}

func profileColumns(sample format.Sample, answers Answers) (all []*profile) {
	const mostColumns = 200
	isHeaded := slices.ContainsFunc(sample.Columns, func(c format.SampleColumn) bool { return c.Name != "" })
	headings, names := map[string]int{}, map[string]bool{}
	for _, c := range sample.Columns {
		headings[heading.Fold(c.Name)]++
	}
	for i, stated := range sample.Columns[:min(len(sample.Columns), mostColumns)] {
		if isHeaded && (stated.Name == "" || headings[heading.Fold(stated.Name)] > 1) {
			continue // no plan could name it
		}
		c := &profile{index: i, heading: stated.Name, name: identifier(stated.Name), distinct: map[string]int{}, answers: answers}
		if c.name == "" || names[c.name] || unicode.IsDigit([]rune(c.name)[0]) {
			c.name = "column_" + strconv.Itoa(i+1)
		}
		for r, row := range sample.Rows {
			text := ""
			if i < len(row.Cells) {
				text = row.Cells[i]
			}
			if _, seen := c.distinct[text]; !seen && text != "" {
				c.distinct[text] = r
			}
			c.values, c.hasGaps = append(c.values, text), c.hasGaps || text == ""
		}
		c.findType(stated.Type, sample.Separator == "" || sample.Separator == ",")
		all, names[c.name] = append(all, c), true
	}
	return joinAmounts(all)
}

// isValue reports whether a cell is a number or a date, however it is to be read.
func isValue(text string) bool {
	if !strings.ContainsAny(text, "0123456789") {
		return false
	}
	number, moment := column.DecimalType(numberScale), column.Type{Kind: column.Timestamp}
	for _, p := range []cell.Parser{{Type: number, Mark: '.', CR: 1}, {Type: number, Mark: ',', CR: 1}, {Type: moment, Order: cell.DMY}, {Type: moment, Order: cell.MDY}} {
		if _, problem := p.Parse(text); problem == nil {
			return true
		}
	}
	return false
}

// parse reads the values as a run would, or returns the first that it would refuse if there are more than spare such.
func (c *profile) parse(typ column.Type, inCSV bool, spare int) (values []column.Int128, refusal string) {
	var evidence *cell.Evidence
	p := cell.Parser{Type: typ, InCSV: inCSV, CR: 1, Mark: c.answers.options().DecimalMark}
	p.Order, _ = cell.OrderNamed(c.answers.DateOrder)
	p.Survey = func() *cell.Evidence {
		if evidence == nil {
			evidence = new(cell.Evidence)
			for r, text := range c.values {
				p.Observe(evidence, text, int64(r+1))
			}
			if typ.IsNumber() {
				cell.Compare([]*cell.Evidence{evidence})
			}
		}
		return evidence
	}
	values = make([]column.Int128, len(c.values))
	for r, text := range c.values {
		var problem *cell.Problem
		if text == "" {
			continue
		}
		if values[r], problem = p.Parse(text); problem == nil {
			continue
		}
		if spare--; spare < 0 {
			return nil, fmt.Sprintf("%q %s; %s", text, problem.What, problem.Mend)
		}
	}
	return values, ""
}

var (
	dateWords   = regexp.MustCompile(`date|day|time|datum|fecha|booked|created|_at$|_on$|日|时间`)
	amountWords = regexp.MustCompile(`amount|amt|total|price|paid|gross|net|sum|value|betrag|montant|importe|金额|金額|价`)
	otherMoney  = regexp.MustCompile(`balance|saldo|solde|kontostand|fee|tax|rate|余额|手续费`)
	debitWords  = regexp.MustCompile(`d[eé]bit|withdraw|paid_out|money_out|soll|cargo|支出|借`)
	creditWords = regexp.MustCompile(`cr[eé]dit|deposit|paid_in|money_in|haben|abono|收入|贷`)
	cents       = regexp.MustCompile(`^-?\d+[.,]\d\d$`)
	figures     = regexp.MustCompile(`^\d+$`)
)

func (c *profile) all(test func(string) bool) bool {
	return !slices.ContainsFunc(c.values, func(text string) bool { return text != "" && !test(text) })
}

func (c *profile) findType(stated column.Type, inCSV bool) {
	c.typ = column.Type{Kind: column.Text}
	if len(c.distinct) == 0 || stated.Kind == column.Text {
		c.typ = cmp.Or(stated, c.typ)
		return
	}
	// An amount with a few odd cells is still the amount, and must be compared.
	spare := 0
	if amountWords.MatchString(c.name) || slices.ContainsFunc(c.values, cents.MatchString) {
		spare = len(c.distinct) / 3
	}
	numbers, notNumber := c.parse(column.DecimalType(numberScale), inCSV, spare)
	moments, notDate := c.parse(column.Type{Kind: column.Timestamp}, inCSV, 0)
	switch {
	case moments != nil && (numbers == nil || dateWords.MatchString(c.name) || stated.Kind >= column.Date):
		c.numbers, c.typ.Kind = moments, column.Date
		if slices.ContainsFunc(moments, func(x column.Int128) bool { return int64(x.Lo)%column.Day != 0 }) {
			c.typ.Kind = column.Timestamp
		}
	case numbers != nil:
		// Bare figures are likelier to be an id, unless they turn out to be the amount.
		if c.numbers, c.isNumber = numbers, true; !c.all(figures.MatchString) || stated.Kind == column.Decimal {
			c.typ = column.DecimalType(max(scaleOf(numbers), int(stated.Scale)))
		}
	case c.all(isValue) && strings.Contains(notDate, "date_order"):
		c.note, c.doubt = "a date, but "+notDate, settingDateOrder
	case c.all(isValue) && strings.Contains(notNumber, "two ways"):
		c.note, c.doubt = "a number, but "+notNumber, settingDecimal
	}
}

func scaleOf(numbers []column.Int128) int {
	scale := 2
	for _, x := range numbers {
		text := column.AppendNumber(nil, x, numberScale)
		scale = max(scale, numberScale-(len(text)-len(bytes.TrimRight(text, "0"))))
	}
	return scale
}

// joinAmounts makes one field of debit and credit columns, and signs an amount that has a flag beside it.
func joinAmounts(all []*profile) []*profile {
	half := func(words *regexp.Regexp) *profile {
		return first(all, func(c *profile) bool { return words.MatchString(c.name) && (c.isNumber || len(c.distinct) == 0) })
	}
	debit, credit := half(debitWords), half(creditWords)
	if debit != nil && credit != nil && debit != credit {
		net := &profile{index: credit.index, heading: credit.heading, name: "net", debit: debit, isNumber: true, values: make([]string, len(debit.values))}
		for first(all, func(c *profile) bool { return c.name == net.name }) != nil {
			net.name += "_amount"
		}
		for r := range net.values {
			net.values[r], net.numbers = credit.values[r]+debit.values[r], append(net.numbers, credit.number(r).Sub(debit.number(r).Abs()))
			net.hasGaps = net.hasGaps || net.values[r] == ""
		}
		net.typ, debit.isPart, credit.isPart = column.DecimalType(scaleOf(net.numbers)), true, true
		return append(slices.DeleteFunc(all, func(c *profile) bool { return c.isPart }), net)
	}
	flag := first(all, func(c *profile) bool {
		return !c.hasGaps && len(c.distinct) == 2 && c.all(func(text string) bool { return format.Direction(text) != 0 })
	})
	amount := likeliestAmount(all)
	if flag != nil && amount != nil && !slices.ContainsFunc(amount.numbers, func(x column.Int128) bool { return x.Hi < 0 }) {
		amount.sign = flag
		for r, text := range flag.values {
			if format.Direction(text) < 0 {
				amount.numbers[r] = amount.numbers[r].Neg()
			}
		}
	}
	return all
}

func (c *profile) number(row int) column.Int128 {
	if c.numbers == nil {
		return column.Int128{}
	}
	return c.numbers[row]
}

// amountLikeness goes only by a column's name and type.
func (c *profile) amountLikeness() int {
	switch {
	case !c.isNumber:
		return 0
	case c.debit != nil || c.name == "amount":
		return 5
	case otherMoney.MatchString(c.name):
		return 1
	case amountWords.MatchString(c.name):
		return 4
	case c.typ.Kind == column.Decimal:
		return 2
	}
	return 0
}

func likeliestAmount(all []*profile) (best *profile) {
	for _, c := range all {
		if c.amountLikeness() > 0 && (best == nil || c.amountLikeness() > best.amountLikeness()) {
			best = c
		}
	}
	return best
}
