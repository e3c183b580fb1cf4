package settle_test

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
)

// The reference works out the totals from the final rows and terms alone, in fractions, and shares no code with the product.

type sale struct {
	date, merchant, partition, currency, kind string
	amount                                    string
}

type band struct{ upTo, percent, fixed string }

type rate struct {
	from, until, party string
	bands              []band
	graduated          bool
	minimum, cap       string
}

type fee struct {
	name, to, chargedTo, refunds string
	onlyCards, monthly           bool
	rates                        []rate // a party's own come first
}

type split struct {
	of      string
	parties []string
	weights []int64
	last    int // or -1
}

type model struct {
	rounding    string
	fees        []fee
	splits      []split
	holdPercent string
	holdDays    int
	netting     string
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString("0" + strings.TrimPrefix(text, "-"))
	return r
}

func add(a, b *big.Rat) *big.Rat { return new(big.Rat).Add(a, b) }
func sub(a, b *big.Rat) *big.Rat { return new(big.Rat).Sub(a, b) }
func mul(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
func neg(a *big.Rat) *big.Rat    { return new(big.Rat).Neg(a) }

func percent(of *big.Rat, p string) *big.Rat { return mul(mul(of, rat(p)), big.NewRat(1, 100)) }

var (
	decimals = map[string]int{"EUR": 2, "JPY": 0, "KWD": 3}
	units    = map[string]*big.Rat{"EUR": big.NewRat(1, 100), "JPY": big.NewRat(1, 1), "KWD": big.NewRat(1, 1000)}
)

// round takes a number that is not negative.
func round(x *big.Rat, rule, currency string) *big.Rat {
	n := new(big.Rat).Quo(x, units[currency])
	floor := new(big.Int).Quo(n.Num(), n.Denom())
	rest := sub(n, new(big.Rat).SetInt(floor))
	half := rest.Cmp(big.NewRat(1, 2))
	if rule == "up" && rest.Sign() > 0 || rule == "half_up" && half >= 0 || rule == "half_even" && (half > 0 || half == 0 && floor.Bit(0) == 1) {
		floor.Add(floor, big.NewInt(1))
	}
	return mul(new(big.Rat).SetInt(floor), units[currency])
}

func (m *model) price(f fee, bearer, date, currency string, amount *big.Rat) *big.Rat {
	r := f.rates[slices.IndexFunc(f.rates, func(r rate) bool {
		return (r.party == "" || r.party == bearer) && r.from <= date && (r.until == "" || date <= r.until)
	})]
	total, lower := new(big.Rat), new(big.Rat)
	for i, b := range r.bands {
		upper := amount
		if b.upTo != "" && rat(b.upTo).Cmp(amount) < 0 {
			upper = rat(b.upTo)
		}
		if reached := i == 0 || amount.Cmp(lower) > 0; reached && r.graduated {
			total = add(total, add(percent(sub(upper, lower), b.percent), rat(b.fixed)))
		} else if reached {
			total = add(percent(amount, b.percent), rat(b.fixed))
		}
		lower = rat(b.upTo)
	}
	if total.Cmp(rat(r.minimum)) < 0 {
		total = rat(r.minimum)
	}
	if r.cap != "" && total.Cmp(rat(r.cap)) > 0 {
		total = rat(r.cap)
	}
	return round(total, m.rounding, currency)
}

func (s split) share(amount *big.Rat, currency string) []*big.Rat {
	if amount.Sign() < 0 {
		parts := s.share(neg(amount), currency)
		for i := range parts {
			parts[i] = neg(parts[i])
		}
		return parts
	}
	var whole int64
	for _, w := range s.weights {
		whole += w
	}
	var parts, lost []*big.Rat
	var order []int
	left := amount
	for i, w := range s.weights {
		exact := mul(amount, big.NewRat(w, whole))
		part := round(exact, "down", currency)
		parts, lost, order, left = append(parts, part), append(lost, sub(exact, part)), append(order, i), sub(left, part)
	}
	slices.SortStableFunc(order, func(a, b int) int { return lost[b].Cmp(lost[a]) })
	for _, i := range order {
		if s.last >= 0 {
			i = s.last
		}
		if left.Sign() > 0 {
			parts[i], left = add(parts[i], units[currency]), sub(left, units[currency])
		}
	}
	return parts
}

type purse map[string]*big.Rat

func (p purse) of(key string) *big.Rat {
	if p[key] == nil {
		return new(big.Rat)
	}
	return p[key]
}

func (p purse) move(from, to string, a *big.Rat) {
	p[from] = sub(p.of(from), a)
	p[to] = add(p.of(to), a)
}

// owed spells the totals as shop.owed does.
func (m *model) owed(sales []sale, through string) string {
	net, held, volumes := purse{}, purse{}, map[[5]string]*big.Rat{}
	for _, s := range sales {
		who := func(name string) string {
			return strings.NewReplacer("payee", s.merchant, "payer", "acquirer", "partition", s.partition).Replace(name)
		}
		size := round(rat(s.amount), m.rounding, s.currency)
		refund := s.kind == "refund" || s.amount[0] == '-' && rat(s.amount).Sign() > 0
		gross, row, fees := size, purse{}, purse{}
		if refund {
			gross = neg(size)
		}
		row.move("acquirer", s.merchant, gross)
		for _, f := range m.fees {
			if f.onlyCards && s.kind != "card" || refund && f.refunds == "kept" {
				continue
			}
			a := size
			if !f.monthly {
				a = m.price(f, who(f.chargedTo), s.date, s.currency, size)
			}
			if refund && f.refunds == "returned" {
				if !f.monthly && size.Sign() == 0 {
					a = size
				} else if !f.monthly && s.kind == "refund" { // of a third of its sale
					sale := round(mul(rat(s.amount), rat("3")), m.rounding, s.currency)
					a = round(new(big.Rat).Quo(mul(m.price(f, who(f.chargedTo), s.date, s.currency, sale), size), sale), "down", s.currency)
				}
				a = neg(a)
			}
			if key := [5]string{f.name, who(f.chargedTo), who(f.to), s.date[:7], s.currency}; !f.monthly {
				row.move(who(f.chargedTo), who(f.to), a)
				fees[f.name] = a
			} else if volumes[key] == nil {
				volumes[key] = a
			} else {
				volumes[key] = add(volumes[key], a)
			}
		}
		for _, sp := range m.splits {
			owner, amount := s.merchant, row.of(s.merchant)
			if sp.of == "gross" {
				amount = gross
			} else if sp.of != "net" {
				owner, amount = who(m.fee(sp.of).to), fees.of(sp.of)
			}
			for i, part := range sp.share(amount, s.currency) {
				row.move(owner, who(sp.parties[i]), part)
			}
		}
		if key := s.merchant + " " + s.currency; !refund && row.of(s.merchant).Sign() > 0 && books.AddDays(s.date, m.holdDays) > through {
			a := round(percent(row.of(s.merchant), m.holdPercent), m.rounding, s.currency)
			row.move(s.merchant, "acquirer", a)
			held[key] = add(held.of(key), a)
		}
		for party, a := range row {
			net[party+" "+s.currency] = add(net.of(party+" "+s.currency), a)
		}
	}
	for key, volume := range volumes {
		if volume.Sign() > 0 {
			net.move(key[1]+" "+key[4], key[2]+" "+key[4], m.price(m.fee(key[0]), key[1], key[3]+"-01", key[4], volume))
		}
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(net)) {
		if places := decimals[key[len(key)-3:]]; net[key].Sign() != 0 || held.of(key).Sign() != 0 {
			fmt.Fprintln(&b, key, net[key].FloatString(places), held.of(key).FloatString(places))
		}
	}
	return b.String()
}

func (m *model) fee(name string) fee {
	return m.fees[slices.IndexFunc(m.fees, func(f fee) bool { return f.name == name })]
}
