# A web shop's order lines against its bank statement, for one week.
name: shop-vs-bank
sides:
  shop:
    from: orders.csv
    fields:
      order_no: text
      sold_on: date
      store: text
      customer: text
      price: decimal(2)
      qty: integer
    amount: total
    clean:
      - drop when store like 'TEST%'
      - set total = price * qty
      - sum total, qty by order_no        # an order has a line for each item, and is paid once
  bank:
    from: bank.csv
    fields:
      entry: {type: text, column: Entry}
      booked: {type: date, column: Booking date}
      payer: {type: text, column: Counterparty}
      memo: {type: text, column: Details}
      paid: {type: decimal(2), column: Amount}
    amount: paid
    clean:
      - dedupe by entry                   # two downloads overlapped
      - set ref = regexp_extract(upper(memo), 'SO-[0-9]+')
      - optional when memo = 'Account fee'
match:
  - name: exact
    where:
      - shop.order_no = bank.ref
      - shop.total = bank.paid
  - name: rounded
    where:
      - shop.order_no = bank.ref
      - abs(shop.total - bank.paid) <= 0.05
      - bank.booked - shop.sold_on between 0 and 3
  - name: no reference
    ambiguous: skip                       # leave it to a person if two orders fit
    where:
      - upper(shop.customer) = bank.payer
      - shop.total = bank.paid
      - bank.ref is null
      - bank.booked - shop.sold_on between 0 and 3
