package proof

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// Random jobs fit in one batch. Here the groups and the text index span many.
func TestGroupsAndNamesOverManyBatches(t *testing.T) {
	t.Parallel()
	d, j := newDice(1), ledgers()
	shop, bank := j.sides[0], j.sides[1]
	name := func() string {
		return strings.Join(some(d, 5, "ka", "ro", "min", "ta", "le", "son", "vi", "华", "信", " ", "del", "or"), "") + "x"
	}
	paid := map[string]int{}
	for i := range 2400 {
		payout, n := "payout "+strconv.Itoa(d.IntN(3)), d.IntN(5000)-500
		if i%3 == 0 {
			payout = fmt.Sprintf("INV-%d", i)
		}
		payer := "a" + name()
		shop.enter(payout, payer, n)
		switch paid[payout] += n; i % 600 {
		case 0:
			bank.enter("paid "+payout+" thanks", "none", n)
		case 3:
			bank.enter("unknown", strings.ToUpper(payer[1:]), n+n/100)
		}
	}
	bank.enter("payout 0", "none", paid["payout 0"])
	bank.enter("payout 1", "none", paid["payout 1"]+1)
	bank.enter("payout 2", "none", paid["payout 2"])
	bank.enter("INV-6 INV-1506 INV-2397", "none", paid["INV-6"]+paid["INV-2397"])

	due, received := shop.named("n"), bank.named("n")
	adds := equal(total(0, due), received)
	adds.summed = true
	mentioned := mention("contains_word", bank.named("k"), shop.named("k"))
	score := similarity(shop.named("s"), bank.named("s"))
	alike := tolerance(compare(score, ">=", numeral("0.8")), minus(numeral("1"), score))
	near := tolerance(compare(abs(minus(due, received)), "<=", times(abs(due), numeral("0.02"))), minus(due, received))
	j.passes = []pass{
		{name: "payouts", many: [2]bool{true, false}, where: []condition{j.on("k"), adds}},
		{name: "invoices", many: [2]bool{true, false}, subset: 3, where: []condition{{term: startsWith(shop.named("k"), "INV"), filters: 1}, mentioned, adds}},
		{name: "names", skip: true, where: []condition{alike, near}},
	}
	blocks := tight
	blocks.Tuning.IndexBytes = 20_000
	got := figuresOf(j.written().prove(t, blocks, plain).summary)
	for name, least := range map[string]int{"payouts": 2, "invoices": 5, "names": 3} {
		if matches := got.get(name, "matches"); matches.Cmp(whole(least)) < 0 {
			t.Errorf("%s made %v matches, want at least %d", name, matches, least)
		}
	}
}
