name: insurer
description: Today's policies, for the managers.
capture: core.yaml
partitions: 2

wide:
  policies:
    from: policy
    where: status <> 'Q'   # a quote is no policy yet
    children:
      riders:
        table: rider
        on: policy_id
        aggregates:
          count: count(*)
          premium: coalesce(sum(premium), 0)
      payments:
        table: payment
        on: policy_id
        aggregates:
          total: coalesce(sum(amount), 0)
          latest: last(amount order by paid_on)
      claims:
        table: claim
        on: policy_no = policy.policy_no
        aggregates:
          pending: count(*) filter (where status = 'open')
          paid: coalesce(sum(amount) filter (where status = 'paid'), 0)
    lookups:
      agent: {on: agent_id}
      branch: {on: agent.branch_id}
      product: {table: code, on: type = 'product' and code = policy.product}
      status: {table: code, on: type = 'status' and code = policy.status}
    columns:
      id: id
      policy_no: policy_no
      issued_on: issued_on
      product: product.label
      status: status.label
      agent: agent.name
      branch: branch.name
      region: branch.region
      riders: riders.count
      premium: policy.premium + riders.premium
      collected: payments.total
      latest_payment: payments.latest
      open_claims: claims.pending
      claims_paid: claims.paid
    quality:
      has_agent: agent is not null
      positive_premium: policy.premium > 0

metrics:
  book: |
    select count(*) as policies, sum(premium) as premium, sum(collected) as collected,
           sum(claims_paid) as claims_paid, sum(open_claims) as open_claims
    from policies
  by_branch: |
    select region, branch, count(*) as policies, sum(premium) as premium, round(avg(premium), 2) as average
    from policies
    where status = 'In force'
    group by region, branch
  by_product: |
    select product, count(*) as policies, sum(collected) as collected, sum(claims_paid) as claims_paid,
           round(sum(claims_paid) / sum(collected), 3) as loss_ratio
    from policies
    group by product
  by_day: |
    select issued_on, count(*) as policies, sum(premium) as premium
    from policies
    group by issued_on

warehouses:
  local: {file: insurer.duckdb, every: 500ms}
