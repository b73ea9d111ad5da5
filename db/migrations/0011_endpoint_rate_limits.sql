-- Gateways limit each endpoint separately. The endpoint '' is the limit that the account's other endpoints share.
-- The rows hold only the schedule of the next few requests, and any account-wide Retry-After.
delete from gateway_rate_limits;

alter table gateway_rate_limits
    add column endpoint text not null,
    add column next_priority_at timestamptz not null default '-infinity',
    add column last_slot_at timestamptz not null default '-infinity',
    add column paused_until timestamptz not null default '-infinity',
    drop constraint gateway_rate_limits_pkey,
    add primary key (gateway, endpoint);
