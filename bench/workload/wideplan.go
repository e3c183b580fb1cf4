package workload

import (
	"fmt"
	"strings"
)

// widePlan has 653 + 61 cleaning rules, and four passes of six conditions.
func widePlan() string {
	var b strings.Builder
	b.WriteString(`name: wide
sides:
  orders:
    from: orders.csv
    fields:
      order_no: text
      merchant: text
      store: text
      order_type: text
      price: decimal(2)
      qty: integer
      returned: integer
      rebate: decimal(2)
      currency: text
      method: text
      trade_date: date
      voucher: text
      remark: text
    amount: net
    clean:
      - drop when remark like '%重复下单%'
      - drop when qty = 0
      - set currency = upper(currency)
      - set prefix = substr(order_type, 1, 2)
      - set kind = 'other'
      - set kind = 'sale' when prefix = 'XS'
      - set kind = 'refund' when prefix = 'TH'
      - set region = 'none'
`)
	for s := range stores {
		fmt.Fprintf(&b, "      - set region = '%s' when store = 'S%04d'\n", region(s), s)
	}
	b.WriteString(`      - set region = 'online' when store like '%WEB%'
      - set gross = price * (qty - returned)
      - set net = gross - rebate
      - set slip = voucher || '/' || currency
      - sum net by order_no, merchant, kind
  ledger:
    from: ledger.csv
    fields:
      entry_no: text
      ref: text
      merchant: text
      region: text
      direction: text
      cash: decimal(2)
      credit: decimal(2)
      currency: text
      channel: text
      book_date: date
      voucher: text
      status: text
    amount: cash + credit
    clean:
      - drop when status = 'void'
      - dedupe by entry_no
      - set order_no = substr(ref, 5, 16) when ref like 'PAY-%'
      - set slip = voucher || '/' || currency
      - set method = 'unknown'
      - set method = 'cash' when channel like 'X%'
`)
	for c := range channels {
		fmt.Fprintf(&b, "      - set method = '%s' when channel = 'C%02d'\n", method(c), c)
	}
	b.WriteString(`match:
  - name: exact
    where:
      - orders.order_no = ledger.order_no
      - orders.merchant = ledger.merchant
      - orders.region = ledger.region
      - orders.kind = 'sale'
      - ledger.direction = 'in'
      - orders.net = ledger.cash + ledger.credit
  - name: near
    where:
      - orders.order_no = ledger.order_no
      - orders.merchant = ledger.merchant
      - orders.currency = ledger.currency
      - orders.kind = 'sale'
      - ledger.direction = 'in'
      - abs(orders.net - (ledger.cash + ledger.credit)) <= 0.05
  - name: refund
    where:
      - orders.order_no = ledger.order_no
      - orders.merchant = ledger.merchant
      - orders.method = ledger.method
      - orders.kind = 'refund'
      - ledger.direction = 'out'
      - abs(orders.net + (ledger.cash + ledger.credit)) <= 0.01
  - name: voucher
    where:
      - orders.slip = ledger.slip
      - orders.region = ledger.region
      - orders.method = ledger.method
      - orders.kind = 'sale'
      - orders.net = ledger.cash + ledger.credit
      - abs(orders.trade_date - ledger.book_date) <= 2
`)
	return b.String()
}
