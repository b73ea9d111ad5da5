-- The columns of a table that holds a record of domain/records.py are its fields, in their order.
-- Ids collate as "C": they sort by age, and compare without a locale.

create table installation (
    singleton boolean primary key default true check (singleton),
    sandbox boolean not null,
    token_secret bytea not null,
    clock_offset_seconds bigint not null default 0
);

create table api_keys (
    id text primary key,
    name text not null,
    role text not null,
    digest bytea not null unique,
    gateways text[] not null default '{}',
    created_at timestamptz not null default now(),
    expires_at timestamptz,
    revoked_at timestamptz
);

create table orders (
    id text collate "C" primary key,
    owner text collate "C" not null,
    reference text collate "C" not null,
    fingerprint text not null,
    status text collate "C" not null,
    version integer not null,
    amount bigint not null check (amount >= 0),
    currency text collate "C" not null,
    capture_mode text not null,
    late_payment text not null,
    customer_id text,
    customer_email text,
    customer_phone text,
    metadata json,
    return_url text,
    created_at timestamptz not null,
    hold_until timestamptz not null,
    expires_at timestamptz not null,
    paid_by text collate "C",
    paid_at timestamptz,
    was_paid boolean not null,
    was_refunded boolean not null,
    hold_released boolean not null,
    lapsed boolean not null,
    given_up_as text,
    due_at timestamptz,
    unique (reference, owner)
);
create index orders_due on orders (due_at) where due_at is not null;

create table payments (
    id text collate "C" primary key,
    order_id text collate "C" not null references orders,
    series_id text collate "C" not null,
    status text collate "C" not null,
    version integer not null,
    gateway text collate "C" not null,
    gateway_order_id text collate "C",
    gateway_payment_id text collate "C",
    amount bigint not null,
    currency text collate "C" not null,
    amount_authorized bigint not null,
    amount_captured bigint not null,
    amount_reserved bigint not null,
    amount_refunded bigint not null,
    amount_disputed bigint not null,
    amount_lost bigint not null,
    method text,
    bank_reference text,
    failure_reason text,
    created_at timestamptz not null,
    pending_since timestamptz,
    captured_at timestamptz,
    reported_at timestamptz,
    capture_requested bigint,
    void_requested boolean not null,
    release_id text,
    slow boolean not null,
    late boolean not null,
    accepted boolean not null,
    corrected boolean not null,
    gave_up boolean not null,
    may_be_hold boolean not null,
    constraint refunds_within_capture
        check (0 <= amount_refunded and amount_refunded <= amount_reserved and amount_reserved <= amount_captured)
);
create index payments_of_order on payments (order_id);
create unique index payments_at_gateway on payments (gateway_payment_id, gateway)
    where gateway_payment_id is not null and gateway <> 'external';

create table series (
    id text collate "C" primary key,
    order_id text collate "C" not null references orders,
    gateway text collate "C" not null,
    gateway_order_id text collate "C",
    client_params json,
    close_requested boolean not null,
    closed boolean not null,
    last_checked_at timestamptz,
    next_check_at timestamptz,
    priority integer not null,
    checks integer not null,
    failures integer not null,
    asks integer not null,
    asks_answered integer not null,
    leased_until timestamptz,
    constraint series_at_gateway unique (gateway_order_id, gateway)
);
create index series_of_order on series (order_id);
create index series_due on series (gateway, priority, next_check_at) where next_check_at is not null;

create table refunds (
    id text collate "C" primary key,
    order_id text collate "C" not null references orders,
    payment_id text collate "C" not null references payments,
    status text collate "C" not null,
    version integer not null,
    origin text not null,
    amount bigint not null check (amount > 0),
    reason text,
    failure_reason text,
    gateway_refund_id text collate "C",
    bank_reference text,
    created_at timestamptz not null,
    succeeded_at timestamptz,
    cleared boolean not null,
    approved boolean not null,
    unique (payment_id, gateway_refund_id)
);
create index refunds_of_order on refunds (order_id);

create table disputes (
    id text collate "C" primary key,
    order_id text collate "C" not null references orders,
    payment_id text collate "C" not null references payments,
    status text collate "C" not null,
    version integer not null,
    kind text not null,
    amount bigint not null check (amount >= 0),
    gateway_dispute_id text collate "C" not null,
    reason text,
    respond_by timestamptz,
    created_at timestamptz not null,
    reported_at timestamptz,
    unique (order_id, payment_id, gateway_dispute_id)
);

create table anomalies (
    id text collate "C" primary key,
    kind text not null,
    message text not null,
    open boolean not null,
    key text collate "C",
    order_id text collate "C" references orders,
    payment_id text collate "C",
    webhook_id text collate "C",
    source text not null,
    created_at timestamptz not null,
    resolved_at timestamptz,
    resolved_by text,
    resolution text
);
create index anomalies_of_order on anomalies (order_id, key);

create table parked_reports (
    id text collate "C" primary key,
    order_id text collate "C" references orders,
    payment_id text collate "C",
    gateway text collate "C" not null,
    report json not null,
    source text not null,
    source_event_id text,
    webhook_id text collate "C",
    exceeds_capture boolean not null,
    tries integer not null,
    due_at timestamptz,
    created_at timestamptz not null,
    -- The gateway's id by which an attempt that appears later will claim it.
    gateway_ref text collate "C"
);
create index parked_of_order on parked_reports (order_id) where order_id is not null;
create index parked_by_ref on parked_reports (gateway_ref);
create index unmatched_due on parked_reports (due_at) where order_id is null and due_at is not null;

-- Compressing a body of ordinary size would cost more than all the rest of taking it in.
create table webhooks (
    id text collate "C" primary key,
    gateway text collate "C" not null,
    event_id text,
    event_type text,
    order_id text collate "C",
    outcome text not null,
    digest text collate "C",
    received_at timestamptz not null,
    retry_at timestamptz,
    body bytea not null
) with (toast_tuple_target = 8160);
create index webhooks_of_order on webhooks (order_id) where order_id is not null;
create unique index webhooks_judged_once on webhooks (digest) where digest is not null;
create index webhooks_due on webhooks (retry_at) where retry_at is not null;

-- The idempotency keys and event ids that each caller has used.
create table receipts (
    key text collate "C" primary key,
    fingerprint text not null,
    subject_id text
);

-- The subject is an order, or a report that matches none.
create table search_terms (
    term text collate "C",
    subject_id text collate "C",
    primary key (term, subject_id)
);

-- Holding this row from numbering to commit makes events appear in the order of their positions.
create table feed (
    singleton boolean primary key default true check (singleton),
    position bigint not null
);
insert into feed (position) values (0);

create table events (
    position bigint primary key,
    order_id text collate "C" not null,
    version integer not null check (version > 0),
    owner text collate "C" not null,
    order_reference text not null,
    type text collate "C" not null,
    subject text collate "C" not null,
    subject_id text collate "C" not null,
    from_status text collate "C",
    to_status text collate "C",
    source text not null,
    source_event_id text,
    details json,
    created_at timestamptz not null,
    unique (order_id, version)
);
create unique index paid_once on events (order_id) where type = 'order.paid';

-- A posting is the entries of one attempt at one version of its order.
create table ledger_entries (
    order_id text collate "C" not null,
    version integer not null,
    payment_id text collate "C" not null,
    owner text collate "C" not null,
    account text collate "C" not null,
    amount bigint not null check (amount <> 0),
    currency text collate "C" not null,
    created_at timestamptz not null
);
create index ledger_of_order on ledger_entries (order_id);

create table balances (
    owner text collate "C",
    account text collate "C",
    currency text collate "C",
    amount numeric not null,
    primary key (owner, account, currency)
);
