package settle_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
)

var seeds = flag.Int("seeds", 6, "how many random histories to play")

type dice struct{ *rand.Rand }

func (d dice) pick(of ...string) string { return of[d.IntN(len(of))] }

func (d dice) rate(from, until, party string) rate {
	r := rate{from: from, until: until, party: party, graduated: d.IntN(2) == 0, minimum: d.pick("", "1", "2"), cap: d.pick("", "2", "30")}
	for _, upTo := range []string{"10", "100", ""}[d.IntN(3):] {
		r.bands = append(r.bands, band{upTo, d.pick("0", "0.5", "2.9", "12.345678", "50"), d.pick("0", "0", "1", "3")})
	}
	return r
}

func (d dice) model() *model {
	m := &model{
		rounding: d.pick("half_up", "half_even", "down", "up"), holdPercent: d.pick("0", "7.5", "100"), holdDays: 1 + d.IntN(4),
		netting: d.pick("none", "bilateral", "multilateral", "multilateral\nclearing: house"),
	}
	shareable := []string{"net", "gross"}
	for i := range d.IntN(4) {
		f := fee{
			name: fmt.Sprint("fee", i), to: d.pick("platform", "payer", "partition"), chargedTo: d.pick("payee", "payee", "payer"),
			refunds: d.pick("returned", "kept", "charged"), onlyCards: d.IntN(3) == 0, monthly: d.IntN(3) == 0,
		}
		change := "2026-12-01"
		if !f.monthly {
			change, shareable = books.AddDays(firstDate, d.IntN(days)), append(shareable, f.name)
		}
		f.rates = []rate{d.rate(change, "", "acme"), d.rate("", books.AddDays(change, -1), ""), d.rate(change, "", "")}
		m.fees = append(m.fees, f)
	}
	for range d.IntN(3) {
		s := split{of: d.pick(shareable...), parties: []string{"payee", "partition", "house", "platform"}[d.IntN(2) : 3+d.IntN(2)]}
		for range s.parties {
			s.weights = append(s.weights, 1+d.Int64N(7))
		}
		s.last = d.IntN(len(s.parties)+2) - 2
		m.splits = append(m.splits, s)
	}
	return m
}

func (m *model) terms() string {
	var b strings.Builder
	key := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&b, "%s: %s, ", name, value)
		}
	}
	fmt.Fprintf(&b, "name: shop\nrounding: %s\nnetting: %s\nholdbacks: {name: reserve, percent: %s, days: %d}\n", m.rounding, m.netting, m.holdPercent, m.holdDays)
	b.WriteString("sources: {plan: orders, side: shop, payer: acquirer, payee: merchant, refund: kind = 'refund', sale_amount: case when kind = 'refund' then total * 3 else total end}\n")
	for i, f := range m.fees {
		if i == 0 {
			b.WriteString("fees:\n")
		}
		fmt.Fprintf(&b, "  - {name: %s, to: %s, charged_to: %s, refunds: %s, ", f.name, f.to, f.chargedTo, f.refunds)
		key("when", map[bool]string{true: "kind = 'card'"}[f.onlyCards])
		key("per", map[bool]string{true: "month"}[f.monthly])
		b.WriteString("rates: [")
		for _, r := range f.rates {
			b.WriteString("{")
			key("from", r.from)
			key("until", r.until)
			key("party", r.party)
			key("minimum", r.minimum)
			key("cap", r.cap)
			b.WriteString(map[bool]string{false: "tiers: [", true: "graduated: ["}[r.graduated])
			for _, band := range r.bands {
				b.WriteString("{")
				key("up_to", band.upTo)
				fmt.Fprintf(&b, "percent: %s, fixed: %s}, ", band.percent, band.fixed)
			}
			b.WriteString("]}, ")
		}
		b.WriteString("]}\n")
	}
	for i, s := range m.splits {
		if i == 0 {
			b.WriteString("splits:\n")
		}
		fmt.Fprintf(&b, "  - {name: split%d, of: %s, ", i, s.of)
		if s.last >= 0 {
			key("last_cent", s.parties[s.last])
		}
		var whole int64
		for _, w := range s.weights {
			whole += w
		}
		b.WriteString("shares: {")
		for n, party := range s.parties {
			key(party, fmt.Sprintf("%d/%d", s.weights[n], whole))
		}
		b.WriteString("}}\n")
	}
	return b.String()
}

const (
	firstDate = "2026-11-29"
	days      = 4
)

// order is a sale, and the date on which the bank has it; "" if on none.
type order struct {
	sale
	ref, banked string
}

// history is each partition's orders as they now stand.
type history struct {
	*shop
	dice
	orders []*order
}

func (h *history) change(o *order) {
	o.merchant, o.currency, o.kind = h.pick("acme", "globex", "initech"), h.pick("EUR", "EUR", "JPY", "KWD"), h.pick("card", "card", "cash", "refund")
	o.amount = h.pick("", "", "", "-") + h.pick("10", "100", "0", fmt.Sprintf("%d.%03d", h.IntN(20), h.IntN(1000)), fmt.Sprintf("%d.%d5", h.IntN(3000), h.IntN(100)))
	o.banked = h.pick(o.date, o.date, books.AddDays(o.date, 1), books.AddDays(o.date, 2), "")
}

func (h *history) state(date, partition string) {
	var rows []string
	for _, o := range h.orders {
		row := strings.Join([]string{o.ref, o.merchant, o.amount, o.currency, o.kind}, " ")
		if o.partition == partition && o.date == date {
			rows = append(rows, "shop: "+row)
		}
		if o.partition == partition && o.banked == date {
			rows = append(rows, "bank: "+row)
		}
	}
	h.run(date, partition, rows...)
}

// restate changes some orders of a date, and sends every file that is touched again, in any order.
func (h *history) restate(today string) {
	date, partition := books.AddDays(today, -h.IntN(books.DaysBetween(firstDate, today)+1)), h.pick("north", "south")
	for _, o := range h.orders {
		if o.date == date && o.partition == partition && h.IntN(3) == 0 {
			h.change(o)
		}
	}
	for _, later := range h.Perm(3) {
		if touched := books.AddDays(date, later); touched <= today {
			h.state(touched, partition)
		}
	}
}

func (h *history) check(m *model, through string) {
	var sales []sale
	for _, o := range h.orders {
		if o.banked != "" && o.banked <= through {
			sales = append(sales, o.sale)
		}
	}
	h.options.Memory = []int64{1 << 12, 64 << 20}[h.IntN(2)]
	if done := h.settle(m.terms(), through); done.ID != 0 && h.IntN(3) == 0 {
		h.export(done.ID)
	}
	if got, want := h.owed(), m.owed(sales, through); got != want {
		h.Fatalf("through %s the parties are owed\n%s\nand by the reference\n%s\nunder\n%s", through, got, want, m.terms())
	}
}

// TestTotalsDependOnlyOnTheFinalRowsAndTerms restates, changes the terms and cuts periods at random.
func TestTotalsDependOnlyOnTheFinalRowsAndTerms(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := &history{shop: newShop(t), dice: dice{rand.New(rand.NewPCG(seed, 6))}}
			m, through, today := h.model(), firstDate, ""
			for day := range days {
				today = books.AddDays(firstDate, day)
				for _, partition := range []string{"north", "south"} {
					for range 25 {
						o := &order{sale: sale{date: today, partition: partition}, ref: fmt.Sprint("R", len(h.orders))}
						h.change(o)
						h.orders = append(h.orders, o)
					}
					h.state(today, partition)
				}
				if h.IntN(2) == 0 {
					h.restate(today)
				}
				if h.IntN(3) == 0 {
					m = h.model()
				}
				if through = max(through, books.AddDays(today, -h.IntN(2))); h.IntN(4) > 0 {
					h.check(m, through)
				}
			}
			h.check(m, today)
			h.check(h.model(), today)
		})
	}
}
