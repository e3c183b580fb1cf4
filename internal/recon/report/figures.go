package report

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// noCurrency stands for rows whose currency is null.
const noCurrency = "no currency"

// figure is an amount in one currency. Currency is "" if the plan names none.
type figure struct{ Amount, Currency string }

func (f figure) String() string { return strings.TrimSpace(grouped(f.Amount) + " " + f.Currency) }

// figures lists an amount by currency if it is kept that way, and else alone.
func figures[T any](plain *string, byCurrency map[string]T, pick func(T) *string) []figure {
	if len(byCurrency) == 0 {
		if plain == nil {
			return nil
		}
		return []figure{{Amount: *plain}}
	}
	var all []figure
	for _, currency := range slices.Sorted(maps.Keys(byCurrency)) {
		if amount := pick(byCurrency[currency]); amount != nil {
			if currency == "" && len(byCurrency) > 1 {
				currency = noCurrency
			}
			all = append(all, figure{*amount, currency})
		}
	}
	return all
}

// grouped puts a comma between the thousands of a decimal string.
func grouped(decimal string) string {
	if strings.HasPrefix(decimal, "*") { // a mask
		return decimal
	}
	digits := strings.TrimPrefix(decimal, "-")
	whole, _, _ := strings.Cut(digits, ".")
	var b strings.Builder
	b.WriteString(decimal[:len(decimal)-len(digits)])
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%3 == 0 {
			b.WriteByte(',')
		}
		b.WriteByte(whole[i])
	}
	b.WriteString(digits[len(whole):])
	return b.String()
}

// signed is grouped, with a plus before an amount above zero.
func signed(decimal string) string {
	if isZero(decimal) || strings.HasPrefix(decimal, "-") {
		return grouped(decimal)
	}
	return "+" + grouped(decimal)
}

func isZero(decimal string) bool { return strings.Trim(decimal, "-0.") == "" }

func count(n int64) string { return grouped(strconv.FormatInt(n, 10)) }

// counted puts a count before a noun, in the plural if need be.
func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return count(n) + " " + many
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// percent rounds down, so that 100% means all, and shows 0% only for none.
func percent(part, whole int64) string {
	if part == 0 || whole == 0 {
		return "0%"
	}
	if part == whole {
		return "100%"
	}
	tenths := part * 1000 / whole
	if tenths == 0 {
		return "<0.1%"
	}
	return fmt.Sprintf("%d.%d%%", tenths/10, tenths%10)
}

// share is a bar's length, in hundredths of the room that it has.
func share(part, whole int64) string {
	return ratShare(big.NewRat(part, 1), big.NewRat(whole, 1))
}

func ratShare(part, whole *big.Rat) string {
	if whole.Sign() == 0 {
		return "0"
	}
	r := new(big.Rat).Quo(part, whole)
	return r.Mul(r, big.NewRat(100, 1)).FloatString(2)
}

func magnitude(decimal string) *big.Rat {
	r, ok := new(big.Rat).SetString(decimal)
	if !ok {
		return new(big.Rat)
	}
	return r.Abs(r)
}
