# Each province sends its billing records, and its bank a statement. By morning they are checked, matched, settled and reported.
flow: night
owner: billing-desk
timezone: Asia/Shanghai
partitions: [guangdong, hunan, sichuan]
priority: important
defaults: {retries: 2, retry_after: 5s, timeout: 30m}
tasks:
  arrive:
    each: partition
    arrive: {files: "in/{partition}/billing-{date}.csv", marker: .sha256, deadline: 4h}
  backup:
    each: partition
    needs: arrive
    backup: "archive/{partition}"
  validate:
    each: partition
    needs: backup
    validate: {checksum: .sha256}

  load:
    each: partition
    needs: validate
    load:
      fields: {ref: text, phone: text, product: text, home: text, due: decimal(2)}
      into: ods.top_ups
      partition: {day: date, province: partition}
      quality:
        - not_null: [ref, due]
        - unique: ref
        # A file that was cut short before its checksum was made passes every check but this.
        - drift: 25%
        - range: {column: due, max: 450}
          strength: weak

  # These follow the tasks that write what they read, with no needs.
  model:
    sql:
      file: daily.sql
      into: dw.daily
      partition: {day: date}
      quality:
        - total: {column: billed, table: ods.top_ups, to: due, partition: {day: date}}
  export:
    export:
      query: select province, product, top_ups, billed from dw.daily where day = :date order by province, product
      to: "out/daily-{date}.csv"
      checksum: sha256

  statement:
    each: partition
    arrive: {files: "in/{partition}/bank-{date}.csv", still: 0s, deadline: 4h}
  reconcile:
    each: partition
    needs: statement
    reconcile: {plan: top-ups.yaml, min_match_rate: 95%}
  settle:
    settle: terms.yaml
