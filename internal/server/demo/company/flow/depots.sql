select depot,
       count(*) as parcels,
       count(*) filter (where days <= 2) as on_time,
       sum(cash) as cash
from ods.parcels
where day = :date
group by depot
