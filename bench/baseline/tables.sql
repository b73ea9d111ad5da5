create table orders (
    id bigint primary key,
    status text not null,
    version integer not null default 1,
    amount bigint not null,
    currency text not null,
    paid_at timestamptz
);

create table payments (
    id bigint primary key,
    order_id bigint not null references orders,
    gateway_order_id text unique,
    status text not null,
    amount bigint not null,
    captured_at timestamptz
);
create index on payments (order_id);

create table history (
    id bigint generated always as identity primary key,
    order_id bigint not null references orders,
    subject text not null,
    from_status text not null,
    to_status text not null,
    event_id text unique,
    created_at timestamptz not null default now()
);
create index on history (order_id);

create table ledger (
    id bigint generated always as identity primary key,
    order_id bigint not null references orders,
    account text not null,
    amount bigint not null,
    created_at timestamptz not null default now()
);
create index on ledger (order_id);
