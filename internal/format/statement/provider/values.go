package provider

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/statement"
)

var moneyType = column.Type{Kind: column.Decimal, Scale: statement.MoneyScale}

func (t *table) prepareParsers() {
	o := format.Options{DecimalMark: t.in.Options.DecimalMark, DateOrder: t.in.Options.DateOrder}
	t.surveyed = false
	for i, choices := range slices.Concat(t.amounts, t.times) {
		name, _, _ := strings.Cut(choices, "|")
		p, typ := t.columns[name], moneyType
		if p == nil {
			continue
		}
		if i >= len(t.amounts) {
			typ = column.Type{Kind: column.Timestamp}
		}
		p.parser, _ = o.Parser(format.Field{Type: typ}) // only a layout can be wrong
		p.parser.InCSV = t.separator == ","
		p.parser.Survey = func() *cell.Evidence {
			t.survey()
			return &p.evidence
		}
	}
}

// survey reads the file again to see how its numbers and dates are written. A
// flaw that ends it early also ends the main reading, which reports it.
func (t *table) survey() {
	if t.surveyed {
		return
	}
	t.surveyed = true
	var numbers []*cell.Evidence
	for r, err := t.rows(); err == nil && r.Next(); {
		for _, p := range t.columns {
			if p.parser.Survey != nil && r.Flaw(t.named, len(t.headings)) == nil {
				p.parser.Observe(&p.evidence, t.cellOf(r.Cells, p.index), r.Line)
			}
		}
	}
	for _, choices := range t.amounts {
		if name, _, _ := strings.Cut(choices, "|"); t.has(name) {
			numbers = append(numbers, &t.columns[name].evidence)
		}
	}
	cell.Compare(numbers)
}

// money reads an amount. An empty cell is zero.
func (t *table) money(name string) statement.Money {
	text := t.text(name)
	if text == "" {
		return statement.Money{}
	}
	x, problem := t.columns[name].parser.Parse(text)
	if problem == nil && !statement.Money(x).IsPlausible() {
		problem = &cell.Problem{What: "has too many digits"}
	}
	if problem != nil {
		t.refuse(name, problem.What, problem.Mend)
		return statement.Money{}
	}
	return statement.Money(x)
}

// mustMoney is money for a cell that must be filled.
func (t *table) mustMoney(name string) statement.Money {
	if t.text(name) == "" {
		t.refuse(name, "is empty", "")
	}
	return t.money(name)
}

// optionalMoney spells an amount for one of the format's own columns.
func (t *table) optionalMoney(name string) string {
	if t.text(name) == "" {
		return ""
	}
	return t.money(name).String()
}

// figure reads a number in a trailer, written as the column of that name is.
func (t *table) figure(like, text string) (statement.Money, error) {
	if text != "" {
		parser := t.columns[like].parser
		if x, problem := parser.Parse(text); problem == nil && statement.Money(x).IsPlausible() {
			return statement.Money(x), nil
		}
	}
	return statement.Money{}, statement.Fault(t.Line, "it may be cut off, so "+statement.AskAgain, "the trailer has %s in place of a number", fault.Quote(text))
}

var (
	statedOffset = regexp.MustCompile(`:\d\d(?:\.\d+)? ?(Z|[+-]\d\d:?\d\d)$`)
	showsTime    = regexp.MustCompile(`[:时]|^\d{14}$|^\d{5}[.,]\d+$`)
)

// moment spells a date as a Row wants it. The time may be in a cell of its own, and a nil zone is unknown.
func (t *table) moment(name, clock string, zone *time.Location) string {
	text := t.text(name)
	if text == "" {
		return ""
	}
	if clock != "" && !showsTime.MatchString(text) {
		text += " " + clock
	}
	if zone == nil {
		if m := statedOffset.FindStringSubmatch(text); m != nil {
			zone = t.zone(strings.Replace(m[1], "Z", "UTC", 1))
		}
	}
	p := &t.columns[name].parser
	p.Calendar = cell.Calendar{Written: zone}
	x, problem := p.Parse(text)
	if problem != nil && p.Order == 0 && t.usualOrder != 0 {
		usual := cell.Parser{Type: p.Type, Calendar: p.Calendar, Order: t.usualOrder}
		x, problem = usual.Parse(text)
	}
	if problem != nil {
		t.refuse(name, problem.What, problem.Mend)
		return ""
	}
	micros := int64(x.Lo)
	at := time.UnixMicro(micros).In(cmp.Or(zone, time.UTC))
	switch {
	case !strings.Contains(text, ":") && !showsTime.MatchString(text):
		return at.Format(time.DateOnly)
	case zone == nil:
		return at.Format(time.DateTime)
	}
	return at.Format(time.RFC3339)
}

// zone returns the zone that a cell names, or nil.
func (t *table) zone(name string) *time.Location {
	const mostZones = 1000
	zone, known := t.zones[name]
	if known || name == "" || len(t.zones) == mostZones {
		return zone
	}
	zone = column.LoadZone(cmp.Or(abbreviations[strings.ToUpper(name)], strings.TrimPrefix(name, "GMT")))
	if o := t.in.Options.Calendar; zone == nil && o.Written == "" && o.Business != "" {
		t.out.Warn(statement.Fault(t.Line, "say which it is with timezone: on this side",
			"the time zone %s is unknown or has several meanings, so its times are taken to be the plan's", fault.Quote(name)))
	}
	t.zones[strings.Clone(name)] = zone
	return zone
}
