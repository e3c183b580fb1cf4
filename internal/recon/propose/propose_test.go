package propose

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
)

var seeds = flag.Int("seeds", 3, "how many sets of random breaks to try of each kind")

// split adds sales that one row of the bank pays together.
func (b *books) split(n, sales int, change func(sale, payment *entry)) {
	for range n {
		payment := b.sale()
		payment.cents = 0
		for range sales {
			sale := b.sale()
			sale.currency = payment.currency
			change(&sale, &payment)
			payment.cents += sale.cents
			b.add(plan.Left, sale)
		}
		b.add(plan.Right, payment)
	}
}

var patterns = []struct {
	want  string
	plant func(b *books)
}{
	{"rate and fee 60", func(b *books) { b.pairs(30, func(_, e *entry) { e.cents -= (e.cents*29+500)/1000 + 30 }) }},
	{"rate 40", func(b *books) { b.pairs(20, func(_, e *entry) { e.cents -= (e.cents*6 + 500) / 1000 }) }},
	{"fee 24", func(b *books) { b.pairs(12, func(_, e *entry) { e.cents -= 1500 }) }},
	{"flipped sign 8", func(b *books) { b.pairs(4, func(_, e *entry) { e.cents *= -1 }) }},
	{"other scale 6", func(b *books) { b.pairs(3, func(_, e *entry) { e.cents *= 100 }) }},
	{"wider dates 30", func(b *books) {
		b.pairs(15, func(_, e *entry) {
			e.day = e.day.AddDate(0, 0, map[time.Weekday]int{time.Thursday: 2, time.Friday: 2}[e.day.Weekday()]+2)
		})
	}},
	{"tidied reference 22", func(b *books) {
		b.pairs(11, func(_, e *entry) { e.ref = strings.Replace(e.ref, "INV-", "inv 00", 1) })
	}},
	{"reference in text 20", func(b *books) { b.pairs(10, func(_, e *entry) { e.ref, e.memo = "", "=paid "+e.ref+", thanks" }) }},
	{"reversals 10", func(b *books) {
		for range 5 {
			e := b.sale()
			b.add(plan.Right, e)
			e.cents, e.name, e.memo, e.account = -e.cents, b.word(), b.word(), b.word()
			b.add(plan.Right, e)
		}
	}},
	{"groups 42", func(b *books) { b.split(6, 6, func(sale, payment *entry) { sale.ref = payment.ref }) }},
	{"tolerance 26", func(b *books) {
		b.pairs(13, func(_, e *entry) { e.cents += []int64{-5, -4, -3, -2, -1, 1, 2, 3, 4, 5}[b.serial/2%10] })
	}},
	{"tidied reference 2 18 weak", func(b *books) { b.pairs(9, func(_, e *entry) { e.ref = strings.Replace(e.ref, "INV-", "PAY/", 1) }) }},
	{"similar name 16 weak", func(b *books) {
		b.pairs(8, func(shop, e *entry) { e.ref, e.name = "", strings.ToUpper(shop.name[1:]) })
	}},
	{"subsets 28 weak", func(b *books) {
		b.split(7, 3, func(sale, payment *entry) {
			payment.account = "C" + payment.ref
			unpaid := b.sale()
			sale.account, unpaid.account, unpaid.currency = payment.account, payment.account, payment.currency
			b.add(plan.Left, unpaid)
		})
	}},
	{"same amount 28 weak", func(b *books) { b.pairs(14, func(_, e *entry) { e.ref, e.day = "", e.day.AddDate(0, 0, b.IntN(3)) }) }},
}

func (b *books) noise(n int) {
	for range 4 * n {
		switch fate := b.IntN(4); fate {
		case plan.Left, plan.Right:
			b.add(fate, b.sale())
		case 2:
			b.pairs(1, func(_, e *entry) { e.cents = b.price() })
		default:
			b.pairs(1, func(_, _ *entry) {})
		}
	}
}

func TestEachPattern(t *testing.T) {
	for _, p := range patterns {
		t.Run(p.want, func(t *testing.T) {
			b := newBooks(1)
			b.noise(10)
			p.plant(b)
			if got, want := outlined(b.advise(t, "", usual)), strings.Replace(p.want, " 2 ", " ", 1); got != want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestPatternsTogether(t *testing.T) {
	for _, some := range [][2]int{{0, 10}, {4, len(patterns)}} {
		b := newBooks(2)
		b.noise(30)
		var want []string
		for _, p := range patterns[some[0]:some[1]] {
			p.plant(b)
			want = append(want, p.want)
		}
		if got := outlined(b.advise(t, "", usual)); got != strings.Join(want, "; ") {
			t.Errorf("got  %s\nwant %s", got, strings.Join(want, "; "))
		}
	}
}

func TestBusinessDays(t *testing.T) {
	b := newBooks(3)
	b.pairs(5, func(shop, bank *entry) {
		shop.day = time.Date(2026, 11, 6, 0, 0, 0, 0, time.UTC)
		bank.day = shop.day.AddDate(0, 0, 3)
	})
	if a := b.advise(t, "", usual); len(a.Proposals) != 1 || !strings.Contains(a.Proposals[0].YAML, "business_days(shop.day, bank.day) between 0 and 1") {
		t.Errorf("got %+v", a.Proposals)
	}
}

func TestOtherPlans(t *testing.T) {
	fee := func(_, e *entry) { e.cents -= 30 }
	for name, c := range map[string]struct {
		rules, passes, want string
		plant               func(b *books)
	}{
		"optional rows clear breaks, and are none": {
			`"optional when name = 'x'"`, usual, "fee 15", func(b *books) {
				b.pairs(5, fee)
				b.pairs(5, func(_, e *entry) { e.cents, e.name = e.cents-30, "x" })
			},
		},
		"agree has used its pairs up": {
			"", "- {where: shop.ref = bank.ref, agree: shop.amount = bank.amount}",
			"tidied reference 8; A pass with agree: used up 10 breaks, which no later pass can reach. To clear them, loosen its agree:.", func(b *books) {
				b.pairs(5, fee)
				b.pairs(4, func(_, e *entry) { e.ref = strings.ToLower(e.ref) })
			},
		},
		"opposite signs": {
			"", "  - where: [shop.ref = bank.ref, shop.amount = -bank.amount]", "rate 16; groups 20", func(b *books) {
				b.pairs(8, func(_, e *entry) { e.cents -= (e.cents + 50) / 100 })
				b.split(5, 3, func(sale, payment *entry) { sale.ref = payment.ref })
				for i := range b.sides[plan.Right] {
					b.sides[plan.Right][i].cents *= -1
				}
			},
		},
		"a fee on each row of a group": {
			"", "- {shape: many-to-one, where: [shop.ref = bank.ref, sum(shop.amount) = bank.amount]}", "fee 35", func(b *books) {
				for sales := 2; sales <= 7; sales++ {
					b.split(1, sales, func(sale, payment *entry) { sale.ref, payment.cents = payment.ref, payment.cents-20 })
				}
				b.pairs(1, func(_, e *entry) { e.cents -= 20 })
			},
		},
		"each day's takings": {
			"", usual, "groups 24 weak", func(b *books) {
				b.split(4, 5, func(sale, payment *entry) {
					payment.day = time.Date(2026, 11, 3+len(b.sides[plan.Right]), 0, 0, 0, 0, time.UTC)
					sale.day = payment.day.AddDate(0, 0, -1)
				})
			},
		},
		"cleaning leaves spaces and truth values": {
			`"set ref = replace(ref, '_', ' ')", "set big = amount > 0"`, "- where: [shop.ref = bank.ref, shop.big, shop.amount = bank.amount]", "fee 10", func(b *books) {
				b.pairs(5, func(shop, e *entry) { shop.ref, e.ref, e.cents = "+"+e.ref, "+"+e.ref, e.cents-30 })
				b.pairs(1, func(_, e *entry) { e.ref, e.cents = e.ref+"_", e.cents-30 })
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooks(4)
			c.plant(b)
			if got := outlined(b.advise(t, c.rules, c.passes)); got != c.want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestUnrelatedBreaksGetNoProposal(t *testing.T) {
	for name, price := range map[string]func(b *books) int64{
		"any amount":    func(b *books) int64 { return b.Int64N(200_000) - 50_000 },
		"round amounts": func(b *books) int64 { return 500 * (1 + b.Int64N(100)) },
		"a price list":  func(b *books) int64 { return []int64{499, 999, 1499, 1999, 2999, -999}[b.IntN(6)] },
	} {
		for seed := range *seeds {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				b := newBooks(seed)
				b.price = func() int64 { return price(b) }
				b.noise([]int{10, 100, 700, 4, 30, 300}[seed%6])
				if got := outlined(b.advise(t, "", usual)); got != "" {
					t.Errorf("got %s", got)
				}
			})
		}
	}
}
