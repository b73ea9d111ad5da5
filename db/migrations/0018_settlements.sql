-- Gateway payouts, their lines, and the bank statement lines that belong to them.

-- Every change of an account's settlements locks its row here.
create table settlement_accounts (
    gateway text collate "C" primary key,
    -- Null until an operator sets it: matching then starts at the earliest payout.
    starts_at timestamptz
);

create table settlements (
    id text collate "C" primary key,
    gateway text collate "C" not null references settlement_accounts,
    gateway_settlement_id text collate "C" not null,
    status text collate "C" not null,
    currency text collate "C" not null,
    -- The sums of the lines. fee and fee_tax include payout_fee and payout_fee_tax.
    gross bigint not null,
    fee bigint not null,
    fee_tax bigint not null,
    -- As the gateway states it.
    net bigint not null,
    payout_fee bigint not null,
    payout_fee_tax bigint not null,
    -- net, minus what the lines add up to.
    difference bigint not null,
    has_lines boolean not null,
    line_count integer not null,
    unmatched_line_count integer not null,
    bank_reference text,
    created_at timestamptz not null,
    settled_at timestamptz,
    failed_at timestamptz,
    bank_credited_at timestamptz,
    fetched_at timestamptz not null,
    unique (gateway_settlement_id, gateway)
);
create index settlements_created_at_idx on settlements (created_at, id);
create index settlements_failed_idx on settlements (gateway, created_at) where failed_at is not null;

-- No foreign key refers to an order's rows, because its check would lock them.
create table settlement_lines (
    settlement_id text collate "C" not null,
    key text collate "C" not null,
    type text collate "C" not null,
    gateway_type text not null,
    gross bigint not null,
    fee bigint not null,
    fee_tax bigint not null,
    net bigint not null,
    currency text collate "C" not null,
    original_amount bigint,
    original_currency text collate "C",
    gateway_order_id text collate "C",
    gateway_payment_id text collate "C",
    gateway_refund_id text collate "C",
    gateway_dispute_id text collate "C",
    refund_reference text collate "C",
    is_reversal boolean not null,
    carries_failed_payout boolean not null,
    occurred_at timestamptz,
    -- The remaining columns are the result of matching.
    match text collate "C" not null,
    order_id text collate "C",
    payment_id text collate "C",
    refund_id text collate "C",
    dispute_id text collate "C",
    -- gross in the payment's currency, and when the ledger recorded that movement.
    cleared_amount bigint,
    cleared_currency text collate "C",
    moved_at timestamptz,
    primary key (settlement_id, key)
);
create index settlement_lines_order_id_idx on settlement_lines (order_id) where order_id is not null;
create index settlement_lines_moved_at_idx on settlement_lines (moved_at) where match = 'MATCHED';
create index settlement_lines_carried_idx on settlement_lines (settlement_id) where match = 'CARRIED';
create index settlement_lines_unmatched_idx on settlement_lines (settlement_id) where match = 'UNMATCHED';

-- The pages of a fetch in progress. They replace a payout's lines in one transaction, once all have arrived.
create unlogged table staged_settlement_lines (
    fetch_id text collate "C" not null,
    staged_at timestamptz not null default now(),
    key text collate "C" not null,
    type text collate "C" not null,
    gateway_type text not null,
    gross bigint not null,
    fee bigint not null,
    fee_tax bigint not null,
    net bigint not null,
    currency text collate "C" not null,
    original_amount bigint,
    original_currency text collate "C",
    gateway_order_id text collate "C",
    gateway_payment_id text collate "C",
    gateway_refund_id text collate "C",
    gateway_dispute_id text collate "C",
    refund_reference text collate "C",
    is_reversal boolean not null,
    carries_failed_payout boolean not null,
    occurred_at timestamptz
);
create index staged_settlement_lines_fetch_id_idx on staged_settlement_lines (fetch_id, key);

-- The payouts that a webhook named, until they are fetched.
create table settlement_fetches (
    id text collate "C" primary key,
    gateway text collate "C" not null,
    gateway_settlement_id text collate "C" not null,
    requested_at timestamptz not null,
    due_at timestamptz not null,
    unique (gateway, gateway_settlement_id)
);

create table bank_statements (
    currency text collate "C",
    first_date date,
    last_date date,
    primary key (currency, first_date, last_date)
);

create table bank_lines (
    id bigint generated always as identity primary key,
    settlement_id text collate "C" not null references settlements,
    date date not null,
    amount bigint not null check (amount <> 0),
    currency text collate "C" not null,
    is_by_reference boolean not null
);
create index bank_lines_settlement_id_idx on bank_lines (settlement_id);

create index refunds_gateway_refund_id_idx on refunds (gateway_refund_id) where gateway_refund_id is not null;
create index disputes_gateway_dispute_id_idx on disputes (gateway_dispute_id);
create index anomalies_settlement_key_idx on anomalies (key) where kind = 'SETTLEMENT_MISMATCH';
