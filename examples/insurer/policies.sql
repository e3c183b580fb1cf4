-- The wide table, as one query on the source.
select p.id, p.policy_no, p.issued_on, pr.label as product, st.label as status,
       a.name as agent, b.name as branch, b.region,
       coalesce(r.riders, 0) as riders,
       p.premium + coalesce(r.premium, 0) as premium,
       coalesce(y.total, 0.00) as collected,
       l.amount as latest_payment,
       coalesce(c.pending, 0) as open_claims,
       coalesce(c.paid, 0.00) as claims_paid
from insurer.policy p
left join (select policy_id, count(*) as riders, sum(premium) as premium from insurer.rider group by policy_id) r on r.policy_id = p.id
left join (select policy_id, sum(amount) as total from insurer.payment group by policy_id) y on y.policy_id = p.id
left join (
    select policy_id, amount, row_number() over (partition by policy_id order by paid_on desc, id desc) as place from insurer.payment
) l on l.policy_id = p.id and l.place = 1
left join (
    select policy_no, count(case when status = 'open' then 1 end) as pending, sum(case when status = 'paid' then amount end) as paid
    from insurer.claim group by policy_no
) c on c.policy_no = p.policy_no
left join insurer.agent a on a.id = p.agent_id
left join insurer.branch b on b.id = a.branch_id
left join insurer.code pr on pr.type = 'product' and pr.code = p.product
left join insurer.code st on st.type = 'status' and st.code = p.status
where p.status <> 'Q'
  and a.name is not null and p.premium > 0
