package workload

import (
	"bufio"
	"fmt"
)

const oneKeyPlan = `name: one-key
sides:
  orders:
    from: orders.csv
    fields: {id: text, account: text, amount: decimal(2)}
    amount: amount
  ledger:
    from: ledger.csv
    fields: {id: text, account: text, amount: decimal(2)}
    amount: amount
match:
  - name: near
    where:
      - orders.account = ledger.account
      - abs(orders.amount - ledger.amount) <= 0.05
`

// OneKey writes a job that hashing cannot split: every row has the same key.
//
// Amounts lie closer together than the tolerance, so each row has several
// candidates, and they chain into one connected set in which all can pair. One
// row in a hundred is a stray, out of reach of the whole other side.
func OneKey(dir string, rows, seed uint64) error {
	const (
		step   = 3 // cents from one amount to the next
		margin = 1000
	)
	strays := rows / 100
	paired := rows - strays
	side := func(order func(uint64) uint64, amount func(uint64) int) func(*bufio.Writer) {
		return func(w *bufio.Writer) {
			w.WriteString("id,account,amount\n")
			for i := range rows {
				fmt.Fprintf(w, "%010d,1001,%s\n", i, money(amount(order(i))))
			}
		}
	}
	once := func(i uint64) uint64 { return shuffled(i, rows) }
	twice := func(i uint64) uint64 { return once(once(i)) }
	err := writeFiles(dir, map[string]func(*bufio.Writer){
		"orders.csv": side(once, func(n uint64) int {
			if n >= paired {
				return -margin - int(n)
			}
			return step * int(n)
		}),
		"ledger.csv": side(twice, func(n uint64) int {
			if n >= paired {
				return margin + step*int(n)
			}
			return step*int(n) + int(mix(seed<<40+n)%step)
		}),
		PlanFile: func(w *bufio.Writer) { w.WriteString(oneKeyPlan) },
	})
	if err != nil {
		return err
	}
	return Truth{
		Read:   Counts{"orders": int64(rows), "ledger": int64(rows)},
		Passes: Counts{"near": int64(paired)},
		Breaks: Counts{"orders": int64(strays), "ledger": int64(strays)},
	}.write(dir)
}
