# Sales as the web shop and the stores make them, against charges as PayPretend reports them.
name: checkout
state: state
retention: 1h
window: 10s
remember: 10m
grace: 1 day
inputs:
  sales:
    http: true
    fields: {ref: text, channel: text, item: text, total: decimal(2), refunded: decimal(2), at: timestamp}
    key: ref
    time: at
    # Nothing is judged until all four have said that they have sent it.
    heartbeat: {senders: [web, amsterdam, lisbon, vienna]}
  charges:
    http: true
    fields: {ref: text, method: text, paid: decimal(2), at: timestamp}
    key: ref
    time: at
    heartbeat: {senders: [paypretend]}
sides:
  sale:
    from: {table: sales}
    time: committed
    fields: {ref: text, channel: text, total: decimal(2)}
    amount: total
    currency: 'EUR'
  charge:
    from: {table: charges}
    time: committed
    fields: {ref: text, method: text, paid: decimal(2)}
    amount: paid
    currency: 'EUR'
match:
  - name: reference
    where:
      - sale.ref = charge.ref
      - sale.total = charge.paid
invariants:
  refund-within-total:
    description: No sale is refunded more than was paid for it
    rows: sales
    check: refunded <= total
metrics:
  takings: select count(*) as sales, sum(total) as takings, round(avg(total), 2) as average_sale from sales
  by_channel: select channel, count(*) as sales, sum(total) as takings, sum(refunded) as refunds from sales group by channel
  by_method: select method, count(*) as charges, sum(paid) as paid from charges group by method
