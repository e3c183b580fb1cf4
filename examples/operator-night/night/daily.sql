select province, product, count(*) as top_ups, sum(due) as billed
from ods.top_ups
where day = :date
group by province, product
