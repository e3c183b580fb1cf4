package cell

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

const setDecimal = `set decimal: "." or decimal: "," on this side`

var (
	notANumber = &Problem{"is not a number", "correct the cell, or read this column as text"}
	tooLong    = &Problem{
		fmt.Sprintf("needs more than %d digits, counting the field's decimal places", column.MaxDigits),
		"correct the cell, or read this column as text",
	}
	shortened = &Problem{
		"looks like a long number that a spreadsheet has rounded",
		"export the file again with this column written in full",
	}
	commaInStream = &Problem{
		"has a decimal comma, and a stream this long cannot be checked for decimal points beforehand",
		`set decimal: "," on this side`,
	}
)

func (p *Parser) number(s string) (column.Int128, *Problem) {
	if n, ok := p.plainNumber(s); ok {
		return column.Int(n), nil
	}
	return p.anyNumber(s)
}

func (p *Parser) anyNumber(s string) (column.Int128, *Problem) {
	body, d, ok := undress(s)
	if !ok {
		return column.Int128{}, notANumber
	}
	if body == "" && d.negative && d.currency { // $ - is how Excel's accounting format shows zero
		return column.Int128{}, nil
	}
	f, problem := p.chooseFigure(body, p.InCSV && !d.currency)
	if problem != nil {
		return column.Int128{}, problem
	}
	x, problem := f.at(p.Type)
	if d.negative || d.credit && p.CR < 0 || d.debit && p.CR >= 0 {
		x = x.Neg()
	}
	if problem == nil && d.credit && p.CR == 0 && p.Survey != nil {
		problem = p.Survey().doubtCredit()
	}
	return x, problem
}

// doubtCredit refuses CR in a column where it is the only sign. A card statement or a ledger
// writes 5.00 and 5.00 CR for opposites, and nothing says which of them is negative.
func (e *Evidence) doubtCredit() *Problem {
	if e.signed || !e.unsigned.found() {
		return nil
	}
	return &Problem{
		fmt.Sprintf("may be the opposite of %v, as the column has no DR and no minus sign", e.unsigned),
		"if it is, set cr: negative on this field, and otherwise cr: positive",
	}
}

// chooseFigure reads body with the decimal mark that applies to it. It is
// plain if it stands in a comma-separated file, with no currency.
func (p *Parser) chooseFigure(body string, plain bool) (figure, *Problem) {
	if p.Mark != 0 {
		f, ok := readFigure(body, p.Mark)
		if ok {
			return f, nil
		}
		if _, ok := readFigure(body, otherMark(p.Mark)); ok {
			return f, &Problem{
				fmt.Sprintf("is not a number with %q as its decimal mark", string(p.Mark)),
				"correct the cell, or change decimal: on this side",
			}
		}
		return f, notANumber
	}
	withPoint, pointReads := readFigure(body, '.')
	withComma, commaReads := readFigure(body, ',')
	switch {
	case !pointReads && !commaReads:
		return figure{}, notANumber
	case pointReads && commaReads && withPoint == withComma:
		return withPoint, nil
	case !commaReads:
		p.sawComma = false
		return withPoint, nil
	case !pointReads && p.Survey == nil:
		return figure{}, commaInStream
	case !pointReads:
		p.sawComma, p.Seen.comma = true, true
		return withComma, nil
	}
	mark, problem := p.settleMark(withPoint, withComma, plain)
	if mark == comma {
		p.Seen.comma = true
		return withComma, problem
	}
	p.Seen.point = p.Seen.point || problem == nil
	return withPoint, problem
}

// settleMark decides a value such as 1.234 or 1,234.
func (p *Parser) settleMark(withPoint, withComma figure, plain bool) (int, *Problem) {
	e := &Evidence{}
	if p.Survey != nil {
		e = p.Survey()
	}
	hasPoints, hasCommas := e.against[comma], e.against[point]
	switch {
	case hasPoints.found() && hasCommas.found():
		return 0, &Problem{
			fmt.Sprintf("could be read two ways, as the column has both %v and %v", hasPoints, hasCommas),
			"write the column one way, or " + setDecimal,
		}
	case hasCommas.found():
		p.settled = ','
		return comma, nil
	case hasPoints.found():
		p.settled = '.'
		return point, nil
	}
	// The column shows nothing. Its neighbours may rule out a thousands mark on
	// their own, but to turn 1.125 into 1125 they need the field's type to agree.
	pointsNearby, commasNearby := e.nearby[comma], e.nearby[point]
	isDot, holdsThree := withPoint.fraction != "", p.Type.Scale >= 3
	switch {
	case commasNearby.found() && !pointsNearby.found() && (!isDot || !holdsThree):
		return comma, nil
	case commasNearby.found():
		return 0, &Problem{fmt.Sprintf("could be read two ways, as another column has %v", commasNearby), setDecimal}
	case isDot && pointsNearby.found(), isDot && plain && (holdsThree || withPoint.fraction != "000"):
		// The fast path takes no currency, nor more places than the field has, so
		// it cannot let through what this case would not.
		p.settled = '.'
		return point, nil
	case pointsNearby.found() && !holdsThree:
		return point, nil
	case !isDot && plain && p.Type.Scale == 0 && withComma.fraction != "000":
		// 1,234 of something that is counted. For money a third decimal place is
		// too likely to be ruled out by the field's scale alone.
		return point, nil
	}
	if isDot {
		return 0, &Problem{"could be read two ways, with a decimal point or a thousands mark", setDecimal}
	}
	return 0, &Problem{"could be read two ways, with a decimal comma or a thousands mark", setDecimal}
}

// marksOf reports which decimal marks can read s.
func marksOf(s string) (pointReads, commaReads bool) {
	body, _, ok := undress(s)
	if !ok {
		return false, false
	}
	_, pointReads = readFigure(body, '.')
	_, commaReads = readFigure(body, ',')
	return pointReads, commaReads
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

// figure is an unsigned number taken apart.
type figure struct {
	whole    string // may hold thousands marks
	fraction string
	exponent int
}

// readFigure takes s apart, given its decimal mark.
func readFigure(s string, mark byte) (f figure, ok bool) {
	n, ok := wholePart(s, mark)
	if !ok {
		return f, false
	}
	f.whole, s = s[:n], s[n:]
	grouped := leading(f.whole, isDigit) < n
	if s != "" && s[0] == mark {
		n = 1 + leading(s[1:], isDigit)
		f.fraction, s = s[1:n], s[n:]
		if f.fraction == "" && mark == ',' {
			return f, false
		}
	}
	if len(s) > 1 && s[0]|0x20 == 'e' && !grouped {
		sign, digits := 1, s[1:]
		switch digits[0] {
		case '-':
			sign, digits = -1, digits[1:]
		case '+':
			digits = digits[1:]
		}
		t := text(digits)
		exponent, n := t.digits(3)
		if n == 0 {
			return f, false
		}
		f.exponent, s = sign*exponent, string(t)
	}
	return f, s == "" && (f.whole != "" || f.fraction != "")
}

var thousandsMarks = [...]string{",", ".", "'", " ", "\u2019", "\u00a0", "\u202f", "\u2009"}

// wholePart measures the digits before the decimal mark, and checks that any
// thousands marks stand where they should: 1,234,567 or India's 12,34,567.
func wholePart(s string, mark byte) (n int, ok bool) {
	first := leading(s, isDigit)
	if first == len(s) || s[first] == mark {
		return first, true
	}
	for _, m := range thousandsMarks {
		if !strings.HasPrefix(s[first:], m) {
			continue
		}
		var pairs, triples, last int
		for n = first; strings.HasPrefix(s[n:], m); n += len(m) + last {
			switch last = leading(s[n+len(m):], isDigit); last {
			case 2:
				pairs++
			case 3:
				triples++
			default:
				return 0, false
			}
		}
		indian := m == "," && triples == 1 && first <= 2
		return n, first >= 1 && first <= 3 && s[0] != '0' && last == 3 && (pairs == 0 || indian)
	}
	return first, true
}

// roundedFrom is the number of digits from which a spreadsheet, at its default
// column width, may show and save 123456789 as 1.23E+08.
const roundedFrom = 9

// at returns f in units of t's last place.
func (f figure) at(t column.Type) (column.Int128, *Problem) {
	var x column.Int128
	digits, zeros := 0, 0 // x has this many digits, and this many zeros follow them
	for _, part := range [...]string{f.whole, f.fraction} {
		for i := range len(part) {
			switch c := part[i]; {
			case c == '0' && digits > 0:
				zeros++
			case c != '0' && isDigit(c):
				if digits += zeros + 1; digits > column.MaxDigits {
					return x, tooLong
				}
				x, _ = x.Shift(zeros + 1)
				x, zeros = x.Add(column.Int(int64(c-'0'))), 0
			}
		}
	}
	if digits == 0 {
		return x, nil
	}
	power := zeros + f.exponent - len(f.fraction)
	shift := power + int(t.Scale)
	switch {
	case f.exponent > len(f.fraction) && digits+power >= roundedFrom:
		return x, shortened
	case digits+shift > column.MaxDigits || -power > column.MaxDigits:
		return x, tooLong
	case shift < 0:
		return x, tooFine(t, -power, f)
	}
	x, _ = x.Shift(shift)
	return x, nil
}

// A binary float that is printed in full has floatDigits digits or more.
// floatPlaces holds the noise of the column's other values too, down to 0.001.
const floatDigits, floatPlaces = 15, 20

func tooFine(t column.Type, places int, f figure) *Problem {
	p := &Problem{
		fmt.Sprintf("has more decimal places than %v holds", t),
		fmt.Sprintf("declare the field as decimal(%d)", places),
	}
	if t.Kind == column.Integer {
		p.What = "is not a whole number"
	}
	if len(f.fraction) == 3 && len(f.whole) >= 1 && len(f.whole) <= 3 && f.whole[0] != '0' && f.exponent == 0 {
		p.Mend += ", or if that is a thousands mark, name the real decimal mark with decimal: on this side"
	}
	if len(f.whole)+len(f.fraction) >= floatDigits && places > int(t.Scale)+3 {
		p.Mend = fmt.Sprintf("if that is floating-point noise, declare the field as decimal(%d) and round it in a rule, as in set rounded = round(x, %d)",
			min(max(places, floatPlaces), column.MaxDigits), t.Scale)
	}
	return p
}
