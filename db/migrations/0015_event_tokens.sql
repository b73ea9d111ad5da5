-- A restore reuses positions and versions. The random token tells the new event from the lost one.
-- Existing events have the token 0, and keep their ids and cursors.
alter table events add column token bigint not null default 0;

alter table delivery_endpoints add column disabled_reason text;

-- These functions read after they take a lock. As a client's transaction, they would keep the lock for as long as
-- the client is frozen.
create function create_delivery_endpoint(endpoint delivery_endpoints, new_secret text, max_count integer)
returns boolean language plpgsql as $$
begin
    perform pg_advisory_xact_lock(hashtext('deliveries'));
    if (select count(*) from delivery_endpoints where not deleted) >= max_count then
        return false;
    end if;
    insert into delivery_endpoints (id, url, description, event_types, partner, created_at, position)
    select endpoint.id, endpoint.url, endpoint.description, endpoint.event_types, endpoint.partner,
        endpoint.created_at, position
    from feed;
    insert into delivery_secrets (endpoint_id, secret) values (endpoint.id, new_secret);
    return true;
end $$;

-- The caller locks the endpoint. Without `overlap_end`, the previous secrets expire at once.
create function rotate_delivery_secret(
    endpoint text, new_secret text, rotated_at timestamptz, overlap_end timestamptz, max_count integer
) returns boolean language plpgsql as $$
begin
    if overlap_end is not null and (
        select count(*) from delivery_secrets where endpoint_id = endpoint and expires_at > rotated_at
    ) >= max_count then
        return false;
    end if;
    update delivery_secrets set expires_at = least(expires_at, coalesce(overlap_end, '-infinity'))
    where endpoint_id = endpoint;
    insert into delivery_secrets (endpoint_id, secret) values (endpoint, new_secret);
    return true;
end $$;
