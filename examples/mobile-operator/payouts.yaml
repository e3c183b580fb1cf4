# The second link: the marketplace's sales, less its commission, against each day's payout.
name: payouts
grace: 2 days
sides:
  marketplace:
    from: marketplace/{date}.csv
    fields: {sale_id: text, payout: text, province: text, net: decimal(2)}
    amount: net
    currency: 'CNY'
    continues: {plan: orders, side: marketplace, on: [sale_id]}
  bank:
    from: alder/headquarters/{date}.xml
    format: camt053
    amount: amount
    currency: currency
match:
  - name: payout
    shape: many-to-one
    where:
      - marketplace.payout = bank.reference
      - sum(marketplace.net) = bank.amount
breaks:
  - {assign: treasury}
