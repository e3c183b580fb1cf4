# PayPretend closes a batch every few charges, and pays a few batches out in one transfer.
name: payouts
description: PayPretend's batches against the statement of Fable Bank
grace: 2 days                     # a transfer may be a day or two on its way
sides:
  provider:
    from: paypretend/{date}.csv
    fields:
      batch: text
      payout: text
      charges: integer
      currency: text
      net: decimal(2)
    amount: net
    currency: currency
  bank:
    from: bank/{date}.csv
    fields:
      entry: {type: text, column: Entry}
      booked: {type: date, column: Booking date}
      details: {type: text, column: Details}
      currency: {type: text, column: Currency}
      credit: {type: decimal(2), column: Amount}
    amount: credit
    currency: currency
    clean:
      - set payout = regexp_extract(details, 'PO-[0-9]+')
match:
  - name: payout
    shape: many-to-one
    where:
      - provider.payout = bank.payout
      - sum(provider.net) = bank.credit
breaks:
  # Once its grace is over, a small charge of the bank's needs nobody's time.
  - {write_off: 5, side: bank, when: "details like 'Account fee%'"}
  - {assign: omar, when: "reason = 'differs'"}
