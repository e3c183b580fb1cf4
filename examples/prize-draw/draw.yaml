# Players collect five kinds of card, combine them, and win a share of a pool. All of this must hold before the money leaves.
name: draw
capture: shards.yaml

# Every prize that is marked paid has its payment, and the other way round.
window: 2s
sides:
  prize:
    from: {table: prizes}
    time: committed
    fields: {id: integer, winner: integer, amount: decimal(2), status: text}
    amount: amount
    clean:
      - drop when status <> 'paid'
  bank:
    from: {table: payments}
    time: committed
    fields: {memo: text, paid: decimal(2)}
    amount: paid
    clean:
      - set prize_id = try_cast(split_part(memo, ' ', 2) as integer)
match:
  - name: exact
    where:
      - prize.id = bank.prize_id
      - prize.amount = bank.paid

invariants:
  transfer:
    description: The payer's balance falls, and the payee's rises, by a transfer's amount
    of:
      transfer: {changes: transfers, where: op = 'insert', by: id}
      payer: {changes: accounts, where: after.balance < before.balance, by: last_transfer}
      payee: {changes: accounts, where: after.balance > before.balance, by: last_transfer}
    within: 2s
    check:
      - payer.id = transfer.payer
      - payee.id = transfer.payee
      - payer.before.balance - payer.after.balance = transfer.amount
      - payee.after.balance - payee.before.balance = transfer.amount

  pool:
    description: The prizes paid never exceed their pool
    of:
      pool: {rows: pools, by: id}
      prize: {rows: prizes, where: status = 'paid', by: pool_id}
    check: sum(prize.amount) <= pool.size

  five-cards:
    description: A combined card consumes five different cards
    of:
      combined: {rows: combined_cards, by: id}
      card: {rows: card_uses, by: combined_id}
    within: 2s
    check:
      - count(combined) = 1
      - count(card) = 5
      - count(distinct card.kind) = 5

  card-used-once:
    rows: card_uses
    by: card_id
    check: count(*) = 1

  paid-stays-paid:
    changes: prizes
    where: before.status = 'paid'
    check: after.status = 'paid'

alerts:
  desk:
    kind: webhook
    url_env: DRAW_ALERT_URL
    secret: DRAW_ALERT_SECRET
    every: 1s
