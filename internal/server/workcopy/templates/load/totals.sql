select account, count(*) as records, sum(amount) as total
from ods.$TABLE
where day = :date
group by account
