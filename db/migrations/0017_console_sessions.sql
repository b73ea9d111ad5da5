-- A session ends when its row is deleted, when it expires, or when its key stops being active.
create table console_sessions (
    id text primary key,
    -- The SHA-256 digest of the cookie.
    digest bytea not null unique,
    name text not null,
    role text not null,
    -- The API key that was used to sign in, if any.
    key_id text references api_keys on delete cascade,
    created_at timestamptz not null default now(),
    expires_at timestamptz not null
);

create index console_sessions_expiry on console_sessions (expires_at);
