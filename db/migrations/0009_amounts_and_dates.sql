-- Discounts, surcharges, part payments, and the type and date of each posting. No balance or status changes.

alter table orders
    add description text,
    add customer_name text,
    add amount_credited bigint not null default 0,
    add are_parts_summed boolean not null default false;
alter table orders alter are_parts_summed set default true;

alter table payments
    add amount_discount bigint not null default 0,
    add amount_surcharge bigint not null default 0,
    add is_discount_stated boolean not null default false,
    add is_surcharge_stated boolean not null default false,
    add is_part boolean not null default false,
    add pays_as_part boolean not null default false,
    add amount_excluded bigint not null default 0,
    add amount_refunded_reported bigint not null default 0,
    add constraint adjustments_not_negative check (amount_discount >= 0 and amount_surcharge >= 0),
    add constraint exclusion_within_capture check (amount_excluded between 0 and amount_captured + amount_discount);

alter table gateway_orders add expires_at timestamptz;

alter table refunds
    add group_id text collate "C",
    add reduces_sale boolean not null default false;

alter table disputes add opened_at timestamptz, add changed_at timestamptz;
update disputes set opened_at = created_at, changed_at = created_at;
alter table disputes alter opened_at set not null, alter changed_at set not null;

-- A report that was dated in the future would make every later report stale.
update disputes set reported_at = i.now
from (select now() + clock_offset_seconds * interval '1 second' as now from installation) i
where reported_at > i.now;
update payments set reported_at = i.now
from (select now() + clock_offset_seconds * interval '1 second' as now from installation) i
where reported_at > i.now;

insert into allowed_transitions
select 'ORDER', from_status, to_status from (values
    ('PENDING_PAYMENT PAYMENT_PENDING PAYMENT_FAILED AUTHORIZED PAID', 'PARTIALLY_PAID'),
    ('PARTIALLY_PAID', 'PENDING_PAYMENT PAYMENT_PENDING PAYMENT_FAILED AUTHORIZED FAILED_FINAL EXPIRED CANCELLED PAID'),
    ('PARTIALLY_REFUNDED DISPUTED DISPUTE_LOST',
        'PENDING_PAYMENT PAYMENT_PENDING PAYMENT_FAILED AUTHORIZED PARTIALLY_PAID FAILED_FINAL EXPIRED')
) as listed (sources, targets), string_to_table(sources, ' ') from_status, string_to_table(targets, ' ') to_status;

-- An existing posting keeps its id through sequence 0. It may net several movements, so it takes the type and
-- date of the last event that moved its attempt's money since the attempt's previous posting.
alter table ledger_entries
    add effective_at timestamptz,
    add type text collate "C",
    add sequence integer not null default 0;
alter table ledger_entries alter sequence drop default;

alter table ledger_entries disable trigger append_only;
with postings as (
    select order_id, payment_id, version,
        lag(version, 1, 0) over (partition by payment_id order by version) as previous_version,
        coalesce(sum(amount) filter (where account = 'sales'), 0) as sales,
        bool_or(account like 'gateway:%' or account = 'disputed') as moves_money
    from ledger_entries group by order_id, payment_id, version
), movements as (
    select e.order_id, e.version, e.subject_id,
        coalesce(e.details ->> 'paymentId', e.subject_id) as payment_id,
        case
            when e.subject = 'PAYMENT' and e.to_status = 'CAPTURED' then 'CAPTURE'
            when e.subject = 'PAYMENT' then 'CAPTURE_REVERSAL'
            when e.subject = 'REFUND' and e.to_status = 'SUCCEEDED' then 'REFUND'
            when e.subject = 'REFUND' then 'REFUND_REVERSAL'
            when e.to_status = 'OPEN' then 'DISPUTE_OPENED'
            when e.to_status = 'LOST' then 'DISPUTE_LOST'
            when e.to_status is null then 'DISPUTE_REVISION'
            else 'DISPUTE_WON'
        end as type
    from events e
    where (e.subject = 'PAYMENT' and e.to_status = 'CAPTURED'
            and e.from_status in ('CREATED', 'PENDING', 'AUTHORIZED', 'FAILED', 'VOIDED'))
        or (e.subject = 'PAYMENT' and e.from_status = 'CAPTURED' and e.to_status = 'FAILED')
        or (e.subject = 'REFUND' and 'SUCCEEDED' in (e.from_status, e.to_status))
        or (e.subject = 'DISPUTE' and e.details ->> 'kind' = 'CHARGEBACK')
), typed as (
    select distinct on (p.payment_id, p.version) p.payment_id, p.version, m.subject_id,
        coalesce(m.type, case when p.sales < 0 then 'SALE' when p.sales > 0 then 'SALE_REVERSAL' else 'CANCELLATION' end)
            as type
    from postings p left join movements m on p.moves_money and m.payment_id = p.payment_id
        and m.version > p.previous_version and m.version <= p.version
    order by p.payment_id, p.version, m.version desc
), dated as (
    select t.payment_id, t.version, t.type, case t.type when 'CAPTURE' then p.captured_at else r.succeeded_at end as moved_at
    from typed t join payments p on p.id = t.payment_id left join refunds r on r.id = t.subject_id
)
update ledger_entries e set type = d.type, effective_at = least(d.moved_at, e.created_at)
from dated d where (e.payment_id, e.version) = (d.payment_id, d.version);
alter table ledger_entries enable trigger append_only;

alter table ledger_entries alter effective_at set not null, alter type set not null;

create or replace function update_balances() returns trigger language plpgsql as $$
begin
    if exists (
        select from written group by payment_id, version, sequence, type, effective_at, currency having sum(amount) <> 0
    ) then
        raise check_violation using message = 'a posting must sum to zero';
    end if;
    insert into balances as b
    select owner, account, currency, sum(amount) from written group by 1, 2, 3 order by 1, 2, 3
    on conflict (owner, account, currency) do update set amount = b.amount + excluded.amount;
    return null;
end $$;
