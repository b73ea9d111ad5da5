-- Outbound webhooks. Each endpoint follows the feed by its own position, so storing an event costs nothing more.

create table delivery_endpoints (
    id text collate "C" primary key,
    url text not null,
    description text,
    event_types text[] not null,
    partner text collate "C",
    enabled boolean not null default true,
    deleted boolean not null default false check (not (deleted and enabled)),
    position bigint not null,
    -- Attempts that have failed since the last one that did not.
    failures integer not null default 0,
    failing_since timestamptz,
    last_error text,
    lease text,
    -- The end of the lease, or of the rest that a failing endpoint is given.
    busy_until timestamptz,
    created_at timestamptz not null
);

create table delivery_secrets (
    endpoint_id text collate "C" references delivery_endpoints,
    secret text,
    expires_at timestamptz not null default 'infinity',
    primary key (endpoint_id, secret)
);

-- One event for one endpoint. It has a position in the feed, or else an anomaly that has no order.
create table deliveries (
    number bigint generated always as identity primary key,
    endpoint_id text collate "C" not null,
    event_id text collate "C" not null,
    event_type text not null,
    order_id text collate "C",
    position bigint,
    anomaly_id text collate "C",
    status text not null default 'PENDING',
    -- Attempts since it was last queued.
    tries integer not null default 0,
    queued_at timestamptz not null,
    due_at timestamptz not null,
    created_at timestamptz not null,
    unique (endpoint_id, event_id)
);
create index deliveries_fresh on deliveries (endpoint_id, due_at, number) where status = 'PENDING' and tries = 0;
create index deliveries_to_retry on deliveries (endpoint_id, due_at, number) where status = 'PENDING' and tries > 0;
create index deliveries_waiting on deliveries (endpoint_id, queued_at) where status = 'PENDING';
create index deliveries_ended on deliveries (queued_at) where status <> 'PENDING';
create index deliveries_failing on deliveries (number) where status = 'FAILED' or (status = 'PENDING' and tries > 0);
create index deliveries_of_endpoint on deliveries (endpoint_id, number);
create index deliveries_of_order on deliveries (order_id, number);

create table delivery_attempts (
    delivery_number bigint not null references deliveries on delete cascade,
    at timestamptz not null,
    http_status integer,
    error text,
    milliseconds integer not null
);
create index attempts_of_delivery on delivery_attempts (delivery_number);

create function is_wanted(patterns text[], event_type text) returns boolean language sql immutable
return patterns && array['*', split_part(event_type, '.', 1) || '.*', event_type];

-- The feed is the orders' history, so an anomaly without an order is queued as it is stored.
create function queue_alert() returns trigger language plpgsql as $$
begin
    insert into deliveries (endpoint_id, event_id, event_type, anomaly_id, queued_at, due_at, created_at)
    select id, 'evt_' || split_part(new.id, '_', 2), 'anomaly.opened', new.id,
        new.created_at, new.created_at, new.created_at
    from delivery_endpoints
    where not deleted and partner is null and is_wanted(event_types, 'anomaly.opened');
    return null;
end $$;

create trigger alerted after insert on anomalies for each row when (new.open and new.order_id is null)
execute function queue_alert();
