flow: $FLOW
owner: $OWNER
defaults: {retries: 2, timeout: 30m}
tasks:
  # Change this task, or add others and delete it.
  first:
    sql:
      query: select 1 as answer
      into: dw.$SUMMARY
      partition: {day: date}
