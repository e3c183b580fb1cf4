package cause_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

const unexplained = "unexplained"

// share rounds so many millionths of an amount to the cent.
func share(cents, millionths int64) int64 { return (cents*millionths + 500_000) / 1_000_000 }

func lessRate(millionths, fee int64) func(_, bank *entry) {
	return func(_, bank *entry) { bank.cents -= share(bank.cents, millionths) + fee }
}

func (b *books) transpose(shop, bank *entry) {
	for place := []int64{1, 10, 100, 1000}[b.IntN(4)]; bank.cents == shop.cents; {
		shop.cents = 100_000 + b.price()
		bank.cents = shop.cents + (shop.cents/place%10-shop.cents/place/10%10)*9*place
	}
}

func mixture(seed int) *books {
	b := newBooks(seed)
	b.pairs(3000, "", nil)
	for _, e := range b.sides[plan.Right][:9] {
		b.add("bank has duplicates of other rows", plan.Right, e)
	}
	b.pairs(206, "bank is 0.6% lower than shop", lessRate(6000, 0))
	b.pairs(60, "bank is 2.9% plus 0.30 lower than shop", lessRate(29_000, 30))
	b.pairs(40, "bank is 0.25 lower than shop", lessRate(0, 25))
	b.pairs(7, "the sign is flipped between shop and bank", func(_, bank *entry) { bank.cents *= -1 })
	b.pairs(5, "bank is 100 times shop", func(_, bank *entry) { bank.cents *= 100 })
	b.pairs(2, "shop is 1000 times bank", func(shop, _ *entry) { shop.cents *= 1000 })
	b.pairs(12, "two digits are transposed between shop and bank", b.transpose)
	b.pairs(4, "two digits are transposed between shop.ref and bank.ref", func(shop, bank *entry) {
		shop.ref, bank.ref = shop.ref+"47", bank.ref+"74"
	})
	b.pairs(15, "bank.day is 1 day after shop.day, over the cut-off", func(shop, bank *entry) {
		shop.at, bank.at = start.AddDate(0, 0, 3).Add(-time.Minute), start.AddDate(0, 0, 3)
	})
	b.lone(50, `bank is missing the rows of shop with merchant "M77"`, plan.Left, func(e *entry) { e.merchant = "M77" })
	b.pairs(20, unexplained, func(_, bank *entry) { bank.cents = b.price() })
	b.lone(10, unexplained, plan.Left, nil)
	b.lone(10, unexplained, plan.Right, nil)
	return b
}

const dated = "[{where: [shop.ref = bank.ref, shop.amount = bank.amount, shop.day = bank.day]}]"

func TestMixture(t *testing.T) {
	for seed := range 5 {
		b := mixture(seed)
		causes := b.run(t, withMoney, dated, engine.Options{})
		b.check(t, causes)
		rate := b.planted[causes[0].Sentence]
		for _, currency := range []string{"CNY", "USD"} {
			if got, want := causes[0].ByCurrency[currency], money(rate.cents[0][currency]-rate.cents[1][currency]); got != want || causes[0].Amount != nil {
				t.Errorf("seed %d: %s at stake in %s, want %s and no sum of the currencies", seed, got, currency, want)
			}
		}
	}
}

func TestWorkersAndMemoryChangeNothing(t *testing.T) {
	b := mixture(9)
	b.pairs(6000, "bank is 1.00 higher than shop", lessRate(0, -100)) // more than one sample holds
	for side := range b.sides {
		b.Shuffle(len(b.sides[side]), reflect.Swapper(b.sides[side]))
	}
	plain := b.run(t, withMoney, dated, engine.Options{Workers: 1})
	b.check(t, plain)
	tight := engine.Options{Workers: 3, Memory: 1 << 30, Tuning: engine.Tuning{BlockSize: 4096, PageSize: 512, StoreBytes: 8192, SortBytes: 4096, Partitions: 7}}
	if got := b.run(t, withMoney, dated, tight); !reflect.DeepEqual(got, plain) {
		t.Errorf("got %+v\nwant %+v", got, plain)
	}
}

func TestSingleCauses(t *testing.T) {
	for _, c := range []struct {
		sentence string
		n        int
		change   func(shop, bank *entry)
	}{
		{"bank is 0.30 lower than shop", 3, lessRate(0, 30)},
		{"bank is 1.00 lower than shop", 4, func(shop, bank *entry) { shop.cents, bank.cents = 10_000, 9900 }},
		{"bank is 0.6% lower than shop", 3, lessRate(6000, 0)},
		{"bank is 0.38% lower than shop", 50, func(_, bank *entry) { bank.cents -= bank.cents * 38 / 10_000 }},
		{"bank is 2.5% lower than shop", 300, func(_, bank *entry) { bank.cents -= int64(math.RoundToEven(float64(bank.cents) / 40)) }},
		{"shop is 1.75% lower than bank", 9, func(shop, _ *entry) { shop.cents -= share(shop.cents, 17_500) }},
		{"bank is 13% higher than shop", 9, func(_, bank *entry) { bank.cents += share(bank.cents, 130_000) }},
		{"bank is 8.4312% higher than shop", 30, func(_, bank *entry) { bank.cents += share(bank.cents, 84_312) }},
		{"bank is 3.6% lower than shop", 30, func(shop, bank *entry) {
			shop.cents, bank.cents = shop.cents*100, (shop.cents-share(shop.cents, 36_000))*100
		}},
		{"bank is 3.49% plus 0.49 lower than shop", 6, lessRate(34_900, 49)},
		{"bank is 0.30 lower than shop", 20, func(shop, bank *entry) {
			shop.cents *= shop.cents%2*2 - 1
			bank.cents = shop.cents - 30
		}},
		{"shop is 100 times bank", 1, func(_, bank *entry) { bank.cents = share(bank.cents, 10_000) }},
		{"two digits are transposed between shop and bank", 1, func(shop, bank *entry) { shop.cents, bank.cents = 12345, 12354 }},
		{"bank.day is 3 days after shop.day", 8, func(_, bank *entry) { bank.at = bank.at.AddDate(0, 0, 3) }},
	} {
		t.Run(c.sentence, func(t *testing.T) {
			b := newBooks(1)
			b.pairs(20, "", nil)
			b.pairs(c.n, c.sentence, c.change)
			b.check(t, b.run(t, withMoney, dated, engine.Options{}))
		})
	}
}

func TestOtherPlans(t *testing.T) {
	for _, c := range []struct {
		settings, passes, sentence string
		sign                       int64
	}{
		{"", exact, "bank.amount is 0.6% lower than shop.amount", 1},
		{withMoney, "[{where: [shop.ref = bank.ref, shop.amount = -bank.amount]}]", "bank is 0.6% lower than shop", -1},
		{withMoney, "[{where: [shop.ref = bank.ref, abs(bank.amount + shop.amount) <= 0.05]}]", "bank is 0.6% lower than shop", -1},
		{withMoney, "[{where: [shop.ref = bank.ref, bank.amount >= shop.amount]}]", "bank is 0.6% lower than shop", 1},
		{withMoney, "[{where: [shop.ref = bank.ref, abs(bank.amount - shop.amount) <= abs(shop.amount) * 0.001]}]", "bank is 0.6% lower than shop", 1},
		{withMoney, "[{where: shop.ref = bank.ref, agree: all}]", "bank is 0.6% lower than shop", 1},
	} {
		t.Run(c.passes, func(t *testing.T) {
			b := newBooks(2)
			b.pairs(20, "", func(_, bank *entry) { bank.cents *= c.sign })
			var fees int64
			b.pairs(10, c.sentence, func(shop, bank *entry) {
				shop.currency, bank.currency = "EUR", "EUR"
				bank.cents, fees = c.sign*(shop.cents-share(shop.cents, 6000)), fees+share(shop.cents, 6000)
			})
			causes := b.run(t, c.settings, c.passes, engine.Options{})
			if b.check(t, causes); (c.settings == "") != (causes[0].Amount == nil) || c.settings != "" && *causes[0].Amount != money(fees) {
				t.Errorf("at stake: %+v, want %s", causes[0].Money, money(fees))
			}
		})
	}
}

func TestTimes(t *testing.T) {
	hour, end := start.Add(62*time.Hour), start.AddDate(0, 0, days)
	b := newBooks(3)
	b.pairs(1, "", func(shop, bank *entry) { shop.at, bank.at = end.Add(-time.Second), end.Add(-time.Second) })
	b.pairs(2000, "", func(shop, bank *entry) {
		if shop.at.Truncate(time.Hour).Equal(hour) {
			shop.at, bank.at = start, start
		}
	})
	b.lone(9, "bank is missing the rows of shop with at in the hour from 2026-11-04 14:00", plan.Left, func(e *entry) {
		e.at = hour.Add(time.Duration(b.IntN(3600)) * time.Second)
	})
	b.lone(4, "bank is missing the rows of shop with at after 2026-11-11 23:59:59, over the cut-off", plan.Left, func(e *entry) { e.at = end })
	b.pairs(12, "bank.at is 8 hours before shop.at", func(shop, bank *entry) {
		shop.at = start.Add(10*time.Hour + shop.at.Sub(start)/10)
		bank.at = shop.at.Add(-8 * time.Hour)
	})
	b.lone(5, unexplained, plan.Right, nil)
	b.check(t, b.run(t, withMoney, "[{where: [shop.ref = bank.ref, abs(shop.at - bank.at) <= interval '5 minutes']}]", engine.Options{}))
}

func TestPartOfTheLastDay(t *testing.T) {
	b := newBooks(4)
	b.pairs(1000, "", nil)
	b.lone(30, "bank is missing many rows of shop with day 2026-11-11, the last day, over the cut-off", plan.Left, func(e *entry) { e.at = start.AddDate(0, 0, days-1) })
	for i := range b.sides[plan.Left] {
		b.sides[plan.Left][i].at = b.sides[plan.Left][i].at.Truncate(24 * time.Hour)
	}
	b.check(t, b.run(t, withMoney, exact, engine.Options{}))
}

func TestOneUsedRowDisprovesAMissingMerchant(t *testing.T) {
	for _, passes := range []string{exact, "[{where: [shop.ref = bank.ref, shop.merchant <> 'M77']}, {where: shop.ref = bank.ref}]"} {
		b := newBooks(5)
		b.pairs(500, "", nil)
		b.pairs(1, "", func(shop, _ *entry) { shop.merchant = "M77" })
		b.lone(50, unexplained, plan.Left, func(e *entry) { e.merchant = "M77" })
		b.check(t, b.run(t, withMoney, passes, engine.Options{}))
	}
}

func TestMissingMerchantThatNoPassReads(t *testing.T) {
	b := newBooks(5)
	b.pairs(500, "", nil)
	b.pairs(20, "", lessRate(0, 1))
	b.pairs(1, "", func(shop, bank *entry) { shop.merchant, bank.cents = "M78", bank.cents-1 })
	b.lone(30, `bank is missing the rows of shop with merchant "M77"`, plan.Left, func(e *entry) { e.merchant = "M77" })
	b.lone(30, unexplained, plan.Left, func(e *entry) { e.merchant = "M78" })
	b.check(t, b.run(t, withMoney, "[{where: [shop.ref = bank.ref, shop.amount = bank.amount]}, {where: shop.ref = bank.ref}]", engine.Options{}))
}

func TestManyMissingValuesAreOneCause(t *testing.T) {
	b := newBooks(6)
	b.pairs(2000, "", nil)
	for i := range 8 {
		b.lone(30-i, `shop is missing the rows of bank with any of 8 values of merchant, such as "N0", "N1", "N2"`, plan.Right, func(e *entry) { e.merchant = fmt.Sprint("N", i) })
	}
	b.check(t, b.run(t, withMoney, exact, engine.Options{}))
}

func TestACounterpartThatWasReversedShowsNoDuplicate(t *testing.T) {
	b := newBooks(7)
	b.pairs(50, "", nil)
	for _, e := range b.sides[plan.Left][:2] {
		b.add("shop has duplicates of other rows", plan.Left, e)
	}
	for range 3 {
		e := b.sale()
		b.add(unexplained, plan.Left, e)
		b.add("", plan.Right, e)
		e.cents *= -1
		b.add("", plan.Right, e)
	}
	b.check(t, b.run(t, withMoney, "[{offset: bank, where: plus.ref = minus.ref}, "+exact[1:], engine.Options{}))
}

func TestCopyOfABreak(t *testing.T) {
	b := newBooks(7)
	b.pairs(50, "", nil)
	b.pairs(5, "bank is 0.30 lower than shop", lessRate(0, 30))
	b.add("shop has duplicates of other rows", plan.Left, b.sides[plan.Left][52])
	causes := b.run(t, withMoney, exact, engine.Options{})
	b.check(t, causes)
	want := []summary.Example{{Side: "shop", Lines: "52", Counterpart: "52"}, {Side: "shop", Lines: "53", Counterpart: "53"}, {Side: "shop", Lines: "54", Counterpart: "54"}}
	if !slices.Equal(causes[0].Examples, want) {
		t.Errorf("examples: %v", causes[0].Examples)
	}
}

// payouts adds batches of sales, each paid as one row of the bank, less a charge on each sale.
func (b *books) payouts(n int, sentence string, charge func(cents int64) int64) {
	for range n {
		payout := b.sale()
		payout.cents = 0
		for range 1 + b.IntN(40) {
			sale := b.sale()
			sale.ref, sale.currency = payout.ref, payout.currency
			payout.cents += sale.cents - charge(sale.cents)
			b.add(sentence, plan.Left, sale)
		}
		b.add(sentence, plan.Right, payout)
	}
}

func TestGroups(t *testing.T) {
	const grouped = "{shape: many-to-one, where: [shop.ref = bank.ref, sum(shop.amount) = bank.amount]}"
	for _, passes := range []string{
		grouped,
		"{where: [shop.ref = bank.ref, shop.amount = bank.amount]}, " + grouped,
		"{shape: many-to-many, where: shop.ref = bank.ref, agree: sum(shop.amount) = sum(bank.amount)}",
	} {
		t.Run(passes, func(t *testing.T) {
			b := newBooks(8)
			b.payouts(100, "", func(int64) int64 { return 0 })
			b.payouts(20, "bank is 0.6% lower than shop", func(cents int64) int64 { return share(cents, 6000) })
			b.payouts(9, "bank is 2.9% plus 0.30 a row lower than shop", func(cents int64) int64 { return share(cents, 29_000) + 30 })
			b.payouts(6, "bank is 0.20 a row lower than shop", func(int64) int64 { return 20 })
			b.payouts(5, unexplained, func(cents int64) int64 { return b.Int64N(cents) })
			b.check(t, b.run(t, withMoney, "["+passes+"]", engine.Options{}))
		})
	}
}
