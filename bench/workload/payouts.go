package workload

import (
	"bufio"
	"fmt"
)

const payoutsPlan = `name: payouts
sides:
  orders:
    from: orders.csv
    fields: {payout: text, net: decimal(2), sold_on: date}
    amount: net
  ledger:
    from: ledger.csv
    fields: {ref: text, paid: decimal(2), booked: date}
    amount: paid
match:
  - name: payout
    shape: %s
    where:
      - orders.payout = ledger.ref
      - %s = ledger.paid
      - ledger.booked - orders.sold_on between 0 and 7
`

// Payouts returns a job in which so many sales, scattered over their file, make each payout.
// With one, it is the same job for a one-to-one pass. One payout in a hundred is a cent short.
func Payouts(salesEach uint64) Generator {
	return func(dir string, rows, seed uint64) error {
		payouts := max(rows/salesEach, 1)
		cents := func(sale uint64) int { return int(mix(seed<<40+sale)%100_000) - 2000 }
		isShort := func(i uint64) bool { return i%100 == 7 }
		truth := Truth{Read: Counts{"orders": int64(rows), "ledger": int64(payouts)}, Passes: Counts{"payout": 0}, Breaks: Counts{"orders": 0, "ledger": 0}}
		plan := fmt.Sprintf(payoutsPlan, "many-to-one", "sum(orders.net)")
		if salesEach == 1 {
			plan = fmt.Sprintf(payoutsPlan, "one-to-one", "orders.net")
		}
		for i := range rows {
			if payout := shuffled(i, rows) % payouts; isShort(payout) {
				truth.Breaks["orders"]++
			} else {
				truth.Links += link(i, payout)
			}
		}
		err := writeFiles(dir, map[string]func(*bufio.Writer){
			"orders.csv": func(w *bufio.Writer) {
				w.WriteString("id,payout,net,sold_on\n")
				for i := range rows {
					sale := shuffled(i, rows)
					fmt.Fprintf(w, "S%010d,PO%010d,%s,2026-11-%02d\n", sale, shuffled(sale%payouts, payouts), money(cents(sale)), 20+mix(sale)%5)
				}
			},
			"ledger.csv": func(w *bufio.Writer) {
				w.WriteString("ref,paid,booked\n")
				for i := range payouts {
					total := 0
					for sale := i; sale < rows; sale += payouts {
						total += cents(sale)
					}
					if isShort(i) {
						total--
						truth.Breaks["ledger"]++
					} else {
						truth.Passes["payout"]++
					}
					fmt.Fprintf(w, "PO%010d,%s,2026-11-26\n", shuffled(i, payouts), money(total))
				}
			},
			PlanFile: func(w *bufio.Writer) { w.WriteString(plan) },
		})
		if err != nil {
			return err
		}
		return truth.write(dir)
	}
}
