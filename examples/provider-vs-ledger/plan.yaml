# A payment provider's daily files against a ledger, in two currencies.
# Run it with --date 2026-11-30.
name: provider-vs-ledger
sides:
  provider:
    from: balance-{date:%Y%m%d}-*.csv
    fields:
      id: text
      created: timestamp
      category: text
      currency: text
      gross: decimal(2)
      fee: decimal(2)
      invoice: {type: text, column: "metadata[invoice]"}
    amount: gross - fee
    currency: currency
    clean:
      - drop when category = 'payout'     # a transfer, which the bank's statement proves
      - set day = date(created at time zone 'Europe/Berlin')
  ledger:
    from: ledger.csv                      # semicolons and decimal commas need no settings
    fields:
      voucher: text
      day: date
      invoice: text
      currency: text
      debit: decimal(2)
      credit: decimal(2)
    amount: net
    currency: currency
    clean:
      - keep when day = :date
      - set net = coalesce(debit, 0) - coalesce(credit, 0)
      - sum net by voucher                # a sale and its fee are two postings
match:
  - name: invoice
    where:
      - provider.invoice = ledger.invoice
      - upper(provider.currency) = ledger.currency
      - sign(provider.gross) = sign(ledger.net)
    agree:
      - provider.gross - provider.fee = ledger.net
      - provider.day = ledger.day
