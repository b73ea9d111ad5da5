-- The references of refunds and disputes in the journal, and their values in closed periods.

-- The refund or dispute that an entry moves.
alter table ledger_entries add subject_id text collate "C";

-- Ledger entries posted before this time have been compared with the account's settlement lines.
alter table settlement_accounts add compared_at timestamptz;
create index anomalies_mismatched_order_idx on anomalies ((parameters ->> 'order_id'))
where kind = 'SETTLEMENT_MISMATCH';

-- The references that a payment, refund or dispute had when a period was closed, if they changed afterward.
-- A bank reference is not copied, because it may contain personal data that must remain erasable.
create table closed_references (
    subject_id text collate "C",
    closed_before timestamptz,
    gateway_id text collate "C",
    has_bank_reference boolean not null,
    primary key (subject_id, closed_before)
);

-- The trigger's argument names the column that holds the gateway's id.
create function record_closed_references() returns trigger language plpgsql as $$
declare
    period_end timestamptz = lock_closed_before();
begin
    insert into closed_references (subject_id, closed_before, gateway_id, has_bank_reference)
    select old.id, period_end, to_jsonb(old) ->> tg_argv[0], to_jsonb(old) ->> 'bank_reference' is not null
    where period_end > (
        select min(effective_at) from (
            select effective_at from ledger_entries
            where order_id = old.order_id and coalesce(subject_id, payment_id) = old.id offset 0
        ) entries
    )
    on conflict do nothing;
    return null;
end $$;

create trigger record_closed_references after update on payments for each row when (
    (old.captured_at is not null or old.corrected)
    and (old.gateway_payment_id, old.bank_reference) is distinct from (new.gateway_payment_id, new.bank_reference)
) execute function record_closed_references('gateway_payment_id');
create trigger record_closed_references after update on refunds for each row when (
    (old.gateway_refund_id, old.bank_reference) is distinct from (new.gateway_refund_id, new.bank_reference)
) execute function record_closed_references('gateway_refund_id');
create trigger record_closed_references after update on disputes for each row when (
    old.gateway_dispute_id <> new.gateway_dispute_id
) execute function record_closed_references('gateway_dispute_id');

create or replace view journal as
select e.posting_id, e.effective_at, e.original_effective_at, e.created_at, e.type, e.account, e.amount, e.currency,
    e.owner, coalesce(e.gateway, p.gateway) as gateway, e.order_id, o.reference as order_reference, e.payment_id,
    e.settlement_id,
    coalesce(e.gateway_id, case
        when c.subject_id is not null then c.gateway_id
        when e.subject_id is null then p.gateway_payment_id
        else coalesce(r.gateway_refund_id, d.gateway_dispute_id)
    end) as gateway_id,
    coalesce(e.bank_reference, case
        when not c.has_bank_reference then null
        when e.subject_id is null then p.bank_reference
        else r.bank_reference
    end) as bank_reference
from (
    select concat_ws('_', 'pst', substr(payment_id, 5), version, nullif(sequence, 0)) collate "C" as posting_id,
        effective_at, original_effective_at, created_at, type, account, amount, currency, owner,
        null::text collate "C" as gateway, order_id, payment_id, subject_id, null::text collate "C" as settlement_id,
        null::text collate "C" as gateway_id, null::text as bank_reference
    from ledger_entries
    union all
    select posting_id, effective_at, original_effective_at, created_at, type, account, amount, currency, owner,
        gateway, order_id, payment_id, null, settlement_id, gateway_id, bank_reference
    from account_entries
) e
left join orders o on o.id = e.order_id
left join payments p on p.id = e.payment_id
left join refunds r on r.id = e.subject_id
left join disputes d on d.id = e.subject_id
left join lateral (
    select * from closed_references
    where subject_id = coalesce(e.subject_id, e.payment_id) and closed_before > e.effective_at
    order by closed_before limit 1
) c on true;
