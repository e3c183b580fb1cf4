# A thousand MySQL servers and an Oracle, merged into three tables. Start as many processes as the load needs.
name: payments
kafka:
  url: kafka://kafka.example
  replication: 3
leases: postgres://capture@control.example/tieout

sources:
  pay-{000..999}:
    url: mysql://capture@pay-{000..999}.db.example
    replicas:
      - mysql://capture@pay-{000..999}-b.db.example
  core:
    url: kafka://kafka.example
    format: goldengate
    topics: core.ledger
    lateness: 30s
    types:
      amount: decimal(18,2)

tables:
  trades:
    from: pay_*.trade_*
    sources: pay-*
    omit: card_number
    partitions: 64
    partition_by: merchant_id
  # Each shard numbers its refunds from 1.
  refunds:
    from: pay_*.refund_*
    sources: pay-*
    namespace: "{database}.{table}"
  ledger:
    from: core.entries
    sources: core
    key: entry_no

sinks:
  warehouse: postgres://loader@dwh.example/payments
  lake: s3://lake/payments
  risk:
    url: https://risk.example/changes
    kind: webhook
    tables: refunds
    since: now
    secret: RISK_WEBHOOK_SECRET
