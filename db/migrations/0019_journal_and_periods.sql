-- Postings without an order, the journal, closed periods, and the rollups that replace the balances table.

create table period_closes (
    closed_before timestamptz primary key,
    reason text not null,
    closed_by text not null,
    created_at timestamptz not null
);

-- Returns the end of the closed periods, and keeps it fixed until the calling transaction ends.
-- The lock is shared, so writers do not wait for each other.
create function lock_closed_before() returns timestamptz language plpgsql as $$
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        raise invalid_transaction_state using message = 'a ledger write requires the isolation level read committed';
    end if;
    perform pg_advisory_xact_lock_shared(hashtext('period_closes'));
    return (select max(closed_before) from period_closes);
end $$;

-- Returns the previous end of the closed periods. New writers queue behind the lock request, so its timeout is short.
create function close_period(new_end timestamptz, close_reason text, source text, requested_at timestamptz)
returns timestamptz language plpgsql set lock_timeout = '250ms' as $$
declare
    previous_end timestamptz;
begin
    perform pg_advisory_xact_lock(hashtext('period_closes'));
    previous_end = lock_closed_before();
    if previous_end is null or previous_end < new_end then
        insert into period_closes (closed_before, reason, closed_by, created_at)
        values (new_end, close_reason, source, requested_at);
    end if;
    return previous_end;
end $$;

-- original_effective_at is set if the entry belongs in a period that was already closed.
alter table ledger_entries add original_effective_at timestamptz;
create index ledger_entries_effective_at_idx on ledger_entries (effective_at);

-- The entries that are not part of an order's own ledger. Without an owner, they belong to the installation.
create table account_entries (
    posting_id text collate "C" not null,
    type text collate "C" not null,
    gateway text collate "C" not null,
    account text collate "C" not null,
    amount bigint not null check (amount <> 0),
    currency text collate "C" not null,
    created_at timestamptz not null,
    effective_at timestamptz not null,
    original_effective_at timestamptz,
    owner text collate "C",
    settlement_id text collate "C",
    order_id text collate "C",
    payment_id text collate "C",
    gateway_id text collate "C",
    bank_reference text
);
create index account_entries_effective_at_idx on account_entries (effective_at);
create index account_entries_settlement_id_idx on account_entries (settlement_id);

-- orders_paid is 1 when an order becomes paid, and -1 when it stops being paid at that time or through that gateway.
create table paid_order_changes (
    order_id text collate "C" not null,
    owner text collate "C" not null,
    gateway text collate "C",
    currency text collate "C" not null,
    paid_at timestamptz not null,
    effective_at timestamptz not null,
    orders_paid integer not null
);
insert into paid_order_changes
select o.id, o.owner, p.gateway, o.currency, o.paid_at, o.paid_at, 1
from orders o left join payments p on p.id = o.paid_by where o.paid_at is not null order by o.paid_at;
create index paid_order_changes_effective_at_idx on paid_order_changes (effective_at);

create trigger append_only before update or delete or truncate on period_closes execute function reject_modification();
create trigger append_only before update or delete or truncate on account_entries execute function reject_modification();
create trigger append_only before update or delete or truncate on paid_order_changes execute function reject_modification();

create view journal as
select concat_ws('_', 'pst', substr(e.payment_id, 5), e.version, nullif(e.sequence, 0)) collate "C" as posting_id,
    e.effective_at, e.original_effective_at, e.created_at, e.type, e.account, e.amount, e.currency, e.owner, p.gateway,
    e.order_id, o.reference as order_reference, e.payment_id, null::text collate "C" as settlement_id,
    p.gateway_payment_id as gateway_id, p.bank_reference
from ledger_entries e left join orders o on o.id = e.order_id left join payments p on p.id = e.payment_id
union all
select e.posting_id, e.effective_at, e.original_effective_at, e.created_at, e.type, e.account, e.amount, e.currency,
    e.owner, e.gateway, e.order_id, o.reference, e.payment_id, e.settlement_id,
    coalesce(e.gateway_id, p.gateway_payment_id), coalesce(e.bank_reference, p.bank_reference)
from account_entries e left join orders o on o.id = e.order_id left join payments p on p.id = e.payment_id;

-- Everything that the rollups sum. A row that counts paid orders has no account and no type.
create view movements as
select effective_at, owner, (select gateway from payments where id = e.payment_id) as gateway, currency, account, type,
    amount, 0 as orders_paid
from ledger_entries e
union all
select effective_at, owner, gateway, currency, account, type, amount, 0 from account_entries
union all
select effective_at, owner, gateway, currency, null, null, 0::bigint, orders_paid from paid_order_changes;

-- Each movement is in rollup_queue, or in one row of `rollups` for each width, never in both. Writers only append to
-- the queue, in their own transaction, so neither commit order nor a restore can lose or repeat a movement.
create table rollup_queue (
    starts_at timestamptz not null,
    owner text collate "C",
    gateway text collate "C",
    currency text collate "C" not null,
    account text collate "C",
    type text collate "C",
    amount numeric not null,
    orders_paid bigint not null
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
create index rollup_queue_starts_at_idx on rollup_queue (starts_at);

create table rollups (
    width_minutes integer not null,
    like rollup_queue,
    constraint rollups_key unique nulls not distinct (width_minutes, starts_at, owner, gateway, currency, account, type)
) with (fillfactor = 90);

-- A copy of domain/periods.py.
create view rollup_widths as select unnest(array[15, 120, 1440, 11520, 92160]) as width_minutes;

create function get_bucket_start(at timestamptz, width_minutes integer default 15) returns timestamptz
language sql immutable
return date_bin(width_minutes * interval '1 minute', at, timestamptz '0001-01-01Z');

-- Moves up to max_count rows from the queue to the rollups, and returns their number.
-- The plan is cached while the queue is short, and must not scan a later backlog for each batch.
create function roll_up(max_count integer) returns integer language plpgsql
set jit = off set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    row_count integer;
begin
    if not pg_try_advisory_xact_lock(hashtext('rollups')) then
        return 0;
    end if;
    with dequeued as (
        delete from rollup_queue where ctid = any(array(select ctid from rollup_queue order by starts_at limit max_count))
        returning *
    ), upserted as (
        insert into rollups as r (width_minutes, starts_at, owner, gateway, currency, account, type, amount, orders_paid)
        select width_minutes, get_bucket_start(starts_at, width_minutes), owner, gateway, currency, account, type,
            sum(amount), sum(orders_paid)
        from dequeued, rollup_widths group by 1, 2, 3, 4, 5, 6, 7 order by 1, 2
        on conflict on constraint rollups_key
        do update set amount = r.amount + excluded.amount, orders_paid = r.orders_paid + excluded.orders_paid
    )
    select count(*) into row_count from dequeued;
    return row_count;
end $$;

-- Recomputes the rollups. Writers wait until the calling transaction ends.
create function rebuild_rollups() returns void language plpgsql set jit = off as $$
begin
    perform pg_advisory_xact_lock(hashtext('rollups'));
    lock table rollup_queue in exclusive mode;
    delete from rollup_queue;
    delete from rollups;
    insert into rollups (width_minutes, starts_at, owner, gateway, currency, account, type, amount, orders_paid)
    select width_minutes, get_bucket_start(starts_at, width_minutes), owner, gateway, currency, account, type,
        sum(amount), sum(orders_paid)
    from rollup_widths, (
        select get_bucket_start(effective_at) as starts_at, owner, gateway, currency, account, type,
            sum(amount) as amount, sum(orders_paid) as orders_paid
        from movements group by 1, 2, 3, 4, 5, 6
    ) buckets
    group by 1, 2, 3, 4, 5, 6, 7 order by 1, 2;
end $$;

select rebuild_rollups();
drop trigger update_balances on ledger_entries;
drop function update_balances;
drop table balances;

create function check_period_is_open(earliest timestamptz) returns void language plpgsql as $$
begin
    if earliest < lock_closed_before() then
        raise check_violation using message = format('effective_at %s is in a closed period', earliest);
    end if;
end $$;

create function enqueue_ledger_entries() returns trigger language plpgsql as $$
begin
    if exists (
        select from written group by payment_id, version, sequence, type, effective_at, currency having sum(amount) <> 0
    ) then
        raise check_violation using message = 'a posting must sum to zero';
    end if;
    perform check_period_is_open(min(effective_at)) from written;
    insert into rollup_queue (starts_at, owner, gateway, currency, account, type, amount, orders_paid)
    select get_bucket_start(effective_at), owner, (select gateway from payments where id = e.payment_id), currency,
        account, type, sum(amount), 0
    from written e group by 1, 2, 3, 4, 5, 6;
    return null;
end $$;

create trigger enqueue after insert on ledger_entries referencing new table as written
execute function enqueue_ledger_entries();

create function enqueue_account_entries() returns trigger language plpgsql as $$
begin
    if exists (
        select from written group by posting_id, owner, gateway, type, effective_at, currency having sum(amount) <> 0
    ) then
        raise check_violation using message = 'a posting must sum to zero';
    end if;
    perform check_period_is_open(min(effective_at)) from written;
    insert into rollup_queue (starts_at, owner, gateway, currency, account, type, amount, orders_paid)
    select get_bucket_start(effective_at), owner, gateway, currency, account, type, sum(amount), 0
    from written group by 1, 2, 3, 4, 5, 6;
    return null;
end $$;

create trigger enqueue after insert on account_entries referencing new table as written
execute function enqueue_account_entries();

create type paid_order_change as (
    order_id text, owner text, paid_by text, currency text, paid_at timestamptz, orders_paid integer
);

create function record_paid_order_changes() returns trigger language plpgsql as $$
declare
    changes paid_order_change[];
begin
    if tg_op = 'INSERT' then
        changes = array(
            select (id, owner, paid_by, currency, paid_at, 1)::paid_order_change from written where paid_at is not null
        );
    else
        changes = array(
            select (id, owner, paid_by, currency, paid_at, sum(sign))::paid_order_change from (
                select id, owner, paid_by, currency, paid_at, 1 as sign from written
                union all
                select id, owner, paid_by, currency, paid_at, -1 from previous
            ) versions
            where paid_at is not null group by id, owner, paid_by, currency, paid_at having sum(sign) <> 0
        );
    end if;
    if cardinality(changes) > 0 then
        with recorded as (
            insert into paid_order_changes (order_id, owner, gateway, currency, paid_at, effective_at, orders_paid)
            select order_id, owner, (select gateway from payments where id = c.paid_by), currency, paid_at,
                greatest(paid_at, (select lock_closed_before())), orders_paid
            from unnest(changes) c
            returning *
        )
        insert into rollup_queue (starts_at, owner, gateway, currency, amount, orders_paid)
        select get_bucket_start(effective_at), owner, gateway, currency, 0, sum(orders_paid)
        from recorded group by 1, 2, 3, 4;
    end if;
    return null;
end $$;

create trigger record_paid_on_insert after insert on orders referencing new table as written
execute function record_paid_order_changes();
create trigger record_paid_on_update after update on orders referencing old table as previous new table as written
execute function record_paid_order_changes();

-- Restate netted postings.
-- An existing posting may net a capture with a refund, under one type and date. For each payment whose entries
-- therefore misstate its gross amounts, these postings replace the entries with the separate movements.
-- No balance changes.
with netted as (
    select p.*, o.owner, p.id is not distinct from o.paid_by as is_paying
    from payments p join orders o on o.id = p.order_id left join (
        select payment_id,
            sum(amount) filter (where type like 'CAPTURE%') as captured,
            -sum(amount) filter (where type like 'REFUND%') as refunded,
            -sum(amount) filter (where type like 'DISPUTE%') as charged_back
        from ledger_entries where account like 'gateway:%' group by payment_id
    ) e on e.payment_id = p.id
    where (p.amount_captured, p.amount_refunded, p.amount_disputed + p.amount_lost)
        <> (coalesce(e.captured, 0), coalesce(e.refunded, 0), coalesce(e.charged_back, 0))
), restated as (
    select e.payment_id, e.effective_at, e.type, e.account, -e.amount as amount
    from ledger_entries e join netted p on p.id = e.payment_id
    union all
    select p.id, m.effective_at, m.type, side.account, side.amount
    from netted p join (
        select id, captured_at, 'CAPTURE', 'sales', amount_captured from netted
        union all
        select payment_id, succeeded_at, 'REFUND', 'refunds', -amount from refunds where status = 'SUCCEEDED'
        union all
        select payment_id, opened_at, 'DISPUTE_OPENED', 'disputed', -amount from disputes
        where kind = 'CHARGEBACK' and status in ('OPEN', 'LOST')
    ) m (payment_id, effective_at, type, account, amount) on m.payment_id = p.id,
    lateral (values
        ('gateway:' || p.gateway, m.amount),
        (case when p.is_paying or m.account = 'disputed' then m.account else 'owed_to_customers' end, -m.amount)
    ) side (account, amount)
), remainders as (
    -- What moved between the other accounts afterward, such as a lost dispute or a cancellation.
    select payment_id, account, -sum(amount) as amount,
        max(max(effective_at)) over (partition by payment_id) as effective_at,
        bool_or(account = 'disputed' and sum(amount) <> 0) over (partition by payment_id) as is_dispute
    from restated group by payment_id, account
), entries as (
    select payment_id, effective_at, type, account, sum(amount) as amount from (
        select * from restated
        union all
        select payment_id, effective_at, case when is_dispute then 'DISPUTE_LOST' else 'CANCELLATION' end, account, amount
        from remainders
    ) parts group by 1, 2, 3, 4 having sum(amount) <> 0
)
insert into account_entries (
    posting_id, type, gateway, account, amount, currency, created_at, effective_at, owner, order_id, payment_id
)
select concat_ws('_', 'pst', substr(p.id, 5), 0, dense_rank() over (partition by p.id order by e.effective_at, e.type)),
    e.type, p.gateway, e.account, e.amount, p.currency, greatest(now(), e.effective_at), e.effective_at, p.owner,
    p.order_id, p.id
from entries e join netted p on p.id = e.payment_id;
