package propose

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/carrytest"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// entry is a row of either side.
type entry struct {
	ref, name, account, memo, currency string
	cents                              int64
	day                                time.Time
}

// books are two sides being made up.
type books struct {
	carry [2]carrytest.Side
	*rand.Rand
	sides  [2][]entry
	serial int
	price  func() int64
}

func newBooks(seed int) *books {
	b := &books{Rand: rand.New(rand.NewPCG(uint64(seed), 2)), serial: 1000}
	b.price = func() int64 { return 6000 + b.Int64N(900_000) }
	return b
}

func (b *books) word() string {
	letters := make([]byte, 7+b.IntN(4))
	for i := range letters {
		letters[i] = 'a' + byte(b.IntN(26))
	}
	return string(letters)
}

func (b *books) sale() entry {
	b.serial++
	return entry{
		ref: fmt.Sprint("INV-", b.serial), name: b.word() + " " + b.word(), account: fmt.Sprint("A", b.IntN(300)), memo: "-" + b.word(),
		currency: []string{"EUR", "USD"}[b.IntN(2)], cents: b.price(), day: time.Date(2026, 11, 2+7*b.IntN(4)+b.IntN(5), 0, 0, 0, 0, time.UTC),
	}
}

func (b *books) add(side int, e entry) { b.sides[side] = append(b.sides[side], e) }

// pairs adds sales that both sides have. The bank's row shares only the reference, the money and the day.
func (b *books) pairs(n int, change func(shop, bank *entry)) {
	for range n {
		shop, bank := b.sale(), b.sale()
		bank.ref, bank.cents, bank.currency, bank.day = shop.ref, shop.cents, shop.currency, shop.day
		change(&shop, &bank)
		b.add(plan.Left, shop)
		b.add(plan.Right, bank)
	}
}

const planText = `sides:
  shop: &side
    from: shop.csv
    fields: {ref: text, name: text, account: text, detail: text, currency: text, amount: decimal(2), day: date}
    amount: amount
    currency: currency
    clean: [%s]
  bank: {<<: *side, from: bank.csv}
match:
%s
`

const usual = "- where: [shop.ref = bank.ref, shop.amount = bank.amount, bank.day - shop.day between 0 and 1]"

// advise runs a plan and asks for proposals. It then pastes them in one by one, and
// checks that each clears just the breaks and the money that it says.
func (b *books) advise(t *testing.T, rules, passes string) *Advice {
	t.Helper()
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for side, name := range []string{"shop.csv", "bank.csv"} {
		rows := [][]string{{"ref", "name", "account", "detail", "currency", "amount", "day"}}
		for _, e := range b.sides[side] {
			rows = append(rows, []string{e.ref, e.name, e.account, e.memo, e.currency, string(column.AppendNumber(nil, column.Int(e.cents), 2)), e.day.Format(time.DateOnly)})
		}
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		write(name, text.String())
	}
	out := filepath.Join(dir, "out")
	run := func(more string) *summary.Summary {
		write("plan.yaml", fmt.Sprintf(planText, rules, passes)+more)
		p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{})
		if err != nil {
			t.Fatal(err)
		}
		if b.carry[plan.Left].Carried != nil {
			return carrytest.Run(t, p, engine.Options{Out: out}, b.carry[plan.Left], b.carry[plan.Right])
		}
		s, err := engine.Run(t.Context(), p, engine.Options{Out: out})
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	before := run("")
	advice, err := For(t.Context(), out, Options{Scratch: dir})
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range advice.Proposals {
		var text strings.Builder
		some := *advice
		if some.Proposals = some.Proposals[:i+1]; some.WriteText(&text) != nil {
			t.Fatal("cannot write the advice")
		}
		after := run(text.String())
		if got := before.Breaks() - after.Breaks(); got != p.Clears || after.Passes[len(after.Passes)-1].Matches != p.Matches {
			t.Errorf("%s cleared %d breaks, and promised %d", p.Name, got, p.Clears)
		}
		for name, side := range after.Sides {
			for currency, totals := range side.ByCurrency {
				want := number(*before.Sides[name].ByCurrency[currency].UnmatchedAmount)
				if want.Sub(want, number(*totals.UnmatchedAmount)).Cmp(number(p.Sides[name].ByCurrency[currency])) != 0 {
					t.Errorf("%s cleared %s %s in %s, and promised %v", p.Name, want.FloatString(2), currency, name, p.Sides[name].ByCurrency)
				}
			}
		}
		before = after
	}
	return advice
}

func number(decimal string) *big.Rat {
	if r, ok := new(big.Rat).SetString(decimal); ok {
		return r
	}
	return new(big.Rat)
}

func outlined(a *Advice) string {
	var lines []string
	for _, p := range a.Proposals {
		lines = append(lines, fmt.Sprint(p.Name, " ", p.Clears, map[bool]string{true: " weak"}[p.Weak]))
	}
	return strings.Join(append(lines, a.Notes...), "; ")
}
