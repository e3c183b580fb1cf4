# Every order of the web shop is paid by card through PayPretend, in euros or dollars.
name: card-payments
description: The web shop's orders against PayPretend's charges, with its fees
grace: 1 day                      # an order at 23:59 is charged on the next day
sides:
  shop:
    from: shop/{date}.csv
    fields:
      order_no: text
      placed: timestamp
      email: text
      currency: text
      total: decimal(2)
    amount: total
    currency: currency
    clean:
      - drop when order_no like 'TEST-%'
      - set fee = round(total * 0.014, 2) + 0.25    # what the contract allows
  provider:
    from: paypretend/{date}.csv
    fields:
      charge: text
      order_no: text
      placed: timestamp
      email: text
      currency: text
      gross: decimal(2)
      fee: decimal(2)
    amount: gross
    currency: currency
    clean:
      - set currency = upper(currency)
# Two rows that are left with one order number are shown side by side.
key: shop.order_no = provider.order_no
match:
  - name: order number
    where:
      - shop.order_no = provider.order_no
      - shop.currency = provider.currency
      - shop.total = provider.gross
      - shop.fee = provider.fee
  # The shop rounds the tax of each line, and PayPretend that of the order.
  - name: rounded tax
    where:
      - shop.order_no = provider.order_no
      - shop.currency = provider.currency
      - abs(shop.total - provider.gross) <= 0.02
      - abs(shop.fee - provider.fee) <= 0.01
  # A wallet does not pass the order number on.
  - name: wallet
    ambiguous: skip
    where:
      - provider.order_no is null
      - shop.email = provider.email
      - shop.currency = provider.currency
      - shop.total = provider.gross
breaks:
  - {assign: mei, when: "reason = 'differs'"}
