-- The sandbox gateway's own record of its payouts and their lines.

create table sandbox_payouts (
    id text collate "C" primary key,
    created_at timestamptz not null,
    report json not null
);

create table sandbox_payout_lines (
    id text collate "C" primary key,
    -- Null until the line is paid out.
    payout_id text collate "C" references sandbox_payouts,
    currency text collate "C" not null,
    net bigint not null,
    occurred_at timestamptz not null,
    report json not null
);
create index sandbox_payout_lines_payout_id_idx on sandbox_payout_lines (payout_id, id);
