# A province's billing system against the three banks that collect its top-ups.
name: top-ups
partition: "{province}"
grace: 1 day                              # a payment at 23:59 is in tomorrow's statement
sides:
  billing:
    from: billing/{partition}/{date}.csv
    fields: {ref: text, bank: text, home: text, paid_at: timestamp, due: decimal(2)}
    amount: due
    currency: 'CNY'
  banks:
    from:
      - {from: "alder/{partition}/{date}.xml", format: camt053}
      - {from: "birch/{partition}/{date}.sta", format: mt940}
      - from: cedar/{partition}/{date}.csv
        fields: {account: text, date: date, reference: text, amount: decimal(2), currency: text, balance: decimal(2)}
        balance: {running: balance, account: account}
    amount: amount
    currency: currency
match:
  - name: reference
    where: billing.ref = banks.reference
    agree: billing.due = banks.amount
breaks:
  - {write_off: 0.10, side: banks, when: "reference = 'INTEREST'"}
  - {assign: billing-desk, side: billing}
  - {assign: treasury, side: banks}
