package cell

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// dress is what surrounded a figure.
type dress struct{ negative, currency, credit, debit bool }

// undress strips what may surround a figure: one sign, CR, DR or pair of brackets,
// and one currency. Anything else, such as % or k, would change the value and
// is refused.
func undress(s string) (body string, d dress, ok bool) {
	s = narrow(s)
	if n := len(s); n > 3 && s[n-1] == '.' && s[n-2]|0x20 == 'r' { // 5.00 Cr.
		s = s[:n-1]
	}
	start, end := 0, len(s)
	for start < end && !isDigit(s[start]) && s[start] != '.' && s[start] != ',' {
		start++
	}
	for end > start && !isDigit(s[end-1]) && s[end-1] != '.' {
		end--
	}
	var signs, opened, closed, currencies int
	for side, rest := range [...]string{s[:start], s[end:]} {
		before := side == 0
		for rest != "" {
			r, n := utf8.DecodeRuneInString(rest)
			switch {
			case IsSpace(r):
			case r == '+':
				signs++
			case r == '-' || r == '\u2212' || r == '\u2013':
				signs, d.negative = signs+1, true
			case r == '(' && before:
				signs, opened, d.negative = signs+1, opened+1, true
			case r == ')' && !before:
				closed++
			case isWord(rest, "cr"):
				signs, d.credit, n = signs+1, true, 2
			case isWord(rest, "dr"), isWord(rest, "db"):
				signs, d.debit, n = signs+1, true, 2
			default:
				if n = currencyAt(rest, before); n == 0 {
					return "", d, false
				}
				currencies++
			}
			rest = rest[n:]
		}
	}
	d.currency = currencies > 0
	return s[start:end], d, signs <= 1 && opened == closed && currencies <= 1
}

func isWord(s, word string) bool {
	return leading(s, isLetter) == len(word) && strings.EqualFold(s[:len(word)], word)
}

// currencyAt returns the length of the currency sign or code that starts s, or 0.
func currencyAt(s string, beforeFigure bool) int {
	letters := leading(s, func(c byte) bool { return c-'A' < 26 })
	r, n := utf8.DecodeRuneInString(s[letters:])
	// Cents are not the unit that the column is counted in.
	isSign := unicode.Is(unicode.Sc, r) && r != '¢' || strings.ContainsRune("元円원", r)
	switch {
	case isSign && (letters == 0 || beforeFigure && letters <= 3 && s[:letters] != "K" && s[:letters] != "M"):
		return letters + n // $, R$, HK$
	case letters == 3:
		if _, err := currency.ParseISO(s[:3]); err == nil {
			return 3
		}
	}
	return 0
}
