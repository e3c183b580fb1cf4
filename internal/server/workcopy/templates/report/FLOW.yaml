flow: $FLOW
about: Builds a table with SQL, and writes it to a file.
owner: $OWNER
timezone: UTC
schedule: {cron: "0 7 * * *", date: yesterday}
defaults: {retries: 2, timeout: 30m}
tasks:
  model:
    sql:
      file: model.sql
      into: dw.$SUMMARY
      partition: {day: date}
      quality:
        - not_null: total
  # This reads the table that model writes, so it follows that by itself.
  send:
    export:
      query: select channel, total from dw.$SUMMARY where day = :date order by channel
      to: "out/$FLOW-{date}.csv"
