name: courier-cash
description: The cash that Snail Express collected against what it paid in
grace: 1 day
sides:
  courier:
    connection: warehouse
    query: select parcel, depot, cash from ods.parcels where day = :date order by parcel
    fields: {parcel: text, depot: text, cash: decimal(2)}
    amount: cash
    currency: 'EUR'
  bank:
    from: in/courier/paid-in-{date}.csv
    fields: {parcel: text, paid: decimal(2)}
    amount: paid
    currency: 'EUR'
match:
  - name: parcel
    where:
      - courier.parcel = bank.parcel
      - abs(courier.cash - bank.paid) <= 0.02
