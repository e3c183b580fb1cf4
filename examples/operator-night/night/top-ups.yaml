name: top-ups
sides:
  billing:
    connection: warehouse
    query: select ref, home, due from ods.top_ups where day = :date and province = :partition order by ref
    fields: {ref: text, home: text, due: decimal(2)}
    amount: due
    currency: 'CNY'
  bank:
    from: in/{partition}/bank-{date}.csv
    fields: {reference: text, amount: decimal(2)}
    amount: amount
    currency: 'CNY'
match:
  - name: reference
    where: billing.ref = bank.reference
    agree: billing.due = bank.amount
