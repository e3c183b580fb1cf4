package workload

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
)

const subsetsPlan = `name: subsets
sides:
  orders:
    from: orders.csv
    fields: {customer: text, due: decimal(2)}
    amount: due
  ledger:
    from: ledger.csv
    fields: {customer: text, paid: decimal(2)}
    amount: paid
match:
  - name: subset
    shape: many-to-one
    subset: 5
    where:
      - orders.customer = ledger.customer
      - sum(orders.due) = ledger.paid
`

// Subsets writes customers with 200 invoices each, a fifth of them negative, and one payment.
//
// A third have everyday amounts, of which many subsets fit. A third have amounts so far apart
// that only the planted subset does, and a third a payment that none fits, so that
// the whole search is needed. The truth is that of a plain search.
func Subsets(dir string, rows, seed uint64) error {
	const candidates = 200
	customers, random := max(rows/candidates, 1), rand.New(rand.NewPCG(seed, 0))
	truth := Truth{
		Read:   Counts{"orders": int64(customers * candidates), "ledger": int64(customers)},
		Breaks: Counts{"orders": int64(customers * candidates), "ledger": int64(customers)},
		Passes: Counts{"subset": 0},
	}
	var orders, ledger bytes.Buffer
	for customer := range customers {
		largest := []int{1e6, 1e12, 1e12}[customer%3]
		amounts, paid := make([]int, candidates), 0
		for i := range amounts {
			amounts[i] = random.IntN(largest) - largest/5
			fmt.Fprintf(&orders, "C%d,%s\n", customer, money(amounts[i]))
		}
		for _, i := range random.Perm(candidates)[:min(5, 7-customer/3%7)] {
			paid += amounts[i]
		}
		if customer%3 == 2 {
			paid++
		}
		fmt.Fprintf(&ledger, "C%d,%s\n", customer, money(paid))
		if best := earliestSmallestSubset(amounts, paid); best != nil {
			truth.Passes["subset"]++
			truth.Breaks["ledger"]--
			for _, i := range best {
				truth.Breaks["orders"]--
				truth.Links += link(customer*candidates+uint64(i), customer)
			}
		}
	}
	err := writeFiles(dir, map[string]func(*bufio.Writer){
		"orders.csv": func(w *bufio.Writer) { w.WriteString("customer,due\n" + orders.String()) },
		"ledger.csv": func(w *bufio.Writer) { w.WriteString("customer,paid\n" + ledger.String()) },
		PlanFile:     func(w *bufio.Writer) { w.WriteString(subsetsPlan) },
	})
	if err != nil {
		return err
	}
	return truth.write(dir)
}

// earliestSmallestSubset tries every subset of up to five in order, but looks up the last two rows of each.
func earliestSmallestSubset(amounts []int, target int) []int {
	if i := slices.Index(amounts, target); i >= 0 {
		return []int{i}
	}
	pairs := map[int][][2]int{}
	for i := range amounts {
		for j := i + 1; j < len(amounts); j++ {
			pairs[amounts[i]+amounts[j]] = append(pairs[amounts[i]+amounts[j]], [2]int{i, j})
		}
	}
	var search func(from, size, lacking int) []int
	search = func(from, size, lacking int) []int {
		if size == 2 {
			for _, pair := range pairs[lacking] {
				if pair[0] >= from {
					return []int{pair[0], pair[1]}
				}
			}
			return nil
		}
		for i := from; i < len(amounts); i++ {
			if rest := search(i+1, size-1, lacking-amounts[i]); rest != nil {
				return append(rest, i)
			}
		}
		return nil
	}
	for size := 2; size <= 5; size++ {
		if found := search(0, size, target); found != nil {
			return found
		}
	}
	return nil
}
