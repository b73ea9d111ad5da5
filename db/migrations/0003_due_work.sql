-- Which process has which piece of due work in hand. A claim only saves effort, so a crash may lose it.
create unlogged table claims (
    lane text collate "C",
    key text collate "C",
    until timestamptz not null,
    -- The work raised an error, and rests until the claim runs out.
    failed boolean not null default false,
    primary key (lane, key)
);

-- When the calls that all processes have booked with a gateway account will have been made.
create unlogged table budgets (
    gateway text collate "C" primary key,
    free_at timestamptz not null
);

create table reconciliations (
    gateway text collate "C" primary key,
    due_at timestamptz not null,
    reconciled_until timestamptz not null
);

-- The sandbox gateway's own side of each of its orders.
create table sandbox_books (
    gateway_order_id text collate "C" primary key,
    reports json not null,
    changed_at timestamptz not null
);

create index failed_webhooks on anomalies (webhook_id) where open and kind = 'WEBHOOK_FAILED';
