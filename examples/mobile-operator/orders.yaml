# The first link of a chain: the operator's orders against the marketplace's sales.
name: orders
grace: 1 day
sides:
  shop:
    from: shop/{date}.csv
    fields: {order_no: text, province: text, price: decimal(2)}
    amount: price
    currency: 'CNY'
  marketplace:
    from: marketplace/{date}.csv
    fields: {sale_id: text, order_no: text, gross: decimal(2)}
    amount: gross
    currency: 'CNY'
match:
  - name: order number
    where: shop.order_no = marketplace.order_no
    agree: shop.price = marketplace.gross
breaks:
  - {assign: online-desk}
