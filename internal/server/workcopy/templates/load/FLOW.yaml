flow: $FLOW
about: Loads a daily file into a table, and totals it.
owner: $OWNER
timezone: UTC
schedule: {cron: "0 6 * * *", date: yesterday}
defaults: {retries: 2, timeout: 30m}
tasks:
  # Paths start from the workspace's files. A trial reads those of development.
  wait:
    arrive:
      files: "in/$FLOW-{date}.csv"
      deadline: 2h
  check:
    needs: wait
    validate:
      seen: refuse # the same content under another date
  load:
    needs: check
    load:
      fields: {ref: text, account: text, amount: decimal(2)}
      into: ods.$TABLE
      partition: {day: date}
      quality:
        - not_null: [ref, amount]
        - unique: ref
  # This reads the table that load writes, so it follows that by itself.
  totals:
    sql:
      file: totals.sql
      into: dw.$SUMMARY
      partition: {day: date}
