package format

import (
	"slices"
	"strings"
	"unicode"
)

// Units say that a column's numbers are written without their decimal mark.
type Units struct {
	Digits int // how many of the last are decimals
	// Currency, if set, is the Name of a text field. Where that has a value, its MinorDigits count instead.
	Currency string
}

// minorDigits lists the currencies to which ISO 4217 does not give two.
var minorDigits = map[int]string{
	0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
	3: "BHD IQD JOD KWD LYD OMR TND",
	4: "CLF UYW",
}

var digitsByCurrency = func() map[string]int {
	digits := map[string]int{}
	for n, codes := range minorDigits {
		for code := range strings.FieldsSeq(codes) {
			digits[code] = n
		}
	}
	return digits
}()

// MinorDigits returns how many decimal places a currency's minor unit stands for.
func MinorDigits(currency string) int {
	if n, ok := digitsByCurrency[strings.ToUpper(currency)]; ok {
		return n
	}
	return 2
}

var (
	creditWords = strings.Fields("+ c cr crdt credit crédit crédito credito in deposit h haben bij 贷 貸 贷方 貸方 收 收入 入金")
	debitWords  = strings.Fields("- d db dr dbit debit débit débito debito out withdrawal s soll af 借 借方 支 支出 出金")
)

// Direction reads a flag such as CR or "借 Dr". It returns 1 for money in, -1
// for money out, and 0 unless all its words say the same.
func Direction(flag string) (direction int) {
	apart := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("./()", r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(flag), apart) {
		switch {
		case direction >= 0 && slices.Contains(creditWords, word):
			direction = 1
		case direction <= 0 && slices.Contains(debitWords, word):
			direction = -1
		default:
			return 0
		}
	}
	return direction
}
