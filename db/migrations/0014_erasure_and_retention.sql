-- Erasure reaches webhook contacts, free text and fingerprints, and personal data gets a retention period.

-- The email addresses and phone numbers in the body, separated by spaces. Each has a row in search_terms.
alter table webhooks add contacts text;

create function build_contact_term(contact text) returns text language sql immutable
return case when contact like '%@%' then contact else 'tel:' || right(ltrim(contact, '+'), 8) end;

create function delete_contact_terms() returns trigger language plpgsql as $$
begin
    delete from search_terms
    where subject_id = old.id
        and term = any(array(select build_contact_term(c) from string_to_table(old.contacts, ' ') c));
    return null;
end $$;

create trigger delete_contact_terms after update on webhooks for each row
when (old.contacts is not null and new.contacts is null) execute function delete_contact_terms();

-- A digest or a fingerprint could be used to confirm a guess of the erased data.
create or replace function erase_webhooks() returns trigger language plpgsql as $$
begin
    update webhooks set body = '', digest = null, contacts = null where order_id = new.id;
    update idempotency_keys set fingerprint = '' where order_id = new.id;
    return null;
end $$;

create or replace function erase_matched_webhook() returns trigger language plpgsql as $$
begin
    if (select is_erased from orders where id = new.order_id) then
        new.body = '';
        new.digest = null;
        new.contacts = null;
    end if;
    return new;
end $$;

update webhooks set digest = null where body = '' and digest is not null;

-- Set only if the request may have had free text, so that a plain report adds no index entry.
alter table idempotency_keys add order_id text collate "C";
update idempotency_keys k set order_id = coalesce(
    (select id from orders where id = k.subject_id collate "C"),
    (select order_id from payments where id = k.subject_id collate "C"),
    (select order_id from refunds where id = k.subject_id collate "C"),
    (select order_id from disputes where id = k.subject_id collate "C"),
    (select order_id from anomalies where id = k.subject_id collate "C")
) where subject_id is not null;
update idempotency_keys k set order_id = reports.order_id
from (
    select order_id, source, source_event_id from events where source_event_id is not null and source like '%:%'
    union all
    select order_id, source, source_event_id from parked_reports
) reports
where k.order_id is null
    and k.key = 'eventId:' || substring(reports.source from ':(.*)') || ':' || reports.source_event_id;
create index idempotency_keys_order_id_idx on idempotency_keys (order_id) where order_id is not null;
update idempotency_keys set fingerprint = '' where order_id in (select id from orders where is_erased);

-- The only edit that an event allows: its reason, message or source event id becomes '[erased]'.
create function check_event_redaction() returns trigger language plpgsql as $$
declare
    expected jsonb = old.details::jsonb;
    key text;
begin
    foreach key in array array['reason', 'message'] loop
        if new.details ->> key = '[erased]' then
            expected = jsonb_set(expected, array[key], '"[erased]"', create_if_missing => false);
        end if;
    end loop;
    if new.source_event_id = '[erased]' and old.source_event_id is not null then
        old.source_event_id = new.source_event_id;
    end if;
    if to_jsonb(new) - 'details' <> to_jsonb(old) - 'details' or new.details::jsonb is distinct from expected then
        raise check_violation using message = 'UPDATE of events is not allowed, except to erase personal data';
    end if;
    return new;
end $$;

drop trigger append_only on events;
create trigger append_only before delete or truncate on events execute function reject_modification();
create trigger check_event_redaction before update on events for each row execute function check_event_redaction();

-- Background jobs that read a table in id order. `last_id` is the last row that the job has processed.
create table privacy_jobs (
    name text collate "C" primary key,
    last_id text collate "C" not null default '',
    due_at timestamptz
);
insert into privacy_jobs (name, due_at) values
    ('contact_backfill', (select min(received_at) from webhooks)),
    ('retention', '2000-01-01Z');

-- Orders that are older than the retention period, but still needed their data when they were last checked.
create table retention_deferrals (
    order_id text collate "C" primary key,
    due_at timestamptz not null
);
create index retention_deferrals_due_at_idx on retention_deferrals (due_at);

create index webhooks_retention_idx on webhooks (received_at) where order_id is null and body <> '';
create index parked_reports_webhook_id_idx on parked_reports (webhook_id) where order_id is null;
