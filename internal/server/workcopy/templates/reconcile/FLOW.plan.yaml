name: $FLOW
sides:
  bank:
    from: in/bank-{date}.csv
    fields: {ref: text, amount: decimal(2)}
    amount: amount
  ledger:
    from: in/ledger-{date}.csv
    fields: {ref: text, amount: decimal(2)}
    amount: amount
match:
  - name: reference
    where: bank.ref = ledger.ref
    agree: bank.amount = ledger.amount
