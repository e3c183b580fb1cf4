# What the rules of plan.yaml are meant to do. Run these with: tieout test plan.yaml
defaults:
  shop: {sold_on: 2026-11-23, store: WEB, customer: Harbour Cafe, qty: 1}
  bank: {booked: 2026-11-24, payer: HARBOUR CAFE}
cases:
  - name: the lines of an order are paid together
    given:
      shop:
        coffee:  {order_no: SO-1, price: 24.50, qty: 6}
        filters: {order_no: SO-1, price: 4.20, qty: 5}
      bank:
        payment: {memo: so-1 thank you, paid: 168.00}
    expect:
      matches:
        - {shop: [coffee, filters], bank: payment, pass: exact}
      fields:
        shop: {coffee: {total: 168.00}}
        bank: {payment: {ref: SO-1}}

  - name: five cents are rounding, and six are not
    given:
      shop:
        - {order_no: SO-1, price: 39.95}
        - {order_no: SO-2, price: 39.94}
      bank:
        - {memo: SO-1, paid: 40.00}
        - {memo: SO-2, paid: 40.00}
    expect:
      matches:
        - {shop: 1, bank: 1, pass: rounded, difference: -0.05}
      breaks:
        - {shop: 2, reason: differs}
        - {bank: 2, reason: differs}

  - name: a payment that fits two orders is left to a person
    given:
      shop:
        - {order_no: SO-1, price: 98.00}
        - {order_no: SO-2, price: 98.00}
      bank:
        - {memo: Coffee, paid: 98.00}
    expect:
      matches: []
      breaks:
        - {shop: 1, reason: ambiguous}
        - {shop: 2, reason: ambiguous}
        - {bank: 1, reason: ambiguous}

  - name: the bank's own file, with an entry twice and a fee
    given:
      shop:
        order: {order_no: SO-1, price: 144.00}
      bank: |
        Entry,Booking date,Counterparty,Details,Amount
        7733,2026-11-25,NORTHSIDE GYM,Inv SO-1,144.00
        7733,2026-11-25,NORTHSIDE GYM,Inv SO-1,144.00
        7741,2026-11-30,,Account fee,-12.00
    expect:
      matches:
        - {shop: order, bank: 2}
      breaks: []
      dropped:
        - {bank: 3, rule: dedupe}
        - {bank: 4, rule: Account fee}

  - name: an order without a price stops the run
    given:
      shop:
        - {order_no: SO-1}
    expect:
      error: price
