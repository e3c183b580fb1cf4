package netting

import (
	"math/bits"
	"slices"

	"github.com/tieout/tieout/internal/books/settle/money"
)

// mostSearched is how many balances are searched in full. The problem is NP-hard, and each one more doubles the work.
const mostSearched = 16

// Fewest settles the balances in as few payments as it can find. A circle of n balances that
// add up to zero takes n-1 payments, so the task is to find the most circles.
func (d Debts) Fewest() []Debt {
	net := Debts{}
	for currency, balances := range d.balances() {
		circles, rest := opposites(balances)
		if len(rest) <= mostSearched {
			circles = append(circles, search(rest)...)
		} else {
			circles = append(circles, rest)
		}
		for _, circle := range circles {
			net.settle(currency, circle)
		}
	}
	return net.Gross()
}

// opposites pairs the balances that cancel exactly, which some best answer always does.
func opposites(balances []balance) (pairs [][]balance, rest []balance) {
	waiting, paired := map[money.Amount][]int{}, make([]bool, len(balances))
	for i, b := range balances {
		if others := waiting[b.owed.Neg()]; len(others) > 0 {
			waiting[b.owed.Neg()], paired[i], paired[others[0]] = others[1:], true, true
			pairs = append(pairs, []balance{balances[others[0]], b})
		} else {
			waiting[b.owed] = append(waiting[b.owed], i)
		}
	}
	for i, b := range balances {
		if !paired[i] {
			rest = append(rest, b)
		}
	}
	return pairs, rest
}

// search finds the order of the balances in which their running sum is zero most often, and cuts it there.
func search(balances []balance) (circles [][]balance) {
	sums, zeros, last := make([]money.Amount, 1<<len(balances)), make([]int8, 1<<len(balances)), make([]int8, 1<<len(balances))
	for set := 1; set < len(sums); set++ {
		sums[set], zeros[set] = sums[set&(set-1)].Add(balances[bits.TrailingZeros(uint(set))].owed), -1
		for i := range balances {
			if set>>i&1 == 1 && zeros[set^1<<i] > zeros[set] {
				zeros[set], last[set] = zeros[set^1<<i], int8(i)
			}
		}
		if sums[set].IsZero() {
			zeros[set]++
		}
	}
	var circle []balance
	for set := len(sums) - 1; set > 0; {
		circle = append(circle, balances[last[set]])
		if set ^= 1 << last[set]; sums[set].IsZero() {
			circles, circle = append(circles, circle), nil
		}
	}
	return circles
}

// settle has those who owe most pay those who are owed most. Each payment finishes at least one of them.
func (d Debts) settle(currency string, circle []balance) {
	slices.SortStableFunc(circle, func(a, b balance) int { return a.owed.Cmp(b.owed) })
	for i, j := 0, len(circle)-1; i < j; {
		debtor, creditor := &circle[i], &circle[j]
		paid := creditor.owed
		if debtor.owed.Neg().Cmp(paid) < 0 {
			paid = debtor.owed.Neg()
		}
		d.Add(Pair{currency, debtor.party, creditor.party}, paid)
		if debtor.owed = debtor.owed.Add(paid); debtor.owed.IsZero() {
			i++
		}
		if creditor.owed = creditor.owed.Sub(paid); creditor.owed.IsZero() {
			j--
		}
	}
}
