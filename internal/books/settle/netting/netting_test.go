package netting

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/tieout/tieout/internal/books/settle/money"
)

// least tries every way to hand the first balance on to another party.
func least(owed []money.Amount) int {
	if len(owed) == 0 {
		return 0
	} else if owed[0].IsZero() {
		return least(owed[1:])
	}
	best := len(owed)
	for i := 1; i < len(owed); i++ {
		owed[i] = owed[i].Add(owed[0])
		best = min(best, 1+least(owed[1:]))
		owed[i] = owed[i].Sub(owed[0])
	}
	return best
}

func TestEveryMethodKeepsTheBalancesAndFewestIsLeast(t *testing.T) {
	for seed := range uint64(300) {
		r, debts := rand.New(rand.NewPCG(seed, 1)), Debts{}
		parties := []int{4, 8, 60}[seed%3]
		for range parties + r.IntN(parties) {
			debts.Add(Pair{"EUR", fmt.Sprint(r.IntN(parties)), fmt.Sprint(r.IntN(parties))}, money.Of(r.Int64N(int64(parties*parties/4))-1))
		}
		for method, payments := range [][]Debt{debts.Gross(), debts.Bilateral(), debts.Through("0"), debts.Through("house"), debts.Fewest()} {
			paid := Debts{}
			for _, p := range payments {
				if paid.Add(p.Pair, p.Amount); p.Amount.IsNegative() || p.Amount.IsZero() {
					t.Fatalf("seed %d: method %d pays %v", seed, method, p)
				}
			}
			if !reflect.DeepEqual(paid.balances(), debts.balances()) {
				t.Fatalf("seed %d: method %d changes the balances", seed, method)
			}
		}
		var owed []money.Amount
		for _, b := range debts.balances()["EUR"] {
			owed = append(owed, b.owed)
		}
		if got := len(debts.Fewest()); got > max(len(owed)-1, 0) || parties <= mostSearched && got != least(owed) {
			t.Fatalf("seed %d: %d payments settle %v", seed, got, owed)
		}
	}
}
