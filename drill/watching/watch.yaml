name: live
capture: ../shards.yaml
books: postgres://POSTGRES/books
partitions: 4
window: WINDOW

sides:
  shop:
    from: {table: orders}
    time: paid_at
    fields: {id: integer, ref: text, receipt: text, total: decimal(2), status: text, paid_at: timestamp}
    amount: total
    clean:
      - keep when status = 'paid'
  bank:
    from: {topic: TOPIC, key: entry, heartbeat: true}
    time: booked
    fields: {entry: integer, ref: text, receipt: text, paid: decimal(2), booked: timestamp}
    amount: paid
match:
  - where: [shop.ref = bank.ref, shop.total = bank.paid]
  - where: [shop.receipt = bank.receipt, shop.total = bank.paid]

invariants:
  only-added:
    changes: transfers
    check: op = 'insert'
  transfer:
    of:
      transfer: {changes: transfers, where: op = 'insert', by: id}
      payer: {changes: accounts, where: after.balance < before.balance, by: last_transfer}
      payee: {changes: accounts, where: after.balance > before.balance, by: last_transfer}
    within: WINDOW
    check:
      - payer.id = transfer.payer
      - payee.id = transfer.payee
      - payer.before.balance - payer.after.balance = transfer.amount
      - payee.after.balance - payee.before.balance = transfer.amount
  pool:
    of:
      pool: {rows: pools, by: id}
      prize: {rows: prizes, by: pool_id}
    check: sum(prize.amount) <= pool.size
  five-cards:
    rows: cards
    by: combined_id
    within: WINDOW
    check:
      - count(*) = 5
      - count(distinct kind) = 5

wide:
  policies:
    from: policy
    where: status <> 'draft'
    children:
      riders:
        table: rider
        on: policy_id
        aggregates: {count: count(*), premium: "coalesce(sum(premium), 0)", dearest: max(premium)}
      claims:
        table: claim
        on: policy_no = policy.policy_no
        aggregates:
          paid: sum(amount) filter (where status = 'paid')
          status: last(status order by id)
    lookups:
      agent: {on: agent_id}
      branch: {on: agent.branch_id}
    columns:
      - id, policy_no, status, issued_on, agent_id, reserve, rider_total, riders.*, claims.*, agent.name, branch.name
      - premium: policy.premium + riders.premium
    quality:
      positive: premium > 0
    cache: {url: "redis://VALKEY", ttl: 10m}

metrics:
  book: BOOK
  sales: SALES

warehouses:
  dwh: postgres://WAREHOUSE/postgres
  local: ./live.duckdb

alerts:
  ops: {kind: webhook, url: "WEBHOOK", secret: DRILL_ALERT_SECRET, every: 500ms, cleared: true, stalled: STALLED}
