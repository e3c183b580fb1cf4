# One table of a PostgreSQL on this machine, with no Kafka. With the password in PGPASSWORD:
#
#   createdb shop && psql shop -f examples/capture/shop.sql
#   tieout capture check examples/capture/shop.yaml
#   tieout capture examples/capture/shop.yaml &
#   tieout tail examples/capture/shop.yaml
sources:
  shop: postgres://localhost/shop
tables:
  orders: public.orders
sinks:
  lake:
    folder: shop-lake
    every: 5s
