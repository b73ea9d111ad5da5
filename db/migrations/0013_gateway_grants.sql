-- The gateway accounts that an order is limited to, in checkout order. Null allows all of its owner's.
alter table orders add gateways json;

-- An account that is granted to a partner now requires a grant. Other owners keep the ones that they use.
with used as (
    select o.owner, array_agg(distinct p.gateway::text collate "default") as gateways
    from payments p join orders o on o.id = p.order_id
    where p.gateway in (select unnest(gateways) from api_keys where role = 'PARTNER')
        and p.gateway <> 'external'
    group by o.owner
)
update api_keys k set gateways = used.gateways
from used
where k.name = used.owner and k.role in ('BACKEND', 'ADMIN');
