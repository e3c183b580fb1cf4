# Each franchise store is a partition, with books of its own.
name: store-takings
description: Each store's till against its card terminal
grace: 1 day                      # the terminal closes its day before the store does
sides:
  till:
    from: "{partition}/till-{date}.csv"
    fields:
      receipt: text
      sold: timestamp
      item: text
      total: decimal(2)
    amount: total
    currency: 'EUR'
  terminal:
    from: "{partition}/terminal-{date}.csv"
    fields:
      approval: text
      receipt: text
      card: text
      paid: decimal(2)
    amount: paid
    currency: 'EUR'
match:
  - name: receipt
    where: till.receipt = terminal.receipt
    agree: till.total = terminal.paid
