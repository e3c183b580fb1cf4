package daily_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/breaks"
)

const codes = "lookups: {codes: {from: codes.csv, fields: {ref: text, code: text}, key: ref}}\n"

func (d *desk) codes(rows string) {
	d.write("codes.csv", "ref,code\n"+strings.ReplaceAll(rows, " ", "\n"))
}

func TestALookupCorrectsThePayeesOfAClosedDate(t *testing.T) {
	d := newDesk(t, codes+cleaned(`"set owner = lookup('codes', 'code', ref)"`)+"match: [{where: shop.ref = bank.ref}]")
	pays := func(want string) {
		t.Helper()
		d.settleBy(strings.Replace(someTerms, "payee: ref", "payee: owner", 1))
		if got := fmt.Sprint(d.totals()); got != "["+want+" {platform EUR 31.00 0.00} {till EUR -310.00 0.00}]" {
			t.Fatalf("the parties have had %s, want %s", got, want)
		}
		d.audit()
	}
	// The rows are matched at once, within the period, after it and by hand, and one stays as it is.
	const shop, bank = "p,10 q,20 r,40 s,80 t,160", "p,10 t,160 x,80"
	d.codes("p,a q,a r,a s,a t,a")
	d.run(1, shop, bank)
	d.run(2, "", "q,20")
	d.decide(breaks.Match, d.ids("shop 1 s,80", "bank 1 x,80")...)
	d.run(3, "", "r,40")
	d.close(2)
	pays("{a EUR 279.00 0.00}")

	d.codes("p,b q,b r,b s,b t,a")
	r := d.run(1, "t,160 s,80 r,40 q,20 p,10", bank)
	pays("{a EUR 144.00 0.00} {b EUR 135.00 0.00}")
	d.says(r, "shop: 0 rows added, 0 removed, 4 changed")
	d.isQuiet(r)
	d.expect("shop 1 p,10 cleared 3", "bank 1 p,10 cleared 3", "shop 1 q,20 cleared 3", "bank 2 q,20 cleared 3", "shop 1 r,40 cleared 3", "bank 3 r,40 paired 3",
		"shop 1 s,80 matched 2", "bank 1 x,80 matched 2", "shop 1 t,160 paired 1", "bank 1 t,160 paired 1")

	// A row that goes and comes back has the fields of its return.
	d.run(1, "q,20 r,40 s,80 t,160", bank)
	d.codes("p,c q,b r,b s,b t,a")
	d.run(1, shop, bank)
	pays("{a EUR 144.00 0.00} {b EUR 126.00 0.00} {c EUR 9.00 0.00}")
}

func TestALookupCorrectsTheMatchesOfAClosedDate(t *testing.T) {
	d := newDesk(t, codes+cleaned(`"set code = lookup('codes', 'code', ref)", "optional when try_lookup('codes', 'code', upper(ref)) = 'free'"`)+"match: [{where: shop.code = bank.ref}]")
	d.codes("a,x b,none c,none C,free")
	d.run(1, "a,1 b,1 c,1", "x,1")
	d.close(1)
	d.codes("a,none b,x c,none")
	d.run(1, "a,1 b,1 c,1", "x,1")
	d.expect("shop 1 a,1 open", "shop 1 b,1 cleared 2", "bank 1 x,1 cleared 2", "shop 1 c,1 open")
	d.audit()
}

func TestALookupThatAPassReadsDrawsAWarningOnAClosedDate(t *testing.T) {
	d := newDesk(t, codes+sides+`match: [{name: coded, where: "try_lookup('codes', 'code', shop.ref) = bank.ref"}]`)
	d.codes("a,x")
	d.run(1, "a,1 b,1", "x,1 y,1")
	d.close(1)
	d.isQuiet(d.run(1, "b,1 a,1", "x,1 y,1"))
	d.codes("b,y")
	d.says(d.run(1, "b,1 a,1", "x,1 y,1"), `"codes" has changed, and the pass "coded" reads it`)
	d.expect("shop 1 a,1 paired 1", "bank 1 x,1 paired 1", "shop 1 b,1 cleared 2", "bank 1 y,1 cleared 2")
}
