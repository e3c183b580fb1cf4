-- Put a table of yours in place of the sample rows. The business date is :date.
select channel, sum(amount) as total
from (values ('card', 120.50), ('card', 80.00), ('transfer', 310.25)) as sample (channel, amount)
group by channel
