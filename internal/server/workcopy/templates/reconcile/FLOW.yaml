flow: $FLOW
about: Waits for the statement and the ledger, keeps copies, and reconciles them.
owner: $OWNER
timezone: UTC
schedule: {cron: "0 6 * * *", date: yesterday}
defaults: {retries: 2, timeout: 30m}
tasks:
  # Paths start from the workspace's files. A trial reads those of development.
  statement:
    arrive:
      files: "in/bank-{date}.csv"
      deadline: 2h
  ledger:
    arrive:
      files: "in/ledger-{date}.csv"
      deadline: 2h
  keep:
    needs: [statement, ledger]
    backup:
      to: "archive/{date}"
  match:
    needs: keep
    reconcile:
      plan: $FLOW.plan.yaml
