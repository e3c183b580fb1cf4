name: payments
state: var/state
heartbeat: 250ms
retention: 1d12h
slice: 1m
chunk: 1_000
kafka:
  url: kafka://broker.example
  replication: 3
  compression: zstd
leases:
  connection: control
  term: 5s
sources:
  shop: postgres://capture@db.example/shop
  pay-{08..10}:
    url: mysql://pay-{08..10}.example:{3301..3303}
    replicas:
      - mysql://pay-{08..10}-b.example
    markers: ops.marks
  core:
    url: kafka://theirs.example
    format: goldengate
    topics: [core.trades]
    lateness: 30s
    zone: Asia/Shanghai
    types:
      AMOUNT: decimal(18, 2)
    decimals: precise
    widths: {CORE.TRADES: 12}
    skip: [core.trades/0/41]
tables:
  orders:
    from: public.orders
    sources: shop
    omit: [card_number]
  trades:
    from: [pay_*.trade_*, core.trades]
    except: pay_*.trade_*_old
    sources: [pay-*, core]
    key: [id]
    namespace: "{source}/{database}"
    partition_by: [merchant_id]
    partitions: 16
  refunds:
    from: pay_*.refund_*
    sources: [core, "pay-{08..10}"]
sinks:
  warehouse: postgres://dwh.example/copy
  lake: ./lake
  alerts:
    url: https://alerts.example/hook
    kind: webhook
    tables: [re*]
    since: 2026-11-30T09:00:00+01:00
    secret: HOOK_SECRET
  theirs:
    kind: debezium
    schemas: true
