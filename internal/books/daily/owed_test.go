package daily_test

import (
	"fmt"
	"math/big"
	"path/filepath"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/terms"
)

// Each reference is a merchant, who pays a tenth to the platform.
const someTerms = `name: payouts
sources: [{plan: sb, side: shop, payer: till, payee: ref, currency: EUR}]
fees: [{name: commission, to: platform, percent: 10}]
parties:
  till: &account {account: "1", bic: COBADEFFXXX}
  platform: *account
  a: *account
  b: *account
  c: *account
  d: *account
`

// settle pays whatever is owed now.
func (d *desk) settle() {
	d.Helper()
	d.settleBy(someTerms)
}

func (d *desk) settleBy(text string) {
	d.Helper()
	t, err := terms.Parse(filepath.Join(d.dir, "terms.yaml"), []byte(text), nil)
	must(d, err)
	draft, err := settle.Prepare(d.Context(), d.Session, t, "2026-11", settle.Options{})
	if must(d, err); draft.ID != 0 {
		_, err = settle.Approve(d.Context(), bookstest.As(d.Session, "bo"), draft.ID, "")
		must(d, err)
	}
}

func (d *desk) totals() []settle.Total {
	d.Helper()
	totals, err := settle.Owed(d.Context(), d.Session, "")
	must(d, err)
	return totals.Parties
}

// owed settles, checks that all the settlements together have paid once for each matched row, and returns their totals.
func (d *desk) owed() (lines []string) {
	d.Helper()
	d.settle()
	left := map[string]*big.Rat{}
	add := func(party, amount string, tenths int64) {
		n, _ := new(big.Rat).SetString(amount)
		if n.Mul(n, big.NewRat(tenths, 10)); left[party] != nil {
			n.Add(n, left[party])
		}
		left[party] = n
	}
	for _, f := range d.facts() {
		if f.Side == "shop" && f.matchedOn != "" {
			add(f.name[len("shop 1 "):][:1], f.Amount, 9)
			add("platform", f.Amount, 1)
			add("till", f.Amount, -10)
		}
	}
	for _, t := range d.totals() {
		add(t.Party, t.Net, -10)
		lines = append(lines, fmt.Sprint(t))
	}
	for party, n := range left {
		if n.Sign() != 0 {
			d.Fatalf("%s is still owed %s", party, n.FloatString(2))
		}
	}
	return lines
}
