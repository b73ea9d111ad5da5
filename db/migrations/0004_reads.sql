-- What lists, queues, search and totals read by, and what erasure does to stored webhooks.

-- Every list of orders is a merge of runs of one owner and one status, so these two serve any mix of filters.
-- `status is not null` leaves no row out. It bars the index to look-ups that name no status, which could only
-- walk it, and which would choose it while the table is empty.
create index orders_created on orders (owner, status, created_at, id) where status is not null;
create index orders_paid on orders (owner, status, paid_at, id) where paid_at is not null;

-- One probe of orders_created for each owner.
create view owners as
with recursive found (owner) as (
    select min(owner) from orders where status > ''
    union all
    select (select min(o.owner) from orders o where o.owner > found.owner and o.status > '')
    from found where owner is not null
)
select owner from found where owner is not null;

create index events_of_owner on events (owner, position);
create index ledger_by_time on ledger_entries using brin (created_at) with (autosummarize = on);

create index payments_captured on payments (captured_at) where captured_at is not null;
create index payments_pending on payments (pending_since, id) where status = 'PENDING';

create index refunds_by_status on refunds (status, order_id) where status is not null;
create index refunds_created on refunds (created_at);
create index refunds_succeeded on refunds (succeeded_at) where status = 'SUCCEEDED';
create index refunds_under_way on refunds (id) where status in ('REQUESTED', 'PENDING');

create function deadline(respond_by timestamptz) returns timestamptz language sql immutable
return coalesce(respond_by, '9999-01-01Z');

create index disputes_by_deadline on disputes (deadline(respond_by), id);
create index disputes_open on disputes (deadline(respond_by), id) where status = 'OPEN';
create index disputes_created on disputes (created_at);

create index anomalies_open on anomalies (id) where open;
create index unmatched_by_age on parked_reports (id) where order_id is null;

create index webhooks_not_applied on webhooks (outcome, id) where outcome <> 'APPLIED';
create index webhooks_without_order on webhooks (id) where order_id is null;
create index webhooks_by_event on webhooks ((lower(event_id) collate "C")) where event_id is not null;

create function phone_digits(phone text) returns text language sql immutable
return ltrim(regexp_replace(replace(phone, '(0)', ''), '[^0-9]', '', 'g'), '0');

-- Two numbers that both name a country must be equal. Otherwise one may be the end of the other.
create function same_phone(a text, b text) returns boolean language sql immutable
return case
    when a ~ '^[^0-9]*(\+|00)' and b ~ '^[^0-9]*(\+|00)' then phone_digits(a) = phone_digits(b)
    else phone_digits(a) like '%' || phone_digits(b) or phone_digits(b) like '%' || phone_digits(a)
end;

-- The fingerprint 'erased' marks an order whose customer was erased (domain/erasure.py).
create function erase_webhooks() returns trigger language plpgsql as $$
begin
    update webhooks set body = '' where order_id = new.id;
    return null;
end $$;

create trigger erased after update of fingerprint on orders for each row
when (new.fingerprint = 'erased' and old.fingerprint <> 'erased') execute function erase_webhooks();

create function erase_matched_webhook() returns trigger language plpgsql as $$
begin
    if (select fingerprint = 'erased' from orders where id = new.order_id) then
        new.body = '';
    end if;
    return new;
end $$;

create trigger matched_late before update of order_id on webhooks for each row
when (old.order_id is null and new.order_id is not null) execute function erase_matched_webhook();
