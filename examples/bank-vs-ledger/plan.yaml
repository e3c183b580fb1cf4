# Expected receipts against a bank statement, where payers seldom quote a clean reference.
# The passes go from the strongest evidence to the weakest, and amount and date alone are never enough.
# A condition marked &name is used again further down as *name.
name: bank-vs-ledger

lookups:
  accounts:                     # the bank accounts that we have on file for customers
    from: accounts.csv
    fields: {account: text, customer_no: text}
    key: account
  invoices:                     # the ledger again, to tell whose invoice a payment quotes
    from: ledger.csv
    fields: {document: text, customer_no: text, customer: text}
    key: document
  fees:                         # the acquirer's tariff, in tiers
    from: fees.csv
    fields: {channel: text, from_amount: decimal(2), percent: decimal(2), fixed: decimal(2)}
    key: channel
    lower_bound: from_amount

calendars:
  bank:
    holidays: {from: holidays.csv, fields: {day: date, bank_is: text}, where: bank_is = 'closed'}
    workdays: {from: holidays.csv, fields: {day: date, bank_is: text}, where: bank_is = 'open'}

sides:
  ledger:
    from: ledger.csv
    fields: {document: text, kind: text, customer_no: text, customer: text, amount: decimal(2), due: date, batch: text}
    amount: amount
    clean:
      - set number = right(document, 6)
      - set has_cents = amount <> floor(amount)         # such an amount is seldom shared by chance
      - set payable = add_business_days(due - 1, 1)     # the first day on which the bank could book it
      # What would arrive through the acquirer. Refunds carry no fee.
      - set channel = case kind when 'sale' then 'settlement' else 'card' end
      - set net = amount
      - set net = amount - round(amount * lookup('fees', 'percent', channel, amount) / 100, 2)
          - lookup('fees', 'fixed', channel, amount) when amount > 0
  bank:
    from: bank.csv
    fields: {entry: text, booked: date, channel: text, amount: decimal(2), payer: text, account: text, reference: text, memo: text}
    amount: amount
    clean:
      # The first invoice number, however it is spaced, or six digits that stand alone.
      - set text = upper(halfwidth(concat(reference, ' ', memo)))
      - set number = coalesce(regexp_extract(text, '2026\W*([\dOL]{3,7})', 1), regexp_extract(text, '^\d{6}\b'))
      - set number = replace(replace(number, 'O', '0'), 'L', '1')
      # What banks add to a name. similarity() sees to case, accents, word order and legal forms.
      - set name = regexp_replace(payer, '^(支付宝-|MR/MS |The )|(（个人）| Group|..分公司)$', '', 'g')
      - set name = regexp_replace(name, '^(.+)（(..)）', '\2\1')
      - set name = regexp_replace(name, '^(..)市', '\1')
      # Who pays, by the account or else by the invoice quoted. A mistyped number is often someone else's.
      - set holder = try_lookup('accounts', 'customer_no', account)
      - set quoted = try_lookup('invoices', 'customer_no', 'INV-2026-' || number)
      - set customer_no = coalesce(holder, quoted)
      - set confirmed = coalesce(holder = quoted, similarity(name, try_lookup('invoices', 'customer', 'INV-2026-' || number)) >= 0.75, false)

match:
  # A returned payment goes first, or it would settle the invoice.
  - name: returned payment
    offset: bank
    where:
      - minus.channel = 'transfer'
      - plus.payer is not distinct from minus.payer
      - plus.account is not distinct from minus.account
      - minus.reference is null or plus.reference = minus.reference
      - business_days(plus.booked, minus.booked) between 0 and 5
  - name: settlement
    shape: many-to-one
    group_by: ledger.batch
    where:
      - bank.channel = 'settlement'
      - sum(ledger.net) = bank.amount
      - business_days(ledger.due, bank.booked) between 1 and 3

  # Payments that quote their invoice.
  - name: number
    where:
      - &number ledger.number = bank.number
      - &amount ledger.amount = bank.amount
      - &window business_days(ledger.payable, bank.booked) between -3 and 15
      - bank.confirmed or ledger.has_cents or (bank.holder is null and business_days(ledger.payable, bank.booked) between 0 and 5)
  - name: number, card fee
    where:
      - *number
      - &card bank.channel = 'card' and abs(ledger.net - bank.amount) <= 0.01
      - *window
  - name: number, wire fee
    where:
      - *number
      - &wire bank.channel = 'wire' and ledger.amount - bank.amount between 0 and 200
      - *window
  - name: number, instalments
    shape: one-to-many
    subset: 4
    where:
      - *number
      - &instalments ledger.amount = sum(bank.amount) and bank.amount < ledger.amount
        and business_days(ledger.payable, bank.booked) between -3 and 40

  # From here on nothing names the invoice, so a row with two candidates is left for a person.
  - name: cancelled invoice
    offset: ledger
    ambiguous: skip
    where:
      - minus.kind = 'reversal'
      - plus.customer_no = minus.customer_no
      - minus.due - plus.due between 0 and 7

  # One invoice. The narrow window comes first, since it tells one week's subscription from the next.
  - name: customer, on time
    ambiguous: skip
    where:
      - &customer ledger.customer_no = bank.customer_no
      - *amount
      - &on_time business_days(ledger.payable, bank.booked) between 0 and 2
      # A number that is neither in the ledger nor like this one is of some older invoice.
      - &not_older bank.number is null or bank.quoted is not null or similarity(ledger.number, bank.number) >= 0.5
  - name: name, on time
    ambiguous: skip
    where:
      - *amount
      - *on_time
      - &name similarity(ledger.customer, bank.name) >= 0.85 and coalesce(ledger.customer_no = bank.holder, true)
      - *not_older
  - name: name
    ambiguous: skip
    where: [*amount, *window, *name, *not_older]
  - name: customer
    ambiguous: skip
    where: [*customer, *amount, *window, *not_older]
  - name: name, card fee
    ambiguous: skip
    where: [*card, *window, *name, *not_older]
  - name: name, wire fee
    ambiguous: skip
    where: [*wire, *window, *name, *not_older]
  - name: faint name
    ambiguous: skip
    where: [*amount, ledger.has_cents, *window, "similarity(ledger.customer, bank.name) >= 0.6", *not_older]
  - name: mistyped number
    ambiguous: skip
    where: [*amount, ledger.has_cents, *window, "similarity(ledger.number, bank.number) >= 0.65"]

  # Sums come last: the fewer rows are left, the fewer add up by chance.
  - name: customer, instalments
    shape: one-to-many
    subset: 4
    ambiguous: skip
    where: [*customer, *instalments, *not_older]
  - name: name, instalments
    shape: one-to-many
    subset: 4
    ambiguous: skip
    where: [*name, *instalments, *not_older]
  - name: customer, several invoices      # and credit notes, which are negative
    shape: many-to-one
    subset: 5
    ambiguous: skip
    where:
      - *customer
      - &several sum(ledger.amount) = bank.amount and ledger.amount <> bank.amount
        and business_days(ledger.payable, bank.booked) between -3 and 30
      - *not_older
  - name: name, several invoices
    shape: many-to-one
    subset: 5
    group_by: ledger.customer_no
    ambiguous: skip
    where: [*name, *several, *not_older]

  # For whoever works through the breaks.
  - name: same amount
    suggest: true
    where: [*amount, ledger.has_cents, *window]
