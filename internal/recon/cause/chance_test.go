package cause_test

import (
	"flag"
	"math"
	"testing"

	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

var seeds = flag.Int("seeds", 3, "how many sets of random breaks to try of each kind")

func TestRandomBreaksHaveNoCause(t *testing.T) {
	signed := func(b *books, most int64) int64 { return (1 + b.Int64N(most)) * (b.Int64N(2)*2 - 1) }
	prices := []int64{499, 999, 1499, 1999, 2999, 4999, 9990, -999}
	for name, c := range map[string]struct {
		passes string
		price  func(b *books) int64
		change func(b *books, bank *entry)
	}{
		"other amounts":     {change: func(b *books, e *entry) { e.cents = b.price() }},
		"a few cents":       {change: func(b *books, e *entry) { e.cents += signed(b, 100) }},
		"always lower":      {change: func(b *books, e *entry) { e.cents -= 1 + b.Int64N(5000) }},
		"whole dollars":     {change: func(b *books, e *entry) { e.cents += signed(b, 50) * 100 }},
		"any rate":          {change: func(b *books, e *entry) { e.cents -= share(e.cents, 5000+b.Int64N(30_000)) }},
		"round amounts":     {price: func(b *books) int64 { return 100 + b.Int64N(500)*100 }, change: func(b *books, e *entry) { e.cents = b.price() }},
		"small and large":   {price: func(b *books) int64 { return int64(math.Exp(4 + 10*b.Float64())) }, change: func(b *books, e *entry) { e.cents = b.price() }},
		"a price list":      {price: func(b *books) int64 { return prices[b.IntN(len(prices))] }, change: func(b *books, e *entry) { e.cents = b.price() }},
		"other dates":       {passes: dated, change: func(b *books, e *entry) { e.at = e.at.AddDate(0, 0, int(signed(b, 20))) }},
		"serials alone":     {passes: "[{where: shop.ref = bank.ref}]"},
		"recurring amounts": {passes: "[{where: [shop.amount = bank.amount, shop.day = bank.day]}]", price: func(b *books) int64 { return prices[b.IntN(len(prices))] }},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range *seeds {
				b, n := newBooks(seed), []int{10, 100, 1000, 4, 30, 300}[seed%6]
				if c.price != nil {
					b.price = func() int64 { return c.price(b) }
				}
				for range 6 * n {
					switch fate := b.IntN(6); {
					case fate <= plan.Right:
						b.lone(1, "", fate, nil)
					case fate == 2 && c.change != nil:
						b.pairs(1, "", func(_, bank *entry) { c.change(b, bank) })
					default:
						b.pairs(1, "", nil)
					}
				}
				if c.passes == "" {
					c.passes = exact
				}
				for _, found := range b.run(t, withMoney, c.passes, engine.Options{}) {
					if found.Kind != summary.CauseUnexplained {
						t.Errorf("seed %d, about %d pairs: %d breaks: %s", seed, n, found.Breaks, found.Sentence)
					}
				}
			}
		})
	}
}
