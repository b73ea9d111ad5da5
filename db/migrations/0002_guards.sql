-- What the database refuses whoever asks. The checks run once for each statement, so once for a whole batch.

-- A copy of domain/machines.py. An empty from_status is the start.
create table moves (
    subject text collate "C",
    from_status text collate "C",
    to_status text collate "C",
    primary key (subject, from_status, to_status)
);
insert into moves
select subject, from_status, string_to_table(targets, ' ') from (values
    ('ORDER', '', 'PENDING_PAYMENT'),
    ('ORDER', 'AUTHORIZED', 'CANCELLED EXPIRED FAILED_FINAL PAID PAYMENT_FAILED PAYMENT_PENDING '
        'PENDING_PAYMENT'),
    ('ORDER', 'DISPUTED', 'CANCELLED_AFTER_PAYMENT DISPUTE_LOST PAID PARTIALLY_REFUNDED '
        'REFUNDED'),
    ('ORDER', 'DISPUTE_LOST', 'CANCELLED_AFTER_PAYMENT DISPUTED FULFILLED PAID PARTIALLY_REFUNDED '
        'REFUNDED'),
    ('ORDER', 'EXPIRED', 'AUTHORIZED CANCELLED PAID'),
    ('ORDER', 'FAILED_FINAL', 'AUTHORIZED CANCELLED PAID'),
    ('ORDER', 'FULFILLED', 'RETURNED'),
    ('ORDER', 'PAID', 'AUTHORIZED CANCELLED_AFTER_PAYMENT DISPUTED DISPUTE_LOST EXPIRED '
        'FAILED_FINAL FULFILLED PARTIALLY_REFUNDED PAYMENT_FAILED '
        'PAYMENT_PENDING PENDING_PAYMENT REFUNDED'),
    ('ORDER', 'PARTIALLY_REFUNDED', 'CANCELLED_AFTER_PAYMENT DISPUTED DISPUTE_LOST FULFILLED PAID '
        'REFUNDED'),
    ('ORDER', 'PAYMENT_FAILED', 'AUTHORIZED CANCELLED EXPIRED FAILED_FINAL PAID PAYMENT_PENDING '
        'PENDING_PAYMENT'),
    ('ORDER', 'PAYMENT_PENDING', 'AUTHORIZED CANCELLED EXPIRED FAILED_FINAL PAID PAYMENT_FAILED '
        'PENDING_PAYMENT'),
    ('ORDER', 'PENDING_PAYMENT', 'AUTHORIZED CANCELLED EXPIRED FAILED_FINAL PAID PAYMENT_FAILED '
        'PAYMENT_PENDING'),
    ('ORDER', 'REFUNDED', 'CANCELLED_AFTER_PAYMENT DISPUTED DISPUTE_LOST'),
    ('PAYMENT', '', 'CREATED'),
    ('PAYMENT', 'AUTHORIZED', 'CAPTURED FAILED VOIDED'),
    ('PAYMENT', 'CAPTURED', 'DISPUTED DISPUTE_LOST DISPUTE_WON FAILED PARTIALLY_REFUNDED REFUNDED'),
    ('PAYMENT', 'CREATED', 'AUTHORIZED CAPTURED FAILED PENDING VOIDED'),
    ('PAYMENT', 'DISPUTED', 'CAPTURED DISPUTE_LOST DISPUTE_WON PARTIALLY_REFUNDED REFUNDED'),
    ('PAYMENT', 'DISPUTE_LOST', 'CAPTURED DISPUTED DISPUTE_WON PARTIALLY_REFUNDED REFUNDED'),
    ('PAYMENT', 'DISPUTE_WON', 'CAPTURED DISPUTED DISPUTE_LOST PARTIALLY_REFUNDED REFUNDED'),
    ('PAYMENT', 'FAILED', 'AUTHORIZED CAPTURED VOIDED'),
    ('PAYMENT', 'PARTIALLY_REFUNDED', 'CAPTURED DISPUTED DISPUTE_LOST DISPUTE_WON REFUNDED'),
    ('PAYMENT', 'PENDING', 'AUTHORIZED CAPTURED FAILED VOIDED'),
    ('PAYMENT', 'REFUNDED', 'CAPTURED DISPUTED DISPUTE_LOST DISPUTE_WON PARTIALLY_REFUNDED'),
    ('PAYMENT', 'VOIDED', 'CAPTURED'),
    ('REFUND', '', 'FAILED PENDING REQUESTED SUCCEEDED'),
    ('REFUND', 'PENDING', 'FAILED SUCCEEDED WITHDRAWN'),
    ('REFUND', 'REQUESTED', 'FAILED PENDING SUCCEEDED WITHDRAWN'),
    ('REFUND', 'SUCCEEDED', 'FAILED'),
    ('DISPUTE', '', 'CLOSED LOST OPEN WON'),
    ('DISPUTE', 'CLOSED', 'LOST OPEN WON'),
    ('DISPUTE', 'LOST', 'CLOSED OPEN WON'),
    ('DISPUTE', 'OPEN', 'CLOSED LOST WON'),
    ('DISPUTE', 'WON', 'CLOSED LOST OPEN')
) as listed (subject, from_status, targets);

create function refuse_change() returns trigger language plpgsql as $$
begin
    raise check_violation using message = format('%s of %s is not allowed', tg_op, tg_table_name);
end $$;

create trigger append_only before update or delete or truncate on events execute function refuse_change();
create trigger append_only before update or delete or truncate on ledger_entries execute function refuse_change();
create trigger kept before delete or truncate on orders execute function refuse_change();
create trigger kept before delete or truncate on payments execute function refuse_change();
create trigger kept before delete or truncate on refunds execute function refuse_change();
create trigger kept before delete or truncate on disputes execute function refuse_change();

-- Here and below, scalar subqueries keep the planner to one index probe for each row.
create function check_events() returns trigger language plpgsql as $$
begin
    if exists (
        select from written e
        where (e.to_status is not null and (
                select true from moves m
                where (m.subject, m.from_status, m.to_status) = (e.subject, coalesce(e.from_status, ''), e.to_status)
            ) is null)
            or (e.version > 1 and (
                select true from events p where p.order_id = e.order_id and p.version = e.version - 1
            ) is null)
            or (select o.version >= e.version from orders o where o.id = e.order_id) is not true
    ) then
        raise check_violation using message = 'an event must be a listed move, and the next version of its order';
    end if;
    return null;
end $$;

create trigger in_sequence after insert on events referencing new table as written execute function check_events();

create function check_orders() returns trigger language plpgsql as $$
begin
    if exists (
        select from written o
        where o.status is distinct from (
                select e.to_status from events e
                where e.order_id = o.id and e.subject_id = o.id and e.to_status is not null
                order by e.version desc limit 1
            )
            or o.version is distinct from (select max(e.version) from events e where e.order_id = o.id)
    ) then
        raise check_violation using message = 'the status and version of an order must be those of its history';
    end if;
    return null;
end $$;

create trigger told_new after insert on orders referencing new table as written execute function check_orders();
create trigger told after update on orders referencing new table as written execute function check_orders();

create function check_status() returns trigger language plpgsql as $$
begin
    if exists (
        select from written s
        where s.status is distinct from (
            select e.to_status from events e
            where e.order_id = s.order_id and e.subject_id = s.id and e.to_status is not null
            order by e.version desc limit 1
        )
    ) then
        raise check_violation using message = format('a status in %s must be that of its history', tg_table_name);
    end if;
    return null;
end $$;

create trigger told_new after insert on payments referencing new table as written execute function check_status();
create trigger told after update on payments referencing new table as written execute function check_status();
create trigger told_new after insert on refunds referencing new table as written execute function check_status();
create trigger told after update on refunds referencing new table as written execute function check_status();
create trigger told_new after insert on disputes referencing new table as written execute function check_status();
create trigger told after update on disputes referencing new table as written execute function check_status();

create function check_refunds() returns trigger language plpgsql as $$
begin
    if exists (
        select from (select distinct payment_id from written) w
        where (select p.amount_captured from payments p where p.id = w.payment_id) < (
            select sum(r.amount) from refunds r
            where r.payment_id = w.payment_id and r.status not in ('FAILED', 'WITHDRAWN')
        )
    ) then
        raise check_violation using message = 'refunds must not add up to more than was captured';
    end if;
    return null;
end $$;

create trigger covered_new after insert on refunds referencing new table as written execute function check_refunds();
create trigger covered after update on refunds referencing new table as written execute function check_refunds();

create function post_entries() returns trigger language plpgsql as $$
begin
    if exists (select from written group by payment_id, version, currency having sum(amount) <> 0) then
        raise check_violation using message = 'a posting must sum to zero';
    end if;
    insert into balances as b
    select owner, account, currency, sum(amount) from written group by 1, 2, 3 order by 1, 2, 3
    on conflict (owner, account, currency) do update set amount = b.amount + excluded.amount;
    return null;
end $$;

create trigger balanced after insert on ledger_entries referencing new table as written execute function post_entries();
