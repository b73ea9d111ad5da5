-- Refund references, claims on external ids, and whether an order is safe to ship. No status changes.

alter table refunds
    add reference text collate "C",
    add may_be_reversal boolean not null default false;
insert into allowed_transitions values ('REFUND', 'SUCCEEDED', 'WITHDRAWN');

alter table payments add id_used_by text collate "C";

-- The oldest use claims an id. Orders that already share one are left as they are.
insert into idempotency_keys (key, fingerprint, subject_id)
select distinct on (1)
    format('externalId:%s:%s:%s', u.subject, left(encode(sha256(convert_to(u.value, 'UTF8')), 'hex'), 32), o.owner),
    '', o.id
from (
    select 'payment', gateway_payment_id, id, created_at from payments where amount_captured > 0
    union all select 'refund', gateway_refund_id, payment_id, created_at from refunds
    union all select 'dispute', gateway_dispute_id, payment_id, created_at from disputes
) u (subject, value, payment_id, created_at)
join payments p on p.id = u.payment_id and p.gateway = 'external'
join orders o on o.id = p.order_id
where u.value is not null
order by 1, u.created_at;

-- The rules of domain/orders/fulfillment.py, so that an unchanged order emits no event.
alter table orders add is_fulfillable boolean not null default false;
update orders o set is_fulfillable = true
where status in ('PAID', 'PARTIALLY_REFUNDED', 'DISPUTE_LOST') and (paid_by is null or (
    not was_refunded
    and (
        select sum(p.amount_captured - p.amount_reserved - p.amount_lost) > 0 and not bool_or(p.is_capture_unconfirmed)
        from payments p where p.order_id = o.id and (p.id = o.paid_by or p.pays_as_part)
    )
    and not exists (
        select from anomalies a join payments p on p.order_id = o.id and (p.id = o.paid_by or p.pays_as_part)
        where a.order_id = o.id and a.open
            and a.kind in (
                'CONFLICTING_REPORT', 'RECONCILIATION_MISMATCH', 'REFUND_EXCEEDS_CAPTURE', 'UNKNOWN_STATUS', 'UNMATCHED_REPORT'
            )
            and (a.payment_id is null or a.payment_id = p.id
                or (a.kind = 'RECONCILIATION_MISMATCH' and a.payment_id = p.first_attempt_id))
    )
    and not exists (
        select from parked_reports r
        where r.order_id = o.id and r.due_at is not null and r.payment_id is null and r.report ->> 'type' <> 'payment'
    )
));

-- An open chargeback alerts before its deadline, unless that time has already passed.
alter table disputes add alerted_deadline timestamptz;
update disputes set alerted_deadline = respond_by
where respond_by - interval '48 hours' <= (select now() + clock_offset_seconds * interval '1 second' from installation);
update orders o set due_at = least(o.due_at, d.alert_at)
from (
    select order_id, min(respond_by) - interval '48 hours' as alert_at from disputes
    where kind = 'CHARGEBACK' and status = 'OPEN' and respond_by is not null and alerted_deadline is null group by order_id
) d
where d.order_id = o.id;
