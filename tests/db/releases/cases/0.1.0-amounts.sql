SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.check_events() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    if exists (
        select from written e
        where (e.to_status is not null and (
                select true from moves m
                where (m.subject, m.from_status, m.to_status) = (e.subject, coalesce(e.from_status, ''), e.to_status)
            ) is null)
            or (e.version > 1 and (
                select true from events p where p.order_id = e.order_id and p.version = e.version - 1
            ) is null)
            or (select o.version >= e.version from orders o where o.id = e.order_id) is not true
    ) then
        raise check_violation using message = 'an event must be a listed move, and the next version of its order';
    end if;
    return null;
end $$;
CREATE FUNCTION public.check_orders() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    if exists (
        select from written o
        where o.status is distinct from (
                select e.to_status from events e
                where e.order_id = o.id and e.subject_id = o.id and e.to_status is not null
                order by e.version desc limit 1
            )
            or o.version is distinct from (select max(e.version) from events e where e.order_id = o.id)
    ) then
        raise check_violation using message = 'the status and version of an order must be those of its history';
    end if;
    return null;
end $$;
CREATE FUNCTION public.check_refunds() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    if exists (
        select from (select distinct payment_id from written) w
        where (select p.amount_captured from payments p where p.id = w.payment_id) < (
            select sum(r.amount) from refunds r
            where r.payment_id = w.payment_id and r.status not in ('FAILED', 'WITHDRAWN')
        )
    ) then
        raise check_violation using message = 'refunds must not add up to more than was captured';
    end if;
    return null;
end $$;
CREATE FUNCTION public.check_status() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    if exists (
        select from written s
        where s.status is distinct from (
            select e.to_status from events e
            where e.order_id = s.order_id and e.subject_id = s.id and e.to_status is not null
            order by e.version desc limit 1
        )
    ) then
        raise check_violation using message = format('a status in %s must be that of its history', tg_table_name);
    end if;
    return null;
end $$;
CREATE FUNCTION public.deadline(respond_by timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE sql IMMUTABLE
    RETURN COALESCE(respond_by, '9999-01-01 00:00:00+00'::timestamp with time zone);
CREATE FUNCTION public.erase_matched_webhook() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    if (select fingerprint = 'erased' from orders where id = new.order_id) then
        new.body = '';
    end if;
    return new;
end $$;
CREATE FUNCTION public.erase_webhooks() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    update webhooks set body = '' where order_id = new.id;
    return null;
end $$;
CREATE FUNCTION public.is_wanted(patterns text[], event_type text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN (patterns && ARRAY['*'::text, (split_part(event_type, '.'::text, 1) || '.*'::text), event_type]);
CREATE FUNCTION public.phone_digits(phone text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN ltrim(regexp_replace(replace(phone, '(0)'::text, ''::text), '[^0-9]'::text, ''::text, 'g'::text), '0'::text);
CREATE FUNCTION public.post_entries() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    if exists (select from written group by payment_id, version, currency having sum(amount) <> 0) then
        raise check_violation using message = 'a posting must sum to zero';
    end if;
    insert into balances as b
    select owner, account, currency, sum(amount) from written group by 1, 2, 3 order by 1, 2, 3
    on conflict (owner, account, currency) do update set amount = b.amount + excluded.amount;
    return null;
end $$;
CREATE FUNCTION public.queue_alert() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    insert into deliveries (endpoint_id, event_id, event_type, anomaly_id, queued_at, due_at, created_at)
    select id, 'evt_' || split_part(new.id, '_', 2), 'anomaly.opened', new.id,
        new.created_at, new.created_at, new.created_at
    from delivery_endpoints
    where not deleted and partner is null and is_wanted(event_types, 'anomaly.opened');
    return null;
end $$;
CREATE FUNCTION public.refuse_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    raise check_violation using message = format('%s of %s is not allowed', tg_op, tg_table_name);
end $$;
CREATE FUNCTION public.same_phone(a text, b text) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN ((a ~ '^[^0-9]*(\+|00)'::text) AND (b ~ '^[^0-9]*(\+|00)'::text)) THEN (public.phone_digits(a) = public.phone_digits(b)) ELSE ((public.phone_digits(a) ~~ ('%'::text || public.phone_digits(b))) OR (public.phone_digits(b) ~~ ('%'::text || public.phone_digits(a)))) END;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.anomalies (
    id text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    message text NOT NULL,
    open boolean NOT NULL,
    key text COLLATE pg_catalog."C",
    order_id text COLLATE pg_catalog."C",
    payment_id text COLLATE pg_catalog."C",
    webhook_id text COLLATE pg_catalog."C",
    source text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    resolved_at timestamp with time zone,
    resolved_by text,
    resolution text
);
CREATE TABLE public.api_keys (
    id text NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    digest bytea NOT NULL,
    gateways text[] DEFAULT '{}'::text[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    revoked_at timestamp with time zone
);
CREATE TABLE public.balances (
    owner text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    currency text NOT NULL COLLATE pg_catalog."C",
    amount numeric NOT NULL
);
CREATE UNLOGGED TABLE public.budgets (
    gateway text NOT NULL COLLATE pg_catalog."C",
    free_at timestamp with time zone NOT NULL
);
CREATE UNLOGGED TABLE public.claims (
    lane text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    until timestamp with time zone NOT NULL,
    failed boolean DEFAULT false NOT NULL
);
CREATE TABLE public.deliveries (
    number bigint NOT NULL,
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    event_type text NOT NULL,
    order_id text COLLATE pg_catalog."C",
    "position" bigint,
    anomaly_id text COLLATE pg_catalog."C",
    status text DEFAULT 'PENDING'::text NOT NULL,
    tries integer DEFAULT 0 NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL,
    created_at timestamp with time zone NOT NULL
);
ALTER TABLE public.deliveries ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.deliveries_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.delivery_attempts (
    delivery_number bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    http_status integer,
    error text,
    milliseconds integer NOT NULL
);
CREATE TABLE public.delivery_endpoints (
    id text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL,
    description text,
    event_types text[] NOT NULL,
    partner text COLLATE pg_catalog."C",
    enabled boolean DEFAULT true NOT NULL,
    deleted boolean DEFAULT false NOT NULL,
    "position" bigint NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    failing_since timestamp with time zone,
    last_error text,
    lease text,
    busy_until timestamp with time zone,
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT delivery_endpoints_check CHECK ((NOT (deleted AND enabled)))
);
CREATE TABLE public.delivery_secrets (
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    secret text NOT NULL,
    expires_at timestamp with time zone DEFAULT 'infinity'::timestamp with time zone NOT NULL
);
CREATE TABLE public.disputes (
    id text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL COLLATE pg_catalog."C",
    payment_id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    kind text NOT NULL,
    amount bigint NOT NULL,
    gateway_dispute_id text NOT NULL COLLATE pg_catalog."C",
    reason text,
    respond_by timestamp with time zone,
    created_at timestamp with time zone NOT NULL,
    reported_at timestamp with time zone,
    CONSTRAINT disputes_amount_check CHECK ((amount >= 0))
);
CREATE TABLE public.echoes (
    parked_id text NOT NULL COLLATE pg_catalog."C",
    webhook_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.events (
    "position" bigint NOT NULL,
    order_id text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    order_reference text NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    subject_id text NOT NULL COLLATE pg_catalog."C",
    from_status text COLLATE pg_catalog."C",
    to_status text COLLATE pg_catalog."C",
    source text NOT NULL,
    source_event_id text,
    details json,
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT events_version_check CHECK ((version > 0))
);
CREATE TABLE public.feed (
    singleton boolean DEFAULT true NOT NULL,
    "position" bigint NOT NULL,
    CONSTRAINT feed_singleton_check CHECK (singleton)
);
CREATE TABLE public.installation (
    singleton boolean DEFAULT true NOT NULL,
    sandbox boolean NOT NULL,
    token_secret bytea NOT NULL,
    clock_offset_seconds bigint DEFAULT 0 NOT NULL,
    CONSTRAINT installation_singleton_check CHECK (singleton)
);
CREATE TABLE public.ledger_entries (
    order_id text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    payment_id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    account text NOT NULL COLLATE pg_catalog."C",
    amount bigint NOT NULL,
    currency text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT ledger_entries_amount_check CHECK ((amount <> 0))
);
CREATE TABLE public.moves (
    subject text NOT NULL COLLATE pg_catalog."C",
    from_status text NOT NULL COLLATE pg_catalog."C",
    to_status text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.orders (
    id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    reference text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL COLLATE pg_catalog."C",
    capture_mode text NOT NULL,
    late_payment text NOT NULL,
    customer_id text,
    customer_email text,
    customer_phone text,
    metadata json,
    return_url text,
    created_at timestamp with time zone NOT NULL,
    hold_until timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    paid_by text COLLATE pg_catalog."C",
    paid_at timestamp with time zone,
    was_paid boolean NOT NULL,
    was_refunded boolean NOT NULL,
    hold_released boolean NOT NULL,
    lapsed boolean NOT NULL,
    given_up_as text,
    due_at timestamp with time zone,
    CONSTRAINT orders_amount_check CHECK ((amount >= 0))
);
CREATE VIEW public.owners AS
 WITH RECURSIVE found(owner) AS (
         SELECT min(orders.owner) AS min
           FROM public.orders
          WHERE (orders.status > ''::text)
        UNION ALL
         SELECT ( SELECT min(o.owner) AS min
                   FROM public.orders o
                  WHERE ((o.owner > found_1.owner) AND (o.status > ''::text))) AS min
           FROM found found_1
          WHERE (found_1.owner IS NOT NULL)
        )
 SELECT found.owner
   FROM found
  WHERE (found.owner IS NOT NULL);
CREATE TABLE public.parked_reports (
    id text NOT NULL COLLATE pg_catalog."C",
    order_id text COLLATE pg_catalog."C",
    payment_id text COLLATE pg_catalog."C",
    gateway text NOT NULL COLLATE pg_catalog."C",
    report json NOT NULL,
    source text NOT NULL,
    source_event_id text,
    webhook_id text COLLATE pg_catalog."C",
    exceeds_capture boolean NOT NULL,
    tries integer NOT NULL,
    due_at timestamp with time zone,
    created_at timestamp with time zone NOT NULL,
    gateway_ref text COLLATE pg_catalog."C"
);
CREATE TABLE public.payments (
    id text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL COLLATE pg_catalog."C",
    series_id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    gateway text NOT NULL COLLATE pg_catalog."C",
    gateway_order_id text COLLATE pg_catalog."C",
    gateway_payment_id text COLLATE pg_catalog."C",
    amount bigint NOT NULL,
    currency text NOT NULL COLLATE pg_catalog."C",
    amount_authorized bigint NOT NULL,
    amount_captured bigint NOT NULL,
    amount_reserved bigint NOT NULL,
    amount_refunded bigint NOT NULL,
    amount_disputed bigint NOT NULL,
    amount_lost bigint NOT NULL,
    method text,
    bank_reference text,
    failure_reason text,
    created_at timestamp with time zone NOT NULL,
    pending_since timestamp with time zone,
    captured_at timestamp with time zone,
    reported_at timestamp with time zone,
    capture_requested bigint,
    void_requested boolean NOT NULL,
    release_id text,
    slow boolean NOT NULL,
    late boolean NOT NULL,
    accepted boolean NOT NULL,
    corrected boolean NOT NULL,
    gave_up boolean NOT NULL,
    may_be_hold boolean NOT NULL,
    CONSTRAINT refunds_within_capture CHECK (((0 <= amount_refunded) AND (amount_refunded <= amount_reserved) AND (amount_reserved <= amount_captured)))
);
CREATE TABLE public.receipts (
    key text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL,
    subject_id text
);
CREATE TABLE public.reconciliations (
    gateway text NOT NULL COLLATE pg_catalog."C",
    due_at timestamp with time zone NOT NULL,
    reconciled_until timestamp with time zone NOT NULL
);
CREATE TABLE public.refunds (
    id text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL COLLATE pg_catalog."C",
    payment_id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    origin text NOT NULL,
    amount bigint NOT NULL,
    reason text,
    failure_reason text,
    gateway_refund_id text COLLATE pg_catalog."C",
    bank_reference text,
    created_at timestamp with time zone NOT NULL,
    succeeded_at timestamp with time zone,
    cleared boolean NOT NULL,
    approved boolean NOT NULL,
    CONSTRAINT refunds_amount_check CHECK ((amount > 0))
);
CREATE TABLE public.sandbox_books (
    gateway_order_id text NOT NULL COLLATE pg_catalog."C",
    reports json NOT NULL,
    changed_at timestamp with time zone NOT NULL
);
CREATE TABLE public.schema_migrations (
    number integer NOT NULL,
    name text NOT NULL,
    checksum bytea NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.search_terms (
    term text NOT NULL COLLATE pg_catalog."C",
    subject_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.series (
    id text NOT NULL COLLATE pg_catalog."C",
    order_id text NOT NULL COLLATE pg_catalog."C",
    gateway text NOT NULL COLLATE pg_catalog."C",
    gateway_order_id text COLLATE pg_catalog."C",
    client_params json,
    close_requested boolean NOT NULL,
    closed boolean NOT NULL,
    last_checked_at timestamp with time zone,
    next_check_at timestamp with time zone,
    priority integer NOT NULL,
    checks integer NOT NULL,
    failures integer NOT NULL,
    asks integer NOT NULL,
    asks_answered integer NOT NULL,
    leased_until timestamp with time zone
);
CREATE TABLE public.webhooks (
    id text NOT NULL COLLATE pg_catalog."C",
    gateway text NOT NULL COLLATE pg_catalog."C",
    event_id text,
    event_type text,
    order_id text COLLATE pg_catalog."C",
    outcome text NOT NULL,
    digest text COLLATE pg_catalog."C",
    received_at timestamp with time zone NOT NULL,
    retry_at timestamp with time zone,
    body bytea NOT NULL
)
WITH (toast_tuple_target='8160');
COPY public.anomalies (id, kind, message, open, key, order_id, payment_id, webhook_id, source, created_at, resolved_at, resolved_by, resolution) FROM stdin;
ano_06647efc8607c82eb43633e2a798b4a7	AMOUNT_MISMATCH	60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	t	pay_06647efc852ccf952f7f7fc8314c3043	ord_06647efc842cf446d3039a2fdb7f9955	pay_06647efc852ccf952f7f7fc8314c3043	\N	ops:admin	2066-12-28 18:27:05.562629+00	\N	\N	\N
ano_06647efc86917fda73f555e92205a6e0	AMOUNT_MISMATCH	40.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	t	pay_06647efc85abf7dde9da8dc8981aa6bc	ord_06647efc842cf446d3039a2fdb7f9955	pay_06647efc85abf7dde9da8dc8981aa6bc	\N	ops:admin	2066-12-28 18:27:05.598042+00	\N	\N	\N
ano_06647efc8720b33c8f15efc1753f8dad	AMOUNT_MISMATCH	60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	t	pay_06647efc86f1f9b340471d7b568a11e3	ord_06647efc86c7c724ff944867847392ed	pay_06647efc86f1f9b340471d7b568a11e3	\N	ops:admin	2066-12-28 18:27:05.634797+00	\N	\N	\N
ano_06647efc87ab9b77c8ef9edbb163f354	AMOUNT_MISMATCH	60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	f	pay_06647efc877f9da745861fb8dd920ef8	ord_06647efc874deac51f33ff3bbdb38010	pay_06647efc877f9da745861fb8dd920ef8	\N	ops:admin	2066-12-28 18:27:05.670372+00	2066-12-28 18:27:05.692455+00	system	Its cause is gone.
ano_06647efc8b564fd2b27ad8a5f2afcbb7	REFUND_FAILED	A refund of 30.00 INR failed, and the customer does not have the money.	t	ref_06647efc89218dabad1bbde678fc33de	ord_06647efc8884b50eb9ad58ea7d59b0f3	pay_06647efc88a46c55129d055d819574fa	\N	ops:admin	2066-12-30 18:27:05.910556+00	\N	\N	\N
ano_06647efc8c45b40f6ca768c33a621c32	AMOUNT_MISMATCH	60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	t	pay_06647efc8bef56961776a8b624e5fe76	ord_06647efc8bd5cbabadc6f28b3999194a	pay_06647efc8bef56961776a8b624e5fe76	\N	ops:admin	2066-12-30 18:27:05.971946+00	\N	\N	\N
ano_06647efc8c7950feb6cca74ce1d39eec	AMOUNT_MISMATCH	40.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	t	pay_06647efc8c0f6691e656d5b15f40e497	ord_06647efc8bd5cbabadc6f28b3999194a	pay_06647efc8c0f6691e656d5b15f40e497	\N	ops:admin	2066-12-30 18:27:05.985091+00	\N	\N	\N
ano_06647efc8d436206274fff82611c1db2	AMOUNT_MISMATCH	60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	t	pay_06647efc8ce748bbb8536f7e2992a5cc	ord_06647efc8ca0f630758577c435e75138	pay_06647efc8ce748bbb8536f7e2992a5cc	\N	ops:admin	2066-12-30 18:27:06.03691+00	\N	\N	\N
ano_06647efc8d8d87b47c18c9e91396255b	AMOUNT_MISMATCH	60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	t	pay_06647efc8d1122cce1754db80ca2c2b9	ord_06647efc8ca0f630758577c435e75138	pay_06647efc8d1122cce1754db80ca2c2b9	\N	ops:admin	2066-12-30 18:27:06.055806+00	\N	\N	\N
ano_06647efc8ebab71ca1a49e63f53a024f	AMOUNT_MISMATCH	60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	f	pay_06647efc8e24945026554a81a4a6cbce	ord_06647efc8de719040b49387c47fd3e04	pay_06647efc8e24945026554a81a4a6cbce	\N	ops:admin	2066-12-30 18:27:06.132921+00	2066-12-30 18:27:06.170557+00	system	Its cause is gone.
ano_06647efc8f001273bd341061b3c8af01	AMOUNT_MISMATCH	40.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	f	pay_06647efc8e5a91a4573d4cd732555dd3	ord_06647efc8de719040b49387c47fd3e04	pay_06647efc8e5a91a4573d4cd732555dd3	\N	ops:admin	2066-12-30 18:27:06.150639+00	2066-12-30 18:27:06.170557+00	system	Its cause is gone.
ano_06647efc8f4dff293194f30703df51c7	REFUND_OWED	A refund of 40.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport.	t	ref_06647efc8f4d5f53f28896f5fee3d31d	ord_06647efc8de719040b49387c47fd3e04	pay_06647efc8e5a91a4573d4cd732555dd3	\N	ops:admin	2066-12-30 18:27:06.170557+00	\N	\N	\N
ano_06647efc90659991eb465dacd5e425a3	AMOUNT_MISMATCH	60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it.	f	pay_06647efc8fd24dca291e5052c42ffb7c	ord_06647efc8f999eeed2cdd4f3dbeec751	pay_06647efc8fd24dca291e5052c42ffb7c	\N	ops:admin	2066-12-30 18:27:06.24226+00	2066-12-30 18:27:06.257519+00	system	Its cause is gone.
ano_06647efc90a1df528c0f588ccf972f26	REFUND_OWED	A refund of 60.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport.	f	ref_06647efc90a12548570a5b6a8ed1757f	ord_06647efc8f999eeed2cdd4f3dbeec751	pay_06647efc8fd24dca291e5052c42ffb7c	\N	ops:admin	2066-12-30 18:27:06.257519+00	2066-12-30 18:27:06.267618+00	system	Its cause is gone.
ano_06647efc91d9aefea3eb656803b17695	REFUND_OWED	A refund of 100.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport.	t	ref_06647efc91d94d0df8bf25c08aa194cc	ord_06647efc9107273efaa2c7bfa78924bf	pay_06647efc917b2d6747f653d0eafbfc5f	\N	ops:admin	2066-12-30 18:27:06.337469+00	\N	\N	\N
ano_06647efc929490dd2ec60d131f0e8e88	AMOUNT_MISMATCH	120.00 INR was captured for an order of 100.00 INR. Accept it, or refund the excess.	t	pay_06647efc92607b40826b3d4acc5205df	ord_06647efc9222c0a28f681ec9301fbe62	pay_06647efc92607b40826b3d4acc5205df	\N	ops:admin	2066-12-30 18:27:06.385336+00	\N	\N	\N
ano_06647efc9382a60fe8b639da89709a0f	REFUND_OWED	A refund of 100.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport.	t	ref_06647efc938245de90d328d32ea29b70	ord_06647efc92bc162bcee61f6c1ec53764	pay_06647efc92f2cc6b585a6f794ead8f03	\N	ops:admin	2066-12-30 18:27:06.4463+00	\N	\N	\N
\.
COPY public.api_keys (id, name, role, digest, gateways, created_at, expires_at, revoked_at) FROM stdin;
key_98726ee26c11a7bd	admin	ADMIN	\\xbe87aeefea30148da1033e2216e6fc590c5ba035b7bc9508bb7e1942b509e42c	{}	2027-01-07 18:27:04.79815+00	\N	\N
\.
COPY public.balances (owner, account, currency, amount) FROM stdin;
admin	disputed	INR	0
admin	gateway:external	INR	109000
admin	owed_to_customers	INR	-62000
admin	refunds	INR	11000
admin	gateway:cashfree	INR	26000
admin	sales	INR	-84000
\.
COPY public.budgets (gateway, free_at) FROM stdin;
cashfree	2027-01-07 18:27:06.81238+00
\.
COPY public.claims (lane, key, until, failed) FROM stdin;
\.
COPY public.deliveries (number, endpoint_id, event_id, event_type, order_id, "position", anomaly_id, status, tries, queued_at, due_at, created_at) FROM stdin;
\.
COPY public.delivery_attempts (delivery_number, at, http_status, error, milliseconds) FROM stdin;
\.
COPY public.delivery_endpoints (id, url, description, event_types, partner, enabled, deleted, "position", failures, failing_since, last_error, lease, busy_until, created_at) FROM stdin;
\.
COPY public.delivery_secrets (endpoint_id, secret, expires_at) FROM stdin;
\.
COPY public.disputes (id, order_id, payment_id, status, version, kind, amount, gateway_dispute_id, reason, respond_by, created_at, reported_at) FROM stdin;
dsp_06647efc89cd2ac9fb766a2cc1c5a31f	ord_06647efc8884b50eb9ad58ea7d59b0f3	pay_06647efc88a46c55129d055d819574fa	WON	16	CHARGEBACK	2000	d1	\N	\N	2066-12-28 18:27:05.810119+00	\N
\.
COPY public.echoes (parked_id, webhook_id) FROM stdin;
\.
COPY public.events ("position", order_id, version, owner, order_reference, type, subject, subject_id, from_status, to_status, source, source_event_id, details, created_at) FROM stdin;
1	ord_06647efc842cf446d3039a2fdb7f9955	1	admin	short-past-expiry	order.created	ORDER	ord_06647efc842cf446d3039a2fdb7f9955	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-28 18:27:05.441441+00
2	ord_06647efc842cf446d3039a2fdb7f9955	2	admin	short-past-expiry	payment.created	PAYMENT	pay_06647efc852ccf952f7f7fc8314c3043	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-28 18:27:05.506939+00
3	ord_06647efc842cf446d3039a2fdb7f9955	3	admin	short-past-expiry	payment.created	PAYMENT	pay_06647efc85abf7dde9da8dc8981aa6bc	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-28 18:27:05.539491+00
4	ord_06647efc842cf446d3039a2fdb7f9955	4	admin	short-past-expiry	payment.captured	PAYMENT	pay_06647efc852ccf952f7f7fc8314c3043	CREATED	CAPTURED	ops:admin	event-2	{"amount":6000,"currency":"INR"}	2066-12-28 18:27:05.562629+00
5	ord_06647efc842cf446d3039a2fdb7f9955	5	admin	short-past-expiry	order.payment_pending	ORDER	ord_06647efc842cf446d3039a2fdb7f9955	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-2	\N	2066-12-28 18:27:05.562629+00
6	ord_06647efc842cf446d3039a2fdb7f9955	6	admin	short-past-expiry	anomaly.opened	PAYMENT	pay_06647efc852ccf952f7f7fc8314c3043	\N	\N	ops:admin	event-2	{"anomalyId":"ano_06647efc8607c82eb43633e2a798b4a7","kind":"AMOUNT_MISMATCH","message":"60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-28 18:27:05.562629+00
7	ord_06647efc842cf446d3039a2fdb7f9955	7	admin	short-past-expiry	payment.captured	PAYMENT	pay_06647efc85abf7dde9da8dc8981aa6bc	CREATED	CAPTURED	ops:admin	event-3	{"amount":4000,"currency":"INR"}	2066-12-28 18:27:05.598042+00
8	ord_06647efc842cf446d3039a2fdb7f9955	8	admin	short-past-expiry	anomaly.opened	PAYMENT	pay_06647efc85abf7dde9da8dc8981aa6bc	\N	\N	ops:admin	event-3	{"anomalyId":"ano_06647efc86917fda73f555e92205a6e0","kind":"AMOUNT_MISMATCH","message":"40.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-28 18:27:05.598042+00
9	ord_06647efc86c7c724ff944867847392ed	1	admin	short-past-hold	order.created	ORDER	ord_06647efc86c7c724ff944867847392ed	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-28 18:27:05.612199+00
10	ord_06647efc86c7c724ff944867847392ed	2	admin	short-past-hold	payment.created	PAYMENT	pay_06647efc86f1f9b340471d7b568a11e3	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-28 18:27:05.622991+00
11	ord_06647efc86c7c724ff944867847392ed	3	admin	short-past-hold	payment.captured	PAYMENT	pay_06647efc86f1f9b340471d7b568a11e3	CREATED	CAPTURED	ops:admin	event-5	{"amount":6000,"currency":"INR"}	2066-12-28 18:27:05.634797+00
12	ord_06647efc86c7c724ff944867847392ed	4	admin	short-past-hold	order.payment_pending	ORDER	ord_06647efc86c7c724ff944867847392ed	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-5	\N	2066-12-28 18:27:05.634797+00
13	ord_06647efc86c7c724ff944867847392ed	5	admin	short-past-hold	anomaly.opened	PAYMENT	pay_06647efc86f1f9b340471d7b568a11e3	\N	\N	ops:admin	event-5	{"anomalyId":"ano_06647efc8720b33c8f15efc1753f8dad","kind":"AMOUNT_MISMATCH","message":"60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-28 18:27:05.634797+00
14	ord_06647efc874deac51f33ff3bbdb38010	1	admin	short-refunded	order.created	ORDER	ord_06647efc874deac51f33ff3bbdb38010	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-28 18:27:05.646542+00
15	ord_06647efc874deac51f33ff3bbdb38010	2	admin	short-refunded	payment.created	PAYMENT	pay_06647efc877f9da745861fb8dd920ef8	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-28 18:27:05.659252+00
16	ord_06647efc874deac51f33ff3bbdb38010	3	admin	short-refunded	payment.captured	PAYMENT	pay_06647efc877f9da745861fb8dd920ef8	CREATED	CAPTURED	ops:admin	event-7	{"amount":6000,"currency":"INR"}	2066-12-28 18:27:05.670372+00
17	ord_06647efc874deac51f33ff3bbdb38010	4	admin	short-refunded	order.payment_pending	ORDER	ord_06647efc874deac51f33ff3bbdb38010	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-7	\N	2066-12-28 18:27:05.670372+00
18	ord_06647efc874deac51f33ff3bbdb38010	5	admin	short-refunded	anomaly.opened	PAYMENT	pay_06647efc877f9da745861fb8dd920ef8	\N	\N	ops:admin	event-7	{"anomalyId":"ano_06647efc87ab9b77c8ef9edbb163f354","kind":"AMOUNT_MISMATCH","message":"60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-28 18:27:05.670372+00
19	ord_06647efc874deac51f33ff3bbdb38010	6	admin	short-refunded	refund.succeeded	REFUND	ref_06647efc88019c97d1aa17340dd3e96e	\N	SUCCEEDED	ops:admin	event-8	{"paymentId":"pay_06647efc877f9da745861fb8dd920ef8","amount":6000,"origin":"GATEWAY"}	2066-12-28 18:27:05.692455+00
20	ord_06647efc874deac51f33ff3bbdb38010	7	admin	short-refunded	payment.refunded	PAYMENT	pay_06647efc877f9da745861fb8dd920ef8	CAPTURED	REFUNDED	ops:admin	event-8	{"amountRefunded":6000}	2066-12-28 18:27:05.692455+00
21	ord_06647efc874deac51f33ff3bbdb38010	8	admin	short-refunded	order.payment_failed	ORDER	ord_06647efc874deac51f33ff3bbdb38010	PAYMENT_PENDING	PAYMENT_FAILED	ops:admin	event-8	\N	2066-12-28 18:27:05.692455+00
22	ord_06647efc874deac51f33ff3bbdb38010	9	admin	short-refunded	anomaly.resolved	PAYMENT	pay_06647efc877f9da745861fb8dd920ef8	\N	\N	ops:admin	event-8	{"anomalyId":"ano_06647efc87ab9b77c8ef9edbb163f354","kind":"AMOUNT_MISMATCH","reason":"Its cause is gone."}	2066-12-28 18:27:05.692455+00
23	ord_06647efc8884b50eb9ad58ea7d59b0f3	1	admin	reversed	order.created	ORDER	ord_06647efc8884b50eb9ad58ea7d59b0f3	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-28 18:27:05.726103+00
24	ord_06647efc8884b50eb9ad58ea7d59b0f3	2	admin	reversed	payment.created	PAYMENT	pay_06647efc88a46c55129d055d819574fa	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-28 18:27:05.734218+00
25	ord_06647efc8884b50eb9ad58ea7d59b0f3	3	admin	reversed	payment.captured	PAYMENT	pay_06647efc88a46c55129d055d819574fa	CREATED	CAPTURED	ops:admin	event-10	{"amount":10000,"currency":"INR"}	2066-12-28 18:27:05.745799+00
26	ord_06647efc8884b50eb9ad58ea7d59b0f3	4	admin	reversed	order.paid	ORDER	ord_06647efc8884b50eb9ad58ea7d59b0f3	PENDING_PAYMENT	PAID	ops:admin	event-10	{"paymentId":"pay_06647efc88a46c55129d055d819574fa"}	2066-12-28 18:27:05.745799+00
27	ord_06647efc8884b50eb9ad58ea7d59b0f3	5	admin	reversed	refund.succeeded	REFUND	ref_06647efc89218dabad1bbde678fc33de	\N	SUCCEEDED	ops:admin	event-11	{"paymentId":"pay_06647efc88a46c55129d055d819574fa","amount":3000,"origin":"GATEWAY"}	2066-12-28 18:27:05.766142+00
28	ord_06647efc8884b50eb9ad58ea7d59b0f3	6	admin	reversed	payment.partially_refunded	PAYMENT	pay_06647efc88a46c55129d055d819574fa	CAPTURED	PARTIALLY_REFUNDED	ops:admin	event-11	{"amountRefunded":3000}	2066-12-28 18:27:05.766142+00
29	ord_06647efc8884b50eb9ad58ea7d59b0f3	7	admin	reversed	order.partially_refunded	ORDER	ord_06647efc8884b50eb9ad58ea7d59b0f3	PAID	PARTIALLY_REFUNDED	ops:admin	event-11	\N	2066-12-28 18:27:05.766142+00
30	ord_06647efc8884b50eb9ad58ea7d59b0f3	8	admin	reversed	refund.succeeded	REFUND	ref_06647efc89716e5c6f659a2cc32406ff	\N	SUCCEEDED	ops:admin	event-12	{"paymentId":"pay_06647efc88a46c55129d055d819574fa","amount":1000,"origin":"GATEWAY"}	2066-12-28 18:27:05.786593+00
31	ord_06647efc8884b50eb9ad58ea7d59b0f3	9	admin	reversed	payment.partially_refunded	PAYMENT	pay_06647efc88a46c55129d055d819574fa	\N	\N	ops:admin	event-12	{"amountRefunded":4000}	2066-12-28 18:27:05.786593+00
32	ord_06647efc8884b50eb9ad58ea7d59b0f3	10	admin	reversed	order.partially_refunded	ORDER	ord_06647efc8884b50eb9ad58ea7d59b0f3	\N	\N	ops:admin	event-12	\N	2066-12-28 18:27:05.786593+00
33	ord_06647efc8884b50eb9ad58ea7d59b0f3	11	admin	reversed	dispute.opened	DISPUTE	dsp_06647efc89cd2ac9fb766a2cc1c5a31f	\N	OPEN	ops:admin	event-13	{"paymentId":"pay_06647efc88a46c55129d055d819574fa","amount":2000,"kind":"CHARGEBACK"}	2066-12-28 18:27:05.810119+00
34	ord_06647efc8884b50eb9ad58ea7d59b0f3	12	admin	reversed	payment.disputed	PAYMENT	pay_06647efc88a46c55129d055d819574fa	PARTIALLY_REFUNDED	DISPUTED	ops:admin	event-13	{"amountRefunded":4000}	2066-12-28 18:27:05.810119+00
35	ord_06647efc8884b50eb9ad58ea7d59b0f3	13	admin	reversed	order.disputed	ORDER	ord_06647efc8884b50eb9ad58ea7d59b0f3	PARTIALLY_REFUNDED	DISPUTED	ops:admin	event-13	\N	2066-12-28 18:27:05.810119+00
36	ord_06647efc842cf446d3039a2fdb7f9955	9	admin	short-past-expiry	order.hold_released	ORDER	ord_06647efc842cf446d3039a2fdb7f9955	\N	\N	system	\N	\N	2066-12-30 18:27:05.862873+00
37	ord_06647efc86c7c724ff944867847392ed	6	admin	short-past-hold	order.hold_released	ORDER	ord_06647efc86c7c724ff944867847392ed	\N	\N	system	\N	\N	2066-12-30 18:27:05.862873+00
38	ord_06647efc874deac51f33ff3bbdb38010	10	admin	short-refunded	order.hold_released	ORDER	ord_06647efc874deac51f33ff3bbdb38010	\N	\N	system	\N	\N	2066-12-30 18:27:05.862873+00
39	ord_06647efc874deac51f33ff3bbdb38010	11	admin	short-refunded	order.expired	ORDER	ord_06647efc874deac51f33ff3bbdb38010	PAYMENT_FAILED	EXPIRED	system	\N	\N	2066-12-30 18:27:05.862873+00
40	ord_06647efc8884b50eb9ad58ea7d59b0f3	14	admin	reversed	refund.failed	REFUND	ref_06647efc89218dabad1bbde678fc33de	SUCCEEDED	FAILED	ops:admin	event-14	{"paymentId":"pay_06647efc88a46c55129d055d819574fa","amount":3000}	2066-12-30 18:27:05.910556+00
41	ord_06647efc8884b50eb9ad58ea7d59b0f3	15	admin	reversed	anomaly.opened	PAYMENT	pay_06647efc88a46c55129d055d819574fa	\N	\N	ops:admin	event-14	{"anomalyId":"ano_06647efc8b564fd2b27ad8a5f2afcbb7","kind":"REFUND_FAILED","message":"A refund of 30.00 INR failed, and the customer does not have the money."}	2066-12-30 18:27:05.910556+00
42	ord_06647efc8884b50eb9ad58ea7d59b0f3	16	admin	reversed	dispute.won	DISPUTE	dsp_06647efc89cd2ac9fb766a2cc1c5a31f	OPEN	WON	ops:admin	event-15	{"paymentId":"pay_06647efc88a46c55129d055d819574fa","amount":2000,"kind":"CHARGEBACK"}	2066-12-30 18:27:05.933936+00
43	ord_06647efc8884b50eb9ad58ea7d59b0f3	17	admin	reversed	payment.partially_refunded	PAYMENT	pay_06647efc88a46c55129d055d819574fa	DISPUTED	PARTIALLY_REFUNDED	ops:admin	event-15	{"amountRefunded":1000}	2066-12-30 18:27:05.933936+00
44	ord_06647efc8884b50eb9ad58ea7d59b0f3	18	admin	reversed	order.partially_refunded	ORDER	ord_06647efc8884b50eb9ad58ea7d59b0f3	DISPUTED	PARTIALLY_REFUNDED	ops:admin	event-15	\N	2066-12-30 18:27:05.933936+00
45	ord_06647efc8bd5cbabadc6f28b3999194a	1	admin	short-none-accepted	order.created	ORDER	ord_06647efc8bd5cbabadc6f28b3999194a	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:05.943472+00
46	ord_06647efc8bd5cbabadc6f28b3999194a	2	admin	short-none-accepted	payment.created	PAYMENT	pay_06647efc8bef56961776a8b624e5fe76	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:05.950003+00
47	ord_06647efc8bd5cbabadc6f28b3999194a	3	admin	short-none-accepted	payment.created	PAYMENT	pay_06647efc8c0f6691e656d5b15f40e497	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:05.958202+00
48	ord_06647efc8bd5cbabadc6f28b3999194a	4	admin	short-none-accepted	payment.captured	PAYMENT	pay_06647efc8bef56961776a8b624e5fe76	CREATED	CAPTURED	ops:admin	event-17	{"amount":6000,"currency":"INR"}	2066-12-30 18:27:05.971946+00
49	ord_06647efc8bd5cbabadc6f28b3999194a	5	admin	short-none-accepted	order.payment_pending	ORDER	ord_06647efc8bd5cbabadc6f28b3999194a	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-17	\N	2066-12-30 18:27:05.971946+00
50	ord_06647efc8bd5cbabadc6f28b3999194a	6	admin	short-none-accepted	anomaly.opened	PAYMENT	pay_06647efc8bef56961776a8b624e5fe76	\N	\N	ops:admin	event-17	{"anomalyId":"ano_06647efc8c45b40f6ca768c33a621c32","kind":"AMOUNT_MISMATCH","message":"60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-30 18:27:05.971946+00
51	ord_06647efc8bd5cbabadc6f28b3999194a	7	admin	short-none-accepted	payment.captured	PAYMENT	pay_06647efc8c0f6691e656d5b15f40e497	CREATED	CAPTURED	ops:admin	event-18	{"amount":4000,"currency":"INR"}	2066-12-30 18:27:05.985091+00
52	ord_06647efc8bd5cbabadc6f28b3999194a	8	admin	short-none-accepted	anomaly.opened	PAYMENT	pay_06647efc8c0f6691e656d5b15f40e497	\N	\N	ops:admin	event-18	{"anomalyId":"ano_06647efc8c7950feb6cca74ce1d39eec","kind":"AMOUNT_MISMATCH","message":"40.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-30 18:27:05.985091+00
53	ord_06647efc8ca0f630758577c435e75138	1	admin	short-overshoot	order.created	ORDER	ord_06647efc8ca0f630758577c435e75138	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:05.995483+00
54	ord_06647efc8ca0f630758577c435e75138	2	admin	short-overshoot	payment.created	PAYMENT	pay_06647efc8ce748bbb8536f7e2992a5cc	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.013467+00
55	ord_06647efc8ca0f630758577c435e75138	3	admin	short-overshoot	payment.created	PAYMENT	pay_06647efc8d1122cce1754db80ca2c2b9	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.024184+00
56	ord_06647efc8ca0f630758577c435e75138	4	admin	short-overshoot	payment.captured	PAYMENT	pay_06647efc8ce748bbb8536f7e2992a5cc	CREATED	CAPTURED	ops:admin	event-20	{"amount":6000,"currency":"INR"}	2066-12-30 18:27:06.03691+00
57	ord_06647efc8ca0f630758577c435e75138	5	admin	short-overshoot	order.payment_pending	ORDER	ord_06647efc8ca0f630758577c435e75138	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-20	\N	2066-12-30 18:27:06.03691+00
58	ord_06647efc8ca0f630758577c435e75138	6	admin	short-overshoot	anomaly.opened	PAYMENT	pay_06647efc8ce748bbb8536f7e2992a5cc	\N	\N	ops:admin	event-20	{"anomalyId":"ano_06647efc8d436206274fff82611c1db2","kind":"AMOUNT_MISMATCH","message":"60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-30 18:27:06.03691+00
59	ord_06647efc8ca0f630758577c435e75138	7	admin	short-overshoot	payment.captured	PAYMENT	pay_06647efc8d1122cce1754db80ca2c2b9	CREATED	CAPTURED	ops:admin	event-21	{"amount":6000,"currency":"INR"}	2066-12-30 18:27:06.055806+00
60	ord_06647efc8ca0f630758577c435e75138	8	admin	short-overshoot	anomaly.opened	PAYMENT	pay_06647efc8d1122cce1754db80ca2c2b9	\N	\N	ops:admin	event-21	{"anomalyId":"ano_06647efc8d8d87b47c18c9e91396255b","kind":"AMOUNT_MISMATCH","message":"60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-30 18:27:06.055806+00
61	ord_06647efc8de719040b49387c47fd3e04	1	admin	short-one-accepted	order.created	ORDER	ord_06647efc8de719040b49387c47fd3e04	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.078961+00
62	ord_06647efc8de719040b49387c47fd3e04	2	admin	short-one-accepted	payment.created	PAYMENT	pay_06647efc8e24945026554a81a4a6cbce	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.094685+00
63	ord_06647efc8de719040b49387c47fd3e04	3	admin	short-one-accepted	payment.created	PAYMENT	pay_06647efc8e5a91a4573d4cd732555dd3	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.108496+00
64	ord_06647efc8de719040b49387c47fd3e04	4	admin	short-one-accepted	payment.captured	PAYMENT	pay_06647efc8e24945026554a81a4a6cbce	CREATED	CAPTURED	ops:admin	event-23	{"amount":6000,"currency":"INR"}	2066-12-30 18:27:06.132921+00
65	ord_06647efc8de719040b49387c47fd3e04	5	admin	short-one-accepted	order.payment_pending	ORDER	ord_06647efc8de719040b49387c47fd3e04	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-23	\N	2066-12-30 18:27:06.132921+00
66	ord_06647efc8de719040b49387c47fd3e04	6	admin	short-one-accepted	anomaly.opened	PAYMENT	pay_06647efc8e24945026554a81a4a6cbce	\N	\N	ops:admin	event-23	{"anomalyId":"ano_06647efc8ebab71ca1a49e63f53a024f","kind":"AMOUNT_MISMATCH","message":"60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-30 18:27:06.132921+00
67	ord_06647efc8de719040b49387c47fd3e04	7	admin	short-one-accepted	payment.captured	PAYMENT	pay_06647efc8e5a91a4573d4cd732555dd3	CREATED	CAPTURED	ops:admin	event-24	{"amount":4000,"currency":"INR"}	2066-12-30 18:27:06.150639+00
68	ord_06647efc8de719040b49387c47fd3e04	8	admin	short-one-accepted	anomaly.opened	PAYMENT	pay_06647efc8e5a91a4573d4cd732555dd3	\N	\N	ops:admin	event-24	{"anomalyId":"ano_06647efc8f001273bd341061b3c8af01","kind":"AMOUNT_MISMATCH","message":"40.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-30 18:27:06.150639+00
69	ord_06647efc8de719040b49387c47fd3e04	9	admin	short-one-accepted	payment.accepted	PAYMENT	pay_06647efc8e24945026554a81a4a6cbce	\N	\N	ops:admin	\N	{"amount":6000,"reason":"Agreed."}	2066-12-30 18:27:06.170557+00
70	ord_06647efc8de719040b49387c47fd3e04	10	admin	short-one-accepted	order.paid	ORDER	ord_06647efc8de719040b49387c47fd3e04	PAYMENT_PENDING	PAID	ops:admin	\N	{"paymentId":"pay_06647efc8e24945026554a81a4a6cbce"}	2066-12-30 18:27:06.170557+00
71	ord_06647efc8de719040b49387c47fd3e04	11	admin	short-one-accepted	refund.requested	REFUND	ref_06647efc8f4d5f53f28896f5fee3d31d	\N	REQUESTED	ops:admin	\N	{"paymentId":"pay_06647efc8e5a91a4573d4cd732555dd3","amount":4000,"origin":"AUTOMATIC","reason":"This payment does not pay the order."}	2066-12-30 18:27:06.170557+00
72	ord_06647efc8de719040b49387c47fd3e04	12	admin	short-one-accepted	anomaly.resolved	PAYMENT	pay_06647efc8e24945026554a81a4a6cbce	\N	\N	ops:admin	\N	{"anomalyId":"ano_06647efc8ebab71ca1a49e63f53a024f","kind":"AMOUNT_MISMATCH","reason":"Its cause is gone."}	2066-12-30 18:27:06.170557+00
73	ord_06647efc8de719040b49387c47fd3e04	13	admin	short-one-accepted	anomaly.resolved	PAYMENT	pay_06647efc8e5a91a4573d4cd732555dd3	\N	\N	ops:admin	\N	{"anomalyId":"ano_06647efc8f001273bd341061b3c8af01","kind":"AMOUNT_MISMATCH","reason":"Its cause is gone."}	2066-12-30 18:27:06.170557+00
74	ord_06647efc8de719040b49387c47fd3e04	14	admin	short-one-accepted	anomaly.opened	PAYMENT	pay_06647efc8e5a91a4573d4cd732555dd3	\N	\N	ops:admin	\N	{"anomalyId":"ano_06647efc8f4dff293194f30703df51c7","kind":"REFUND_OWED","message":"A refund of 40.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport."}	2066-12-30 18:27:06.170557+00
75	ord_06647efc8f999eeed2cdd4f3dbeec751	1	admin	short-then-full	order.created	ORDER	ord_06647efc8f999eeed2cdd4f3dbeec751	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.190196+00
76	ord_06647efc8f999eeed2cdd4f3dbeec751	2	admin	short-then-full	payment.created	PAYMENT	pay_06647efc8fd24dca291e5052c42ffb7c	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.204704+00
77	ord_06647efc8f999eeed2cdd4f3dbeec751	3	admin	short-then-full	payment.created	PAYMENT	pay_06647efc902c60ddbeaa7a8cc5110d2b	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.227726+00
78	ord_06647efc8f999eeed2cdd4f3dbeec751	4	admin	short-then-full	payment.captured	PAYMENT	pay_06647efc8fd24dca291e5052c42ffb7c	CREATED	CAPTURED	ops:admin	event-26	{"amount":6000,"currency":"INR"}	2066-12-30 18:27:06.24226+00
79	ord_06647efc8f999eeed2cdd4f3dbeec751	5	admin	short-then-full	order.payment_pending	ORDER	ord_06647efc8f999eeed2cdd4f3dbeec751	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-26	\N	2066-12-30 18:27:06.24226+00
80	ord_06647efc8f999eeed2cdd4f3dbeec751	6	admin	short-then-full	anomaly.opened	PAYMENT	pay_06647efc8fd24dca291e5052c42ffb7c	\N	\N	ops:admin	event-26	{"anomalyId":"ano_06647efc90659991eb465dacd5e425a3","kind":"AMOUNT_MISMATCH","message":"60.00 INR was captured for an order of 100.00 INR. Accept it, or refund it."}	2066-12-30 18:27:06.24226+00
81	ord_06647efc8f999eeed2cdd4f3dbeec751	7	admin	short-then-full	payment.captured	PAYMENT	pay_06647efc902c60ddbeaa7a8cc5110d2b	CREATED	CAPTURED	ops:admin	event-27	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.257519+00
82	ord_06647efc8f999eeed2cdd4f3dbeec751	8	admin	short-then-full	order.paid	ORDER	ord_06647efc8f999eeed2cdd4f3dbeec751	PAYMENT_PENDING	PAID	ops:admin	event-27	{"paymentId":"pay_06647efc902c60ddbeaa7a8cc5110d2b"}	2066-12-30 18:27:06.257519+00
83	ord_06647efc8f999eeed2cdd4f3dbeec751	9	admin	short-then-full	refund.requested	REFUND	ref_06647efc90a12548570a5b6a8ed1757f	\N	REQUESTED	ops:admin	event-27	{"paymentId":"pay_06647efc8fd24dca291e5052c42ffb7c","amount":6000,"origin":"AUTOMATIC","reason":"This payment does not pay the order."}	2066-12-30 18:27:06.257519+00
84	ord_06647efc8f999eeed2cdd4f3dbeec751	10	admin	short-then-full	anomaly.resolved	PAYMENT	pay_06647efc8fd24dca291e5052c42ffb7c	\N	\N	ops:admin	event-27	{"anomalyId":"ano_06647efc90659991eb465dacd5e425a3","kind":"AMOUNT_MISMATCH","reason":"Its cause is gone."}	2066-12-30 18:27:06.257519+00
85	ord_06647efc8f999eeed2cdd4f3dbeec751	11	admin	short-then-full	anomaly.opened	PAYMENT	pay_06647efc8fd24dca291e5052c42ffb7c	\N	\N	ops:admin	event-27	{"anomalyId":"ano_06647efc90a1df528c0f588ccf972f26","kind":"REFUND_OWED","message":"A refund of 60.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport."}	2066-12-30 18:27:06.257519+00
86	ord_06647efc8f999eeed2cdd4f3dbeec751	12	admin	short-then-full	refund.succeeded	REFUND	ref_06647efc90c856427442aa49301057d2	\N	SUCCEEDED	ops:admin	event-28	{"paymentId":"pay_06647efc8fd24dca291e5052c42ffb7c","amount":6000,"origin":"GATEWAY"}	2066-12-30 18:27:06.267618+00
87	ord_06647efc8f999eeed2cdd4f3dbeec751	13	admin	short-then-full	payment.refunded	PAYMENT	pay_06647efc8fd24dca291e5052c42ffb7c	CAPTURED	REFUNDED	ops:admin	event-28	{"amountRefunded":6000}	2066-12-30 18:27:06.267618+00
88	ord_06647efc8f999eeed2cdd4f3dbeec751	14	admin	short-then-full	refund.withdrawn	REFUND	ref_06647efc90a12548570a5b6a8ed1757f	REQUESTED	WITHDRAWN	ops:admin	event-28	{"paymentId":"pay_06647efc8fd24dca291e5052c42ffb7c","amount":6000,"reason":"It is no longer owed."}	2066-12-30 18:27:06.267618+00
89	ord_06647efc8f999eeed2cdd4f3dbeec751	15	admin	short-then-full	anomaly.resolved	PAYMENT	pay_06647efc8fd24dca291e5052c42ffb7c	\N	\N	ops:admin	event-28	{"anomalyId":"ano_06647efc90a1df528c0f588ccf972f26","kind":"REFUND_OWED","reason":"Its cause is gone."}	2066-12-30 18:27:06.267618+00
90	ord_06647efc9107273efaa2c7bfa78924bf	1	admin	duplicate	order.created	ORDER	ord_06647efc9107273efaa2c7bfa78924bf	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.283785+00
91	ord_06647efc9107273efaa2c7bfa78924bf	2	admin	duplicate	payment.created	PAYMENT	pay_06647efc9135b6c3fd94cc0cd3092dfe	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.295686+00
92	ord_06647efc9107273efaa2c7bfa78924bf	3	admin	duplicate	payment.created	PAYMENT	pay_06647efc917b2d6747f653d0eafbfc5f	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.313463+00
93	ord_06647efc9107273efaa2c7bfa78924bf	4	admin	duplicate	payment.captured	PAYMENT	pay_06647efc9135b6c3fd94cc0cd3092dfe	CREATED	CAPTURED	ops:admin	event-30	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.323123+00
94	ord_06647efc9107273efaa2c7bfa78924bf	5	admin	duplicate	order.paid	ORDER	ord_06647efc9107273efaa2c7bfa78924bf	PENDING_PAYMENT	PAID	ops:admin	event-30	{"paymentId":"pay_06647efc9135b6c3fd94cc0cd3092dfe"}	2066-12-30 18:27:06.323123+00
95	ord_06647efc9107273efaa2c7bfa78924bf	6	admin	duplicate	payment.captured	PAYMENT	pay_06647efc917b2d6747f653d0eafbfc5f	CREATED	CAPTURED	ops:admin	event-31	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.337469+00
96	ord_06647efc9107273efaa2c7bfa78924bf	7	admin	duplicate	refund.requested	REFUND	ref_06647efc91d94d0df8bf25c08aa194cc	\N	REQUESTED	ops:admin	event-31	{"paymentId":"pay_06647efc917b2d6747f653d0eafbfc5f","amount":10000,"origin":"AUTOMATIC","reason":"This payment does not pay the order."}	2066-12-30 18:27:06.337469+00
97	ord_06647efc9107273efaa2c7bfa78924bf	8	admin	duplicate	anomaly.opened	PAYMENT	pay_06647efc917b2d6747f653d0eafbfc5f	\N	\N	ops:admin	event-31	{"anomalyId":"ano_06647efc91d9aefea3eb656803b17695","kind":"REFUND_OWED","message":"A refund of 100.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport."}	2066-12-30 18:27:06.337469+00
98	ord_06647efc9222c0a28f681ec9301fbe62	1	admin	overpaid	order.created	ORDER	ord_06647efc9222c0a28f681ec9301fbe62	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.35638+00
99	ord_06647efc9222c0a28f681ec9301fbe62	2	admin	overpaid	payment.created	PAYMENT	pay_06647efc92607b40826b3d4acc5205df	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.372162+00
100	ord_06647efc9222c0a28f681ec9301fbe62	3	admin	overpaid	payment.captured	PAYMENT	pay_06647efc92607b40826b3d4acc5205df	CREATED	CAPTURED	ops:admin	event-33	{"amount":12000,"currency":"INR"}	2066-12-30 18:27:06.385336+00
101	ord_06647efc9222c0a28f681ec9301fbe62	4	admin	overpaid	order.paid	ORDER	ord_06647efc9222c0a28f681ec9301fbe62	PENDING_PAYMENT	PAID	ops:admin	event-33	{"paymentId":"pay_06647efc92607b40826b3d4acc5205df"}	2066-12-30 18:27:06.385336+00
102	ord_06647efc9222c0a28f681ec9301fbe62	5	admin	overpaid	anomaly.opened	PAYMENT	pay_06647efc92607b40826b3d4acc5205df	\N	\N	ops:admin	event-33	{"anomalyId":"ano_06647efc929490dd2ec60d131f0e8e88","kind":"AMOUNT_MISMATCH","message":"120.00 INR was captured for an order of 100.00 INR. Accept it, or refund the excess."}	2066-12-30 18:27:06.385336+00
103	ord_06647efc92bc162bcee61f6c1ec53764	1	admin	cancelled	order.created	ORDER	ord_06647efc92bc162bcee61f6c1ec53764	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.395639+00
104	ord_06647efc92bc162bcee61f6c1ec53764	2	admin	cancelled	payment.created	PAYMENT	pay_06647efc92f2cc6b585a6f794ead8f03	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":10000}	2066-12-30 18:27:06.409622+00
105	ord_06647efc92bc162bcee61f6c1ec53764	3	admin	cancelled	payment.captured	PAYMENT	pay_06647efc92f2cc6b585a6f794ead8f03	CREATED	CAPTURED	ops:admin	event-35	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.424632+00
106	ord_06647efc92bc162bcee61f6c1ec53764	4	admin	cancelled	order.paid	ORDER	ord_06647efc92bc162bcee61f6c1ec53764	PENDING_PAYMENT	PAID	ops:admin	event-35	{"paymentId":"pay_06647efc92f2cc6b585a6f794ead8f03"}	2066-12-30 18:27:06.424632+00
107	ord_06647efc92bc162bcee61f6c1ec53764	5	admin	cancelled	order.cancelled_after_payment	ORDER	ord_06647efc92bc162bcee61f6c1ec53764	PAID	CANCELLED_AFTER_PAYMENT	ops:admin	\N	\N	2066-12-30 18:27:06.4463+00
108	ord_06647efc92bc162bcee61f6c1ec53764	6	admin	cancelled	refund.requested	REFUND	ref_06647efc938245de90d328d32ea29b70	\N	REQUESTED	ops:admin	\N	{"paymentId":"pay_06647efc92f2cc6b585a6f794ead8f03","amount":10000,"origin":"AUTOMATIC","reason":"The order is cancelled."}	2066-12-30 18:27:06.4463+00
109	ord_06647efc92bc162bcee61f6c1ec53764	7	admin	cancelled	anomaly.opened	PAYMENT	pay_06647efc92f2cc6b585a6f794ead8f03	\N	\N	ops:admin	\N	{"anomalyId":"ano_06647efc9382a60fe8b639da89709a0f","kind":"REFUND_OWED","message":"A refund of 100.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport."}	2066-12-30 18:27:06.4463+00
110	ord_06647efc93c04f153d75580a5b8b1884	1	admin	cashfree-offer	order.created	ORDER	ord_06647efc93c04f153d75580a5b8b1884	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.462255+00
111	ord_06647efc93c04f153d75580a5b8b1884	2	admin	cashfree-offer	payment.created	PAYMENT	pay_06647efc93e7f2c62edf74f35e14f100	\N	CREATED	ops:admin	\N	{"gateway":"cashfree","amount":10000}	2066-12-30 18:27:06.472359+00
112	ord_06647efc93c04f153d75580a5b8b1884	3	admin	cashfree-offer	payment.captured	PAYMENT	pay_06647efc93e7f2c62edf74f35e14f100	CREATED	CAPTURED	webhook	Pm2qLqX1ch8H5ghdliXcy11Y2_ltvJCl	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.521439+00
113	ord_06647efc93c04f153d75580a5b8b1884	4	admin	cashfree-offer	order.paid	ORDER	ord_06647efc93c04f153d75580a5b8b1884	PENDING_PAYMENT	PAID	webhook	Pm2qLqX1ch8H5ghdliXcy11Y2_ltvJCl	{"paymentId":"pay_06647efc93e7f2c62edf74f35e14f100"}	2066-12-30 18:27:06.521439+00
114	ord_06647efc953bae1f07ead28a27ee8ff3	1	admin	cashfree-surcharge	order.created	ORDER	ord_06647efc953bae1f07ead28a27ee8ff3	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.559374+00
115	ord_06647efc953bae1f07ead28a27ee8ff3	2	admin	cashfree-surcharge	payment.created	PAYMENT	pay_06647efc95764993bb26e5046e6b8cc7	\N	CREATED	ops:admin	\N	{"gateway":"cashfree","amount":10000}	2066-12-30 18:27:06.574325+00
116	ord_06647efc953bae1f07ead28a27ee8ff3	3	admin	cashfree-surcharge	payment.captured	PAYMENT	pay_06647efc95764993bb26e5046e6b8cc7	CREATED	CAPTURED	webhook	crslri-Z8ca-ZyS_h2n0KoiY8CaWx1Nx	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.614906+00
117	ord_06647efc953bae1f07ead28a27ee8ff3	4	admin	cashfree-surcharge	order.paid	ORDER	ord_06647efc953bae1f07ead28a27ee8ff3	PENDING_PAYMENT	PAID	webhook	crslri-Z8ca-ZyS_h2n0KoiY8CaWx1Nx	{"paymentId":"pay_06647efc95764993bb26e5046e6b8cc7"}	2066-12-30 18:27:06.614906+00
118	ord_06647efc96a976abf2af75429ec7172d	1	admin	partial-capture	order.created	ORDER	ord_06647efc96a976abf2af75429ec7172d	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.653004+00
119	ord_06647efc96a976abf2af75429ec7172d	2	admin	partial-capture	payment.created	PAYMENT	pay_06647efc96fb6dc0eac70d0e9ab4fbde	\N	CREATED	ops:admin	\N	{"gateway":"cashfree","amount":10000}	2066-12-30 18:27:06.673958+00
120	ord_06647efc96a976abf2af75429ec7172d	3	admin	partial-capture	payment.authorized	PAYMENT	pay_06647efc96fb6dc0eac70d0e9ab4fbde	CREATED	AUTHORIZED	webhook	4e69LSqwy50CurYrYniVVRxTdsTyKpw0	{"amount":10000,"currency":"INR"}	2066-12-30 18:27:06.698584+00
121	ord_06647efc96a976abf2af75429ec7172d	4	admin	partial-capture	order.authorized	ORDER	ord_06647efc96a976abf2af75429ec7172d	PENDING_PAYMENT	AUTHORIZED	webhook	4e69LSqwy50CurYrYniVVRxTdsTyKpw0	\N	2066-12-30 18:27:06.698584+00
122	ord_06647efc96a976abf2af75429ec7172d	5	admin	partial-capture	payment.capture_requested	PAYMENT	pay_06647efc96fb6dc0eac70d0e9ab4fbde	\N	\N	ops:admin	\N	{"amount":6000}	2066-12-30 18:27:06.774484+00
123	ord_06647efc96a976abf2af75429ec7172d	6	admin	partial-capture	payment.captured	PAYMENT	pay_06647efc96fb6dc0eac70d0e9ab4fbde	AUTHORIZED	CAPTURED	system	\N	{"amount":6000,"currency":"INR"}	2066-12-30 18:27:06.826126+00
124	ord_06647efc96a976abf2af75429ec7172d	7	admin	partial-capture	order.paid	ORDER	ord_06647efc96a976abf2af75429ec7172d	AUTHORIZED	PAID	system	\N	{"paymentId":"pay_06647efc96fb6dc0eac70d0e9ab4fbde"}	2066-12-30 18:27:06.826126+00
\.
COPY public.feed (singleton, "position") FROM stdin;
t	124
\.
COPY public.installation (singleton, sandbox, token_secret, clock_offset_seconds) FROM stdin;
t	t	\\x6e6f74206120736563726574206e6f74206120736563726574206e6f74206120736563726574206e6f74206120736563726574206e6f7420612073656372657420	1261612800
\.
COPY public.ledger_entries (order_id, version, payment_id, owner, account, amount, currency, created_at) FROM stdin;
ord_06647efc842cf446d3039a2fdb7f9955	5	pay_06647efc852ccf952f7f7fc8314c3043	admin	gateway:external	6000	INR	2066-12-28 18:27:05.562629+00
ord_06647efc842cf446d3039a2fdb7f9955	5	pay_06647efc852ccf952f7f7fc8314c3043	admin	owed_to_customers	-6000	INR	2066-12-28 18:27:05.562629+00
ord_06647efc842cf446d3039a2fdb7f9955	7	pay_06647efc85abf7dde9da8dc8981aa6bc	admin	gateway:external	4000	INR	2066-12-28 18:27:05.598042+00
ord_06647efc842cf446d3039a2fdb7f9955	7	pay_06647efc85abf7dde9da8dc8981aa6bc	admin	owed_to_customers	-4000	INR	2066-12-28 18:27:05.598042+00
ord_06647efc86c7c724ff944867847392ed	4	pay_06647efc86f1f9b340471d7b568a11e3	admin	gateway:external	6000	INR	2066-12-28 18:27:05.634797+00
ord_06647efc86c7c724ff944867847392ed	4	pay_06647efc86f1f9b340471d7b568a11e3	admin	owed_to_customers	-6000	INR	2066-12-28 18:27:05.634797+00
ord_06647efc874deac51f33ff3bbdb38010	4	pay_06647efc877f9da745861fb8dd920ef8	admin	gateway:external	6000	INR	2066-12-28 18:27:05.670372+00
ord_06647efc874deac51f33ff3bbdb38010	4	pay_06647efc877f9da745861fb8dd920ef8	admin	owed_to_customers	-6000	INR	2066-12-28 18:27:05.670372+00
ord_06647efc874deac51f33ff3bbdb38010	8	pay_06647efc877f9da745861fb8dd920ef8	admin	gateway:external	-6000	INR	2066-12-28 18:27:05.692455+00
ord_06647efc874deac51f33ff3bbdb38010	8	pay_06647efc877f9da745861fb8dd920ef8	admin	owed_to_customers	6000	INR	2066-12-28 18:27:05.692455+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	4	pay_06647efc88a46c55129d055d819574fa	admin	gateway:external	10000	INR	2066-12-28 18:27:05.745799+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	4	pay_06647efc88a46c55129d055d819574fa	admin	sales	-10000	INR	2066-12-28 18:27:05.745799+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	7	pay_06647efc88a46c55129d055d819574fa	admin	gateway:external	-3000	INR	2066-12-28 18:27:05.766142+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	7	pay_06647efc88a46c55129d055d819574fa	admin	refunds	3000	INR	2066-12-28 18:27:05.766142+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	10	pay_06647efc88a46c55129d055d819574fa	admin	gateway:external	-1000	INR	2066-12-28 18:27:05.786593+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	10	pay_06647efc88a46c55129d055d819574fa	admin	refunds	1000	INR	2066-12-28 18:27:05.786593+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	13	pay_06647efc88a46c55129d055d819574fa	admin	gateway:external	-2000	INR	2066-12-28 18:27:05.810119+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	13	pay_06647efc88a46c55129d055d819574fa	admin	disputed	2000	INR	2066-12-28 18:27:05.810119+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	14	pay_06647efc88a46c55129d055d819574fa	admin	gateway:external	3000	INR	2066-12-30 18:27:05.910556+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	14	pay_06647efc88a46c55129d055d819574fa	admin	refunds	-3000	INR	2066-12-30 18:27:05.910556+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	18	pay_06647efc88a46c55129d055d819574fa	admin	gateway:external	2000	INR	2066-12-30 18:27:05.933936+00
ord_06647efc8884b50eb9ad58ea7d59b0f3	18	pay_06647efc88a46c55129d055d819574fa	admin	disputed	-2000	INR	2066-12-30 18:27:05.933936+00
ord_06647efc8bd5cbabadc6f28b3999194a	5	pay_06647efc8bef56961776a8b624e5fe76	admin	gateway:external	6000	INR	2066-12-30 18:27:05.971946+00
ord_06647efc8bd5cbabadc6f28b3999194a	5	pay_06647efc8bef56961776a8b624e5fe76	admin	owed_to_customers	-6000	INR	2066-12-30 18:27:05.971946+00
ord_06647efc8bd5cbabadc6f28b3999194a	7	pay_06647efc8c0f6691e656d5b15f40e497	admin	gateway:external	4000	INR	2066-12-30 18:27:05.985091+00
ord_06647efc8bd5cbabadc6f28b3999194a	7	pay_06647efc8c0f6691e656d5b15f40e497	admin	owed_to_customers	-4000	INR	2066-12-30 18:27:05.985091+00
ord_06647efc8ca0f630758577c435e75138	5	pay_06647efc8ce748bbb8536f7e2992a5cc	admin	gateway:external	6000	INR	2066-12-30 18:27:06.03691+00
ord_06647efc8ca0f630758577c435e75138	5	pay_06647efc8ce748bbb8536f7e2992a5cc	admin	owed_to_customers	-6000	INR	2066-12-30 18:27:06.03691+00
ord_06647efc8ca0f630758577c435e75138	7	pay_06647efc8d1122cce1754db80ca2c2b9	admin	gateway:external	6000	INR	2066-12-30 18:27:06.055806+00
ord_06647efc8ca0f630758577c435e75138	7	pay_06647efc8d1122cce1754db80ca2c2b9	admin	owed_to_customers	-6000	INR	2066-12-30 18:27:06.055806+00
ord_06647efc8de719040b49387c47fd3e04	5	pay_06647efc8e24945026554a81a4a6cbce	admin	gateway:external	6000	INR	2066-12-30 18:27:06.132921+00
ord_06647efc8de719040b49387c47fd3e04	5	pay_06647efc8e24945026554a81a4a6cbce	admin	owed_to_customers	-6000	INR	2066-12-30 18:27:06.132921+00
ord_06647efc8de719040b49387c47fd3e04	7	pay_06647efc8e5a91a4573d4cd732555dd3	admin	gateway:external	4000	INR	2066-12-30 18:27:06.150639+00
ord_06647efc8de719040b49387c47fd3e04	7	pay_06647efc8e5a91a4573d4cd732555dd3	admin	owed_to_customers	-4000	INR	2066-12-30 18:27:06.150639+00
ord_06647efc8de719040b49387c47fd3e04	11	pay_06647efc8e24945026554a81a4a6cbce	admin	sales	-6000	INR	2066-12-30 18:27:06.170557+00
ord_06647efc8de719040b49387c47fd3e04	11	pay_06647efc8e24945026554a81a4a6cbce	admin	owed_to_customers	6000	INR	2066-12-30 18:27:06.170557+00
ord_06647efc8f999eeed2cdd4f3dbeec751	5	pay_06647efc8fd24dca291e5052c42ffb7c	admin	gateway:external	6000	INR	2066-12-30 18:27:06.24226+00
ord_06647efc8f999eeed2cdd4f3dbeec751	5	pay_06647efc8fd24dca291e5052c42ffb7c	admin	owed_to_customers	-6000	INR	2066-12-30 18:27:06.24226+00
ord_06647efc8f999eeed2cdd4f3dbeec751	9	pay_06647efc902c60ddbeaa7a8cc5110d2b	admin	gateway:external	10000	INR	2066-12-30 18:27:06.257519+00
ord_06647efc8f999eeed2cdd4f3dbeec751	9	pay_06647efc902c60ddbeaa7a8cc5110d2b	admin	sales	-10000	INR	2066-12-30 18:27:06.257519+00
ord_06647efc8f999eeed2cdd4f3dbeec751	14	pay_06647efc8fd24dca291e5052c42ffb7c	admin	gateway:external	-6000	INR	2066-12-30 18:27:06.267618+00
ord_06647efc8f999eeed2cdd4f3dbeec751	14	pay_06647efc8fd24dca291e5052c42ffb7c	admin	owed_to_customers	6000	INR	2066-12-30 18:27:06.267618+00
ord_06647efc9107273efaa2c7bfa78924bf	5	pay_06647efc9135b6c3fd94cc0cd3092dfe	admin	gateway:external	10000	INR	2066-12-30 18:27:06.323123+00
ord_06647efc9107273efaa2c7bfa78924bf	5	pay_06647efc9135b6c3fd94cc0cd3092dfe	admin	sales	-10000	INR	2066-12-30 18:27:06.323123+00
ord_06647efc9107273efaa2c7bfa78924bf	7	pay_06647efc917b2d6747f653d0eafbfc5f	admin	gateway:external	10000	INR	2066-12-30 18:27:06.337469+00
ord_06647efc9107273efaa2c7bfa78924bf	7	pay_06647efc917b2d6747f653d0eafbfc5f	admin	owed_to_customers	-10000	INR	2066-12-30 18:27:06.337469+00
ord_06647efc9222c0a28f681ec9301fbe62	4	pay_06647efc92607b40826b3d4acc5205df	admin	gateway:external	12000	INR	2066-12-30 18:27:06.385336+00
ord_06647efc9222c0a28f681ec9301fbe62	4	pay_06647efc92607b40826b3d4acc5205df	admin	sales	-12000	INR	2066-12-30 18:27:06.385336+00
ord_06647efc92bc162bcee61f6c1ec53764	4	pay_06647efc92f2cc6b585a6f794ead8f03	admin	gateway:external	10000	INR	2066-12-30 18:27:06.424632+00
ord_06647efc92bc162bcee61f6c1ec53764	4	pay_06647efc92f2cc6b585a6f794ead8f03	admin	sales	-10000	INR	2066-12-30 18:27:06.424632+00
ord_06647efc92bc162bcee61f6c1ec53764	6	pay_06647efc92f2cc6b585a6f794ead8f03	admin	refunds	10000	INR	2066-12-30 18:27:06.4463+00
ord_06647efc92bc162bcee61f6c1ec53764	6	pay_06647efc92f2cc6b585a6f794ead8f03	admin	owed_to_customers	-10000	INR	2066-12-30 18:27:06.4463+00
ord_06647efc93c04f153d75580a5b8b1884	4	pay_06647efc93e7f2c62edf74f35e14f100	admin	gateway:cashfree	10000	INR	2066-12-30 18:27:06.521439+00
ord_06647efc93c04f153d75580a5b8b1884	4	pay_06647efc93e7f2c62edf74f35e14f100	admin	sales	-10000	INR	2066-12-30 18:27:06.521439+00
ord_06647efc953bae1f07ead28a27ee8ff3	4	pay_06647efc95764993bb26e5046e6b8cc7	admin	gateway:cashfree	10000	INR	2066-12-30 18:27:06.614906+00
ord_06647efc953bae1f07ead28a27ee8ff3	4	pay_06647efc95764993bb26e5046e6b8cc7	admin	sales	-10000	INR	2066-12-30 18:27:06.614906+00
ord_06647efc96a976abf2af75429ec7172d	7	pay_06647efc96fb6dc0eac70d0e9ab4fbde	admin	gateway:cashfree	6000	INR	2066-12-30 18:27:06.826126+00
ord_06647efc96a976abf2af75429ec7172d	7	pay_06647efc96fb6dc0eac70d0e9ab4fbde	admin	sales	-6000	INR	2066-12-30 18:27:06.826126+00
\.
COPY public.moves (subject, from_status, to_status) FROM stdin;
ORDER		PENDING_PAYMENT
ORDER	AUTHORIZED	CANCELLED
ORDER	AUTHORIZED	EXPIRED
ORDER	AUTHORIZED	FAILED_FINAL
ORDER	AUTHORIZED	PAID
ORDER	AUTHORIZED	PAYMENT_FAILED
ORDER	AUTHORIZED	PAYMENT_PENDING
ORDER	AUTHORIZED	PENDING_PAYMENT
ORDER	DISPUTED	CANCELLED_AFTER_PAYMENT
ORDER	DISPUTED	DISPUTE_LOST
ORDER	DISPUTED	PAID
ORDER	DISPUTED	PARTIALLY_REFUNDED
ORDER	DISPUTED	REFUNDED
ORDER	DISPUTE_LOST	CANCELLED_AFTER_PAYMENT
ORDER	DISPUTE_LOST	DISPUTED
ORDER	DISPUTE_LOST	FULFILLED
ORDER	DISPUTE_LOST	PAID
ORDER	DISPUTE_LOST	PARTIALLY_REFUNDED
ORDER	DISPUTE_LOST	REFUNDED
ORDER	EXPIRED	AUTHORIZED
ORDER	EXPIRED	CANCELLED
ORDER	EXPIRED	PAID
ORDER	FAILED_FINAL	AUTHORIZED
ORDER	FAILED_FINAL	CANCELLED
ORDER	FAILED_FINAL	PAID
ORDER	FULFILLED	RETURNED
ORDER	PAID	AUTHORIZED
ORDER	PAID	CANCELLED_AFTER_PAYMENT
ORDER	PAID	DISPUTED
ORDER	PAID	DISPUTE_LOST
ORDER	PAID	EXPIRED
ORDER	PAID	FAILED_FINAL
ORDER	PAID	FULFILLED
ORDER	PAID	PARTIALLY_REFUNDED
ORDER	PAID	PAYMENT_FAILED
ORDER	PAID	PAYMENT_PENDING
ORDER	PAID	PENDING_PAYMENT
ORDER	PAID	REFUNDED
ORDER	PARTIALLY_REFUNDED	CANCELLED_AFTER_PAYMENT
ORDER	PARTIALLY_REFUNDED	DISPUTED
ORDER	PARTIALLY_REFUNDED	DISPUTE_LOST
ORDER	PARTIALLY_REFUNDED	FULFILLED
ORDER	PARTIALLY_REFUNDED	PAID
ORDER	PARTIALLY_REFUNDED	REFUNDED
ORDER	PAYMENT_FAILED	AUTHORIZED
ORDER	PAYMENT_FAILED	CANCELLED
ORDER	PAYMENT_FAILED	EXPIRED
ORDER	PAYMENT_FAILED	FAILED_FINAL
ORDER	PAYMENT_FAILED	PAID
ORDER	PAYMENT_FAILED	PAYMENT_PENDING
ORDER	PAYMENT_FAILED	PENDING_PAYMENT
ORDER	PAYMENT_PENDING	AUTHORIZED
ORDER	PAYMENT_PENDING	CANCELLED
ORDER	PAYMENT_PENDING	EXPIRED
ORDER	PAYMENT_PENDING	FAILED_FINAL
ORDER	PAYMENT_PENDING	PAID
ORDER	PAYMENT_PENDING	PAYMENT_FAILED
ORDER	PAYMENT_PENDING	PENDING_PAYMENT
ORDER	PENDING_PAYMENT	AUTHORIZED
ORDER	PENDING_PAYMENT	CANCELLED
ORDER	PENDING_PAYMENT	EXPIRED
ORDER	PENDING_PAYMENT	FAILED_FINAL
ORDER	PENDING_PAYMENT	PAID
ORDER	PENDING_PAYMENT	PAYMENT_FAILED
ORDER	PENDING_PAYMENT	PAYMENT_PENDING
ORDER	REFUNDED	CANCELLED_AFTER_PAYMENT
ORDER	REFUNDED	DISPUTED
ORDER	REFUNDED	DISPUTE_LOST
PAYMENT		CREATED
PAYMENT	AUTHORIZED	CAPTURED
PAYMENT	AUTHORIZED	FAILED
PAYMENT	AUTHORIZED	VOIDED
PAYMENT	CAPTURED	DISPUTED
PAYMENT	CAPTURED	DISPUTE_LOST
PAYMENT	CAPTURED	DISPUTE_WON
PAYMENT	CAPTURED	FAILED
PAYMENT	CAPTURED	PARTIALLY_REFUNDED
PAYMENT	CAPTURED	REFUNDED
PAYMENT	CREATED	AUTHORIZED
PAYMENT	CREATED	CAPTURED
PAYMENT	CREATED	FAILED
PAYMENT	CREATED	PENDING
PAYMENT	CREATED	VOIDED
PAYMENT	DISPUTED	CAPTURED
PAYMENT	DISPUTED	DISPUTE_LOST
PAYMENT	DISPUTED	DISPUTE_WON
PAYMENT	DISPUTED	PARTIALLY_REFUNDED
PAYMENT	DISPUTED	REFUNDED
PAYMENT	DISPUTE_LOST	CAPTURED
PAYMENT	DISPUTE_LOST	DISPUTED
PAYMENT	DISPUTE_LOST	DISPUTE_WON
PAYMENT	DISPUTE_LOST	PARTIALLY_REFUNDED
PAYMENT	DISPUTE_LOST	REFUNDED
PAYMENT	DISPUTE_WON	CAPTURED
PAYMENT	DISPUTE_WON	DISPUTED
PAYMENT	DISPUTE_WON	DISPUTE_LOST
PAYMENT	DISPUTE_WON	PARTIALLY_REFUNDED
PAYMENT	DISPUTE_WON	REFUNDED
PAYMENT	FAILED	AUTHORIZED
PAYMENT	FAILED	CAPTURED
PAYMENT	FAILED	VOIDED
PAYMENT	PARTIALLY_REFUNDED	CAPTURED
PAYMENT	PARTIALLY_REFUNDED	DISPUTED
PAYMENT	PARTIALLY_REFUNDED	DISPUTE_LOST
PAYMENT	PARTIALLY_REFUNDED	DISPUTE_WON
PAYMENT	PARTIALLY_REFUNDED	REFUNDED
PAYMENT	PENDING	AUTHORIZED
PAYMENT	PENDING	CAPTURED
PAYMENT	PENDING	FAILED
PAYMENT	PENDING	VOIDED
PAYMENT	REFUNDED	CAPTURED
PAYMENT	REFUNDED	DISPUTED
PAYMENT	REFUNDED	DISPUTE_LOST
PAYMENT	REFUNDED	DISPUTE_WON
PAYMENT	REFUNDED	PARTIALLY_REFUNDED
PAYMENT	VOIDED	CAPTURED
REFUND		FAILED
REFUND		PENDING
REFUND		REQUESTED
REFUND		SUCCEEDED
REFUND	PENDING	FAILED
REFUND	PENDING	SUCCEEDED
REFUND	PENDING	WITHDRAWN
REFUND	REQUESTED	FAILED
REFUND	REQUESTED	PENDING
REFUND	REQUESTED	SUCCEEDED
REFUND	REQUESTED	WITHDRAWN
REFUND	SUCCEEDED	FAILED
DISPUTE		CLOSED
DISPUTE		LOST
DISPUTE		OPEN
DISPUTE		WON
DISPUTE	CLOSED	LOST
DISPUTE	CLOSED	OPEN
DISPUTE	CLOSED	WON
DISPUTE	LOST	CLOSED
DISPUTE	LOST	OPEN
DISPUTE	LOST	WON
DISPUTE	OPEN	CLOSED
DISPUTE	OPEN	LOST
DISPUTE	OPEN	WON
DISPUTE	WON	CLOSED
DISPUTE	WON	LOST
DISPUTE	WON	OPEN
\.
COPY public.orders (id, owner, reference, fingerprint, status, version, amount, currency, capture_mode, late_payment, customer_id, customer_email, customer_phone, metadata, return_url, created_at, hold_until, expires_at, paid_by, paid_at, was_paid, was_refunded, hold_released, lapsed, given_up_as, due_at) FROM stdin;
ord_06647efc93c04f153d75580a5b8b1884	admin	cashfree-offer	c75f5af5049852e0553183dca3652530	PAID	4	10000	INR	AUTOMATIC	ACCEPT	asha	\N	9876543210	\N	\N	2066-12-30 18:27:06.462255+00	2066-12-30 19:27:06.462255+00	2066-12-31 18:27:06.462255+00	pay_06647efc93e7f2c62edf74f35e14f100	2027-01-07 18:27:06+00	t	f	f	f	\N	\N
ord_06647efc8de719040b49387c47fd3e04	admin	short-one-accepted	8955bcfc9718c02c6579f29815e4cafd	PAID	14	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-30 18:27:06.078961+00	2066-12-30 19:27:06.078961+00	2066-12-31 18:27:06.078961+00	pay_06647efc8e24945026554a81a4a6cbce	2066-12-30 18:27:06.132921+00	t	f	f	f	\N	\N
ord_06647efc842cf446d3039a2fdb7f9955	admin	short-past-expiry	8955bcfc9718c02c6579f29815e4cafd	PAYMENT_PENDING	9	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-28 18:27:05.441441+00	2066-12-28 19:27:05.441441+00	2066-12-29 18:27:05.441441+00	\N	\N	f	f	t	t	\N	\N
ord_06647efc86c7c724ff944867847392ed	admin	short-past-hold	5639d8a5e84535924cc9a96629a9b951	PAYMENT_PENDING	6	10000	INR	AUTOMATIC	REFUND	\N	\N	\N	\N	\N	2066-12-28 18:27:05.612199+00	2066-12-28 19:27:05.612199+00	2066-12-29 18:27:05.612199+00	\N	\N	f	f	t	t	\N	\N
ord_06647efc874deac51f33ff3bbdb38010	admin	short-refunded	8955bcfc9718c02c6579f29815e4cafd	EXPIRED	11	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-28 18:27:05.646542+00	2066-12-28 19:27:05.646542+00	2066-12-29 18:27:05.646542+00	\N	\N	f	f	t	t	EXPIRED	\N
ord_06647efc953bae1f07ead28a27ee8ff3	admin	cashfree-surcharge	c75f5af5049852e0553183dca3652530	PAID	4	10000	INR	AUTOMATIC	ACCEPT	asha	\N	9876543210	\N	\N	2066-12-30 18:27:06.559374+00	2066-12-30 19:27:06.559374+00	2066-12-31 18:27:06.559374+00	pay_06647efc95764993bb26e5046e6b8cc7	2027-01-07 18:27:06+00	t	f	f	f	\N	\N
ord_06647efc8884b50eb9ad58ea7d59b0f3	admin	reversed	8955bcfc9718c02c6579f29815e4cafd	PARTIALLY_REFUNDED	18	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-28 18:27:05.726103+00	2066-12-28 19:27:05.726103+00	2066-12-29 18:27:05.726103+00	pay_06647efc88a46c55129d055d819574fa	2066-12-28 18:27:05.745799+00	t	f	f	f	\N	\N
ord_06647efc8bd5cbabadc6f28b3999194a	admin	short-none-accepted	8955bcfc9718c02c6579f29815e4cafd	PAYMENT_PENDING	8	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-30 18:27:05.943472+00	2066-12-30 19:27:05.943472+00	2066-12-31 18:27:05.943472+00	\N	\N	f	f	f	f	\N	2066-12-30 19:27:05.943472+00
ord_06647efc8f999eeed2cdd4f3dbeec751	admin	short-then-full	8955bcfc9718c02c6579f29815e4cafd	PAID	15	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-30 18:27:06.190196+00	2066-12-30 19:27:06.190196+00	2066-12-31 18:27:06.190196+00	pay_06647efc902c60ddbeaa7a8cc5110d2b	2066-12-30 18:27:06.257519+00	t	f	f	f	\N	\N
ord_06647efc8ca0f630758577c435e75138	admin	short-overshoot	8955bcfc9718c02c6579f29815e4cafd	PAYMENT_PENDING	8	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-30 18:27:05.995483+00	2066-12-30 19:27:05.995483+00	2066-12-31 18:27:05.995483+00	\N	\N	f	f	f	f	\N	2066-12-30 19:27:05.995483+00
ord_06647efc9107273efaa2c7bfa78924bf	admin	duplicate	8955bcfc9718c02c6579f29815e4cafd	PAID	8	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-30 18:27:06.283785+00	2066-12-30 19:27:06.283785+00	2066-12-31 18:27:06.283785+00	pay_06647efc9135b6c3fd94cc0cd3092dfe	2066-12-30 18:27:06.323123+00	t	f	f	f	\N	\N
ord_06647efc9222c0a28f681ec9301fbe62	admin	overpaid	8955bcfc9718c02c6579f29815e4cafd	PAID	5	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-30 18:27:06.35638+00	2066-12-30 19:27:06.35638+00	2066-12-31 18:27:06.35638+00	pay_06647efc92607b40826b3d4acc5205df	2066-12-30 18:27:06.385336+00	t	f	f	f	\N	\N
ord_06647efc96a976abf2af75429ec7172d	admin	partial-capture	04d652d76501d5c8474e489199f1d53f	PAID	7	10000	INR	MANUAL	ACCEPT	asha	\N	9876543210	\N	\N	2066-12-30 18:27:06.653004+00	2066-12-30 19:27:06.653004+00	2066-12-31 18:27:06.653004+00	pay_06647efc96fb6dc0eac70d0e9ab4fbde	2066-12-30 18:27:05+00	t	f	f	f	\N	\N
ord_06647efc92bc162bcee61f6c1ec53764	admin	cancelled	8955bcfc9718c02c6579f29815e4cafd	CANCELLED_AFTER_PAYMENT	7	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-30 18:27:06.395639+00	2066-12-30 19:27:06.395639+00	2066-12-31 18:27:06.395639+00	pay_06647efc92f2cc6b585a6f794ead8f03	2066-12-30 18:27:06.424632+00	t	f	f	f	\N	\N
\.
COPY public.parked_reports (id, order_id, payment_id, gateway, report, source, source_event_id, webhook_id, exceeds_capture, tries, due_at, created_at, gateway_ref) FROM stdin;
\.
COPY public.payments (id, order_id, series_id, status, version, gateway, gateway_order_id, gateway_payment_id, amount, currency, amount_authorized, amount_captured, amount_reserved, amount_refunded, amount_disputed, amount_lost, method, bank_reference, failure_reason, created_at, pending_since, captured_at, reported_at, capture_requested, void_requested, release_id, slow, late, accepted, corrected, gave_up, may_be_hold) FROM stdin;
pay_06647efc852ccf952f7f7fc8314c3043	ord_06647efc842cf446d3039a2fdb7f9955	pay_06647efc852ccf952f7f7fc8314c3043	CAPTURED	6	external	\N	\N	10000	INR	0	6000	0	0	0	0	\N	\N	\N	2066-12-28 18:27:05.506939+00	\N	2066-12-28 18:27:05.562629+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc85abf7dde9da8dc8981aa6bc	ord_06647efc842cf446d3039a2fdb7f9955	pay_06647efc85abf7dde9da8dc8981aa6bc	CAPTURED	8	external	\N	\N	10000	INR	0	4000	0	0	0	0	\N	\N	\N	2066-12-28 18:27:05.539491+00	\N	2066-12-28 18:27:05.598042+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc86f1f9b340471d7b568a11e3	ord_06647efc86c7c724ff944867847392ed	pay_06647efc86f1f9b340471d7b568a11e3	CAPTURED	5	external	\N	\N	10000	INR	0	6000	0	0	0	0	\N	\N	\N	2066-12-28 18:27:05.622991+00	\N	2066-12-28 18:27:05.634797+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc877f9da745861fb8dd920ef8	ord_06647efc874deac51f33ff3bbdb38010	pay_06647efc877f9da745861fb8dd920ef8	REFUNDED	9	external	\N	\N	10000	INR	0	6000	6000	6000	0	0	\N	\N	\N	2066-12-28 18:27:05.659252+00	\N	2066-12-28 18:27:05.670372+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc88a46c55129d055d819574fa	ord_06647efc8884b50eb9ad58ea7d59b0f3	pay_06647efc88a46c55129d055d819574fa	PARTIALLY_REFUNDED	17	external	\N	\N	10000	INR	0	10000	1000	1000	0	0	\N	\N	\N	2066-12-28 18:27:05.734218+00	\N	2066-12-28 18:27:05.745799+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc8bef56961776a8b624e5fe76	ord_06647efc8bd5cbabadc6f28b3999194a	pay_06647efc8bef56961776a8b624e5fe76	CAPTURED	6	external	\N	\N	10000	INR	0	6000	0	0	0	0	\N	\N	\N	2066-12-30 18:27:05.950003+00	\N	2066-12-30 18:27:05.971946+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc8c0f6691e656d5b15f40e497	ord_06647efc8bd5cbabadc6f28b3999194a	pay_06647efc8c0f6691e656d5b15f40e497	CAPTURED	8	external	\N	\N	10000	INR	0	4000	0	0	0	0	\N	\N	\N	2066-12-30 18:27:05.958202+00	\N	2066-12-30 18:27:05.985091+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc8ce748bbb8536f7e2992a5cc	ord_06647efc8ca0f630758577c435e75138	pay_06647efc8ce748bbb8536f7e2992a5cc	CAPTURED	6	external	\N	\N	10000	INR	0	6000	0	0	0	0	\N	\N	\N	2066-12-30 18:27:06.013467+00	\N	2066-12-30 18:27:06.03691+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc8d1122cce1754db80ca2c2b9	ord_06647efc8ca0f630758577c435e75138	pay_06647efc8d1122cce1754db80ca2c2b9	CAPTURED	8	external	\N	\N	10000	INR	0	6000	0	0	0	0	\N	\N	\N	2066-12-30 18:27:06.024184+00	\N	2066-12-30 18:27:06.055806+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc8e24945026554a81a4a6cbce	ord_06647efc8de719040b49387c47fd3e04	pay_06647efc8e24945026554a81a4a6cbce	CAPTURED	12	external	\N	\N	10000	INR	0	6000	0	0	0	0	\N	\N	\N	2066-12-30 18:27:06.094685+00	\N	2066-12-30 18:27:06.132921+00	\N	\N	f	\N	f	f	t	f	f	f
pay_06647efc8e5a91a4573d4cd732555dd3	ord_06647efc8de719040b49387c47fd3e04	pay_06647efc8e5a91a4573d4cd732555dd3	CAPTURED	14	external	\N	\N	10000	INR	0	4000	4000	0	0	0	\N	\N	\N	2066-12-30 18:27:06.108496+00	\N	2066-12-30 18:27:06.150639+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc902c60ddbeaa7a8cc5110d2b	ord_06647efc8f999eeed2cdd4f3dbeec751	pay_06647efc902c60ddbeaa7a8cc5110d2b	CAPTURED	7	external	\N	\N	10000	INR	0	10000	0	0	0	0	\N	\N	\N	2066-12-30 18:27:06.227726+00	\N	2066-12-30 18:27:06.257519+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc8fd24dca291e5052c42ffb7c	ord_06647efc8f999eeed2cdd4f3dbeec751	pay_06647efc8fd24dca291e5052c42ffb7c	REFUNDED	15	external	\N	\N	10000	INR	0	6000	6000	6000	0	0	\N	\N	\N	2066-12-30 18:27:06.204704+00	\N	2066-12-30 18:27:06.24226+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc9135b6c3fd94cc0cd3092dfe	ord_06647efc9107273efaa2c7bfa78924bf	pay_06647efc9135b6c3fd94cc0cd3092dfe	CAPTURED	4	external	\N	\N	10000	INR	0	10000	0	0	0	0	\N	\N	\N	2066-12-30 18:27:06.295686+00	\N	2066-12-30 18:27:06.323123+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc917b2d6747f653d0eafbfc5f	ord_06647efc9107273efaa2c7bfa78924bf	pay_06647efc917b2d6747f653d0eafbfc5f	CAPTURED	8	external	\N	\N	10000	INR	0	10000	10000	0	0	0	\N	\N	\N	2066-12-30 18:27:06.313463+00	\N	2066-12-30 18:27:06.337469+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc92607b40826b3d4acc5205df	ord_06647efc9222c0a28f681ec9301fbe62	pay_06647efc92607b40826b3d4acc5205df	CAPTURED	5	external	\N	\N	10000	INR	0	12000	0	0	0	0	\N	\N	\N	2066-12-30 18:27:06.372162+00	\N	2066-12-30 18:27:06.385336+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc92f2cc6b585a6f794ead8f03	ord_06647efc92bc162bcee61f6c1ec53764	pay_06647efc92f2cc6b585a6f794ead8f03	CAPTURED	7	external	\N	\N	10000	INR	0	10000	10000	0	0	0	\N	\N	\N	2066-12-30 18:27:06.409622+00	\N	2066-12-30 18:27:06.424632+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647efc95764993bb26e5046e6b8cc7	ord_06647efc953bae1f07ead28a27ee8ff3	pay_06647efc95764993bb26e5046e6b8cc7	CAPTURED	3	cashfree	06647efc95764993bb26e5046e6b8cc7	5114910000001	10000	INR	0	10000	0	0	0	0	upi	412345678901	\N	2066-12-30 18:27:06.574325+00	\N	2027-01-07 18:27:06+00	2027-01-07 18:27:06+00	\N	f	\N	f	f	f	f	f	t
pay_06647efc93e7f2c62edf74f35e14f100	ord_06647efc93c04f153d75580a5b8b1884	pay_06647efc93e7f2c62edf74f35e14f100	CAPTURED	3	cashfree	06647efc93e7f2c62edf74f35e14f100	5114910000000	10000	INR	0	10000	0	0	0	0	upi	412345678901	\N	2066-12-30 18:27:06.472359+00	\N	2027-01-07 18:27:06+00	2027-01-07 18:27:06+00	\N	f	\N	f	f	f	f	f	t
pay_06647efc96fb6dc0eac70d0e9ab4fbde	ord_06647efc96a976abf2af75429ec7172d	pay_06647efc96fb6dc0eac70d0e9ab4fbde	CAPTURED	6	cashfree	06647efc96fb6dc0eac70d0e9ab4fbde	5114910000002	10000	INR	10000	6000	0	0	0	0	upi	412345678901	\N	2066-12-30 18:27:06.673958+00	\N	2066-12-30 18:27:05+00	2066-12-30 18:27:06.826126+00	6000	f	\N	f	f	f	f	f	f
\.
COPY public.receipts (key, fingerprint, subject_id) FROM stdin;
eventId:admin:event-2	48ae6793fa376a09f4279bff05d9788f	pay_06647efc852ccf952f7f7fc8314c3043
eventId:admin:event-3	ddf2ee455a0e3db933f077c022f89511	pay_06647efc85abf7dde9da8dc8981aa6bc
eventId:admin:event-5	2337e01d904bb2a420e22ad1f148b57c	pay_06647efc86f1f9b340471d7b568a11e3
eventId:admin:event-7	cea04ad110fab14599de4307607c0422	pay_06647efc877f9da745861fb8dd920ef8
eventId:admin:event-8	6f97483231298e0c779d086caa756d8c	ref_06647efc88019c97d1aa17340dd3e96e
eventId:admin:event-10	60cf74505bb0c7bfdc4408b4f39aed13	pay_06647efc88a46c55129d055d819574fa
eventId:admin:event-11	829d0283cb7ebd0b826ad6bec3b3e42d	ref_06647efc89218dabad1bbde678fc33de
eventId:admin:event-12	319b8cb2a2c5421059eaed8b4a261530	ref_06647efc89716e5c6f659a2cc32406ff
eventId:admin:event-13	1dcdfcdb7f7ed843d0edcbf784cf1fca	dsp_06647efc89cd2ac9fb766a2cc1c5a31f
eventId:admin:event-14	aae962f479d554e3088843b839c7f52e	ref_06647efc89218dabad1bbde678fc33de
eventId:admin:event-15	2f68aab8dfd8235cd50d93e81702cab8	dsp_06647efc89cd2ac9fb766a2cc1c5a31f
eventId:admin:event-17	eb7ffcc1db384b47bd0c114cbf0865a2	pay_06647efc8bef56961776a8b624e5fe76
eventId:admin:event-18	01873ddab3b4832052086290355c7e5a	pay_06647efc8c0f6691e656d5b15f40e497
eventId:admin:event-20	65430b1331598620a962f5a375a07d28	pay_06647efc8ce748bbb8536f7e2992a5cc
eventId:admin:event-21	4fd21220c94f85eb20cabd12aaf9fa54	pay_06647efc8d1122cce1754db80ca2c2b9
eventId:admin:event-23	e37b3878ee1658c107f04b6dd352ade5	pay_06647efc8e24945026554a81a4a6cbce
eventId:admin:event-24	a6de21ece7cacee3f5e0cbed6de9b3b7	pay_06647efc8e5a91a4573d4cd732555dd3
eventId:admin:event-26	2c4f499e2eaf6f18a504efac5dc4f258	pay_06647efc8fd24dca291e5052c42ffb7c
eventId:admin:event-27	643d31b9fb58ed0252a791beaa2d6b95	pay_06647efc902c60ddbeaa7a8cc5110d2b
eventId:admin:event-28	93ba47d0d5f846a3e919121dbbc7fba7	ref_06647efc90c856427442aa49301057d2
eventId:admin:event-30	2c1640809ed7210a72f78690436e25ab	pay_06647efc9135b6c3fd94cc0cd3092dfe
eventId:admin:event-31	88d13c9d0ed038162420cb8790c3e826	pay_06647efc917b2d6747f653d0eafbfc5f
eventId:admin:event-33	760fa03bd972e2cae98f8a4da372a391	pay_06647efc92607b40826b3d4acc5205df
eventId:admin:event-35	5b8f65af82e8a08e55962f12411a4a85	pay_06647efc92f2cc6b585a6f794ead8f03
\.
COPY public.reconciliations (gateway, due_at, reconciled_until) FROM stdin;
cashfree	2066-12-31 18:27:05.848408+00	2027-01-07 18:27:05.852358+00
sandbox	2066-12-31 18:27:05.848489+00	2027-01-07 18:27:05.852175+00
\.
COPY public.refunds (id, order_id, payment_id, status, version, origin, amount, reason, failure_reason, gateway_refund_id, bank_reference, created_at, succeeded_at, cleared, approved) FROM stdin;
ref_06647efc88019c97d1aa17340dd3e96e	ord_06647efc874deac51f33ff3bbdb38010	pay_06647efc877f9da745861fb8dd920ef8	SUCCEEDED	6	GATEWAY	6000	\N	\N	r1	\N	2066-12-28 18:27:05.692455+00	2066-12-28 18:27:05.692455+00	f	f
ref_06647efc89716e5c6f659a2cc32406ff	ord_06647efc8884b50eb9ad58ea7d59b0f3	pay_06647efc88a46c55129d055d819574fa	SUCCEEDED	8	GATEWAY	1000	\N	\N	r4	\N	2066-12-28 18:27:05.786593+00	2066-12-28 18:27:05.786593+00	f	f
ref_06647efc89218dabad1bbde678fc33de	ord_06647efc8884b50eb9ad58ea7d59b0f3	pay_06647efc88a46c55129d055d819574fa	FAILED	14	GATEWAY	3000	\N	\N	r2	\N	2066-12-28 18:27:05.766142+00	\N	t	f
ref_06647efc8f4d5f53f28896f5fee3d31d	ord_06647efc8de719040b49387c47fd3e04	pay_06647efc8e5a91a4573d4cd732555dd3	REQUESTED	11	AUTOMATIC	4000	This payment does not pay the order.	\N	\N	\N	2066-12-30 18:27:06.170557+00	\N	f	f
ref_06647efc90a12548570a5b6a8ed1757f	ord_06647efc8f999eeed2cdd4f3dbeec751	pay_06647efc8fd24dca291e5052c42ffb7c	WITHDRAWN	14	AUTOMATIC	6000	This payment does not pay the order.	\N	\N	\N	2066-12-30 18:27:06.257519+00	\N	f	f
ref_06647efc90c856427442aa49301057d2	ord_06647efc8f999eeed2cdd4f3dbeec751	pay_06647efc8fd24dca291e5052c42ffb7c	SUCCEEDED	12	GATEWAY	6000	\N	\N	r3	\N	2066-12-30 18:27:06.267618+00	2066-12-30 18:27:06.267618+00	f	f
ref_06647efc91d94d0df8bf25c08aa194cc	ord_06647efc9107273efaa2c7bfa78924bf	pay_06647efc917b2d6747f653d0eafbfc5f	REQUESTED	7	AUTOMATIC	10000	This payment does not pay the order.	\N	\N	\N	2066-12-30 18:27:06.337469+00	\N	f	f
ref_06647efc938245de90d328d32ea29b70	ord_06647efc92bc162bcee61f6c1ec53764	pay_06647efc92f2cc6b585a6f794ead8f03	REQUESTED	6	AUTOMATIC	10000	The order is cancelled.	\N	\N	\N	2066-12-30 18:27:06.4463+00	\N	f	f
\.
COPY public.sandbox_books (gateway_order_id, reports, changed_at) FROM stdin;
\.
COPY public.schema_migrations (number, name, checksum, applied_at) FROM stdin;
1	0001_tables	\\x3f5fca2910c5e53ca7a8d35670c3008386393dd230af9283c7ecd85891580060	2027-01-07 18:27:01.552473+00
2	0002_guards	\\xaf55dd9a3a8e325f84df5b8f4f4c4feb06d3b1d12ba4357ea178d099d8f01137	2027-01-07 18:27:01.801939+00
3	0003_due_work	\\x9487f3fd5c80d3703e12babc304291a96dbe39907ecf6a712bec21565f310b95	2027-01-07 18:27:01.841768+00
4	0004_reads	\\x12a446bed881d7b9f3f5830b35866e0da56d5973cbdce45441f8b2168cb63b6c	2027-01-07 18:27:01.929826+00
5	0005_deliveries	\\x431b15209bea00c3b31acdd3ba0885054ad7ad86bc280152c606fe2bfe5a407b	2027-01-07 18:27:02.045567+00
6	0006_echoes	\\x5b3da9abbf0ed9f9541e1ddc37488e355d330781aadff014e0195f34898dd941	2027-01-07 18:27:02.180151+00
\.
COPY public.search_terms (term, subject_id) FROM stdin;
shortpastexpiry	ord_06647efc842cf446d3039a2fdb7f9955
shortpasthold	ord_06647efc86c7c724ff944867847392ed
shortrefunded	ord_06647efc874deac51f33ff3bbdb38010
r1	ord_06647efc874deac51f33ff3bbdb38010
reversed	ord_06647efc8884b50eb9ad58ea7d59b0f3
r2	ord_06647efc8884b50eb9ad58ea7d59b0f3
r4	ord_06647efc8884b50eb9ad58ea7d59b0f3
d1	ord_06647efc8884b50eb9ad58ea7d59b0f3
shortnoneaccepted	ord_06647efc8bd5cbabadc6f28b3999194a
shortovershoot	ord_06647efc8ca0f630758577c435e75138
shortoneaccepted	ord_06647efc8de719040b49387c47fd3e04
shortthenfull	ord_06647efc8f999eeed2cdd4f3dbeec751
r3	ord_06647efc8f999eeed2cdd4f3dbeec751
duplicate	ord_06647efc9107273efaa2c7bfa78924bf
overpaid	ord_06647efc9222c0a28f681ec9301fbe62
cancelled	ord_06647efc92bc162bcee61f6c1ec53764
asha	ord_06647efc93c04f153d75580a5b8b1884
cashfreeoffer	ord_06647efc93c04f153d75580a5b8b1884
tel:76543210	ord_06647efc93c04f153d75580a5b8b1884
06647efc93e7f2c62edf74f35e14f100	ord_06647efc93c04f153d75580a5b8b1884
412345678901	ord_06647efc93c04f153d75580a5b8b1884
5114910000000	ord_06647efc93c04f153d75580a5b8b1884
asha	ord_06647efc953bae1f07ead28a27ee8ff3
cashfreesurcharge	ord_06647efc953bae1f07ead28a27ee8ff3
tel:76543210	ord_06647efc953bae1f07ead28a27ee8ff3
06647efc95764993bb26e5046e6b8cc7	ord_06647efc953bae1f07ead28a27ee8ff3
412345678901	ord_06647efc953bae1f07ead28a27ee8ff3
5114910000001	ord_06647efc953bae1f07ead28a27ee8ff3
asha	ord_06647efc96a976abf2af75429ec7172d
partialcapture	ord_06647efc96a976abf2af75429ec7172d
tel:76543210	ord_06647efc96a976abf2af75429ec7172d
06647efc96fb6dc0eac70d0e9ab4fbde	ord_06647efc96a976abf2af75429ec7172d
412345678901	ord_06647efc96a976abf2af75429ec7172d
5114910000002	ord_06647efc96a976abf2af75429ec7172d
\.
COPY public.series (id, order_id, gateway, gateway_order_id, client_params, close_requested, closed, last_checked_at, next_check_at, priority, checks, failures, asks, asks_answered, leased_until) FROM stdin;
pay_06647efc93e7f2c62edf74f35e14f100	ord_06647efc93c04f153d75580a5b8b1884	cashfree	06647efc93e7f2c62edf74f35e14f100	{"kind":"cashfree","mode":"sandbox","paymentSessionId":"session_06647efc93e7f2c62edf74f35e14f100"}	f	f	\N	2066-12-30 18:27:21.501947+00	2	0	0	0	0	\N
pay_06647efc95764993bb26e5046e6b8cc7	ord_06647efc953bae1f07ead28a27ee8ff3	cashfree	06647efc95764993bb26e5046e6b8cc7	{"kind":"cashfree","mode":"sandbox","paymentSessionId":"session_06647efc95764993bb26e5046e6b8cc7"}	f	f	\N	2066-12-30 18:27:21.592003+00	2	0	0	0	0	\N
pay_06647efc96fb6dc0eac70d0e9ab4fbde	ord_06647efc96a976abf2af75429ec7172d	cashfree	06647efc96fb6dc0eac70d0e9ab4fbde	{"kind":"cashfree","mode":"sandbox","paymentSessionId":"session_06647efc96fb6dc0eac70d0e9ab4fbde"}	f	f	2066-12-30 18:27:06.781703+00	\N	1	0	0	2	2	\N
\.
COPY public.webhooks (id, gateway, event_id, event_type, order_id, outcome, digest, received_at, retry_at, body) FROM stdin;
whk_06647efc94986c5a4d3275c559f6e16a	cashfree	Pm2qLqX1ch8H5ghdliXcy11Y2_ltvJCl	PAYMENT_SUCCESS_WEBHOOK	ord_06647efc93c04f153d75580a5b8b1884	APPLIED	f998914517e575bec7514084c4977651	2066-12-30 18:27:06.517633+00	\N	\\x7b2264617461223a7b226f72646572223a7b226f726465725f6964223a223036363437656663393365376632633632656466373466333565313466313030222c226f726465725f616d6f756e74223a3130302c226f726465725f63757272656e6379223a22494e52227d2c226572726f725f64657461696c73223a6e756c6c2c227061796d656e74223a7b2263665f7061796d656e745f6964223a2235313134393130303030303030222c227061796d656e745f737461747573223a2253554343455353222c227061796d656e745f616d6f756e74223a39302c227061796d656e745f63757272656e6379223a22494e52222c227061796d656e745f67726f7570223a22757069222c227061796d656e745f74696d65223a22323036362d31322d33305432333a35373a30352b30353a3330222c2262616e6b5f7265666572656e6365223a22343132333435363738393031227d7d2c226576656e745f74696d65223a22323032372d30312d30375432333a35373a30362b30353a3330222c2274797065223a225041594d454e545f535543434553535f574542484f4f4b227d
whk_06647efc9603796410f66c3731fead49	cashfree	crslri-Z8ca-ZyS_h2n0KoiY8CaWx1Nx	PAYMENT_SUCCESS_WEBHOOK	ord_06647efc953bae1f07ead28a27ee8ff3	APPLIED	adb4ab5ea29b96ec085dda6029869f26	2066-12-30 18:27:06.610577+00	\N	\\x7b2264617461223a7b226f72646572223a7b226f726465725f6964223a223036363437656663393537363439393362623236653530343665366238636337222c226f726465725f616d6f756e74223a3130302c226f726465725f63757272656e6379223a22494e52227d2c226572726f725f64657461696c73223a6e756c6c2c227061796d656e74223a7b2263665f7061796d656e745f6964223a2235313134393130303030303031222c227061796d656e745f737461747573223a2253554343455353222c227061796d656e745f616d6f756e74223a3130322e33362c227061796d656e745f63757272656e6379223a22494e52222c227061796d656e745f67726f7570223a22757069222c227061796d656e745f74696d65223a22323036362d31322d33305432333a35373a30352b30353a3330222c2262616e6b5f7265666572656e6365223a22343132333435363738393031227d7d2c226576656e745f74696d65223a22323032372d30312d30375432333a35373a30362b30353a3330222c2274797065223a225041594d454e545f535543434553535f574542484f4f4b227d
whk_06647efc9756b92bba38bc8520acec76	cashfree	4e69LSqwy50CurYrYniVVRxTdsTyKpw0	PAYMENT_SUCCESS_WEBHOOK	ord_06647efc96a976abf2af75429ec7172d	APPLIED	25490aff3451afd752cca0796aadd318	2066-12-30 18:27:06.697423+00	\N	\\x7b2264617461223a7b226f72646572223a7b226f726465725f6964223a223036363437656663393666623664633065616337306430653961623466626465222c226f726465725f616d6f756e74223a3130302c226f726465725f63757272656e6379223a22494e52227d2c226572726f725f64657461696c73223a6e756c6c2c227061796d656e74223a7b2263665f7061796d656e745f6964223a2235313134393130303030303032222c227061796d656e745f737461747573223a2253554343455353222c227061796d656e745f616d6f756e74223a3130302c227061796d656e745f63757272656e6379223a22494e52222c227061796d656e745f67726f7570223a22757069222c227061796d656e745f74696d65223a22323036362d31322d33305432333a35373a30352b30353a3330222c2262616e6b5f7265666572656e6365223a22343132333435363738393031227d7d2c226576656e745f74696d65223a22323032372d30312d30375432333a35373a30362b30353a3330222c2274797065223a225041594d454e545f535543434553535f574542484f4f4b227d
\.
SELECT pg_catalog.setval('public.deliveries_number_seq', 1, false);
ALTER TABLE ONLY public.anomalies
    ADD CONSTRAINT anomalies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_digest_key UNIQUE (digest);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.balances
    ADD CONSTRAINT balances_pkey PRIMARY KEY (owner, account, currency);
ALTER TABLE ONLY public.budgets
    ADD CONSTRAINT budgets_pkey PRIMARY KEY (gateway);
ALTER TABLE ONLY public.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (lane, key);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_endpoint_id_event_id_key UNIQUE (endpoint_id, event_id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.delivery_endpoints
    ADD CONSTRAINT delivery_endpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.delivery_secrets
    ADD CONSTRAINT delivery_secrets_pkey PRIMARY KEY (endpoint_id, secret);
ALTER TABLE ONLY public.disputes
    ADD CONSTRAINT disputes_order_id_payment_id_gateway_dispute_id_key UNIQUE (order_id, payment_id, gateway_dispute_id);
ALTER TABLE ONLY public.disputes
    ADD CONSTRAINT disputes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.echoes
    ADD CONSTRAINT echoes_pkey PRIMARY KEY (parked_id, webhook_id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_order_id_version_key UNIQUE (order_id, version);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY public.feed
    ADD CONSTRAINT feed_pkey PRIMARY KEY (singleton);
ALTER TABLE ONLY public.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (singleton);
ALTER TABLE ONLY public.moves
    ADD CONSTRAINT moves_pkey PRIMARY KEY (subject, from_status, to_status);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_reference_owner_key UNIQUE (reference, owner);
ALTER TABLE ONLY public.parked_reports
    ADD CONSTRAINT parked_reports_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.payments
    ADD CONSTRAINT payments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.reconciliations
    ADD CONSTRAINT reconciliations_pkey PRIMARY KEY (gateway);
ALTER TABLE ONLY public.refunds
    ADD CONSTRAINT refunds_payment_id_gateway_refund_id_key UNIQUE (payment_id, gateway_refund_id);
ALTER TABLE ONLY public.refunds
    ADD CONSTRAINT refunds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sandbox_books
    ADD CONSTRAINT sandbox_books_pkey PRIMARY KEY (gateway_order_id);
ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.search_terms
    ADD CONSTRAINT search_terms_pkey PRIMARY KEY (term, subject_id);
ALTER TABLE ONLY public.series
    ADD CONSTRAINT series_at_gateway UNIQUE (gateway_order_id, gateway);
ALTER TABLE ONLY public.series
    ADD CONSTRAINT series_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (id);
CREATE INDEX anomalies_of_order ON public.anomalies USING btree (order_id, key);
CREATE INDEX anomalies_open ON public.anomalies USING btree (id) WHERE open;
CREATE INDEX attempts_of_delivery ON public.delivery_attempts USING btree (delivery_number);
CREATE INDEX deliveries_ended ON public.deliveries USING btree (queued_at) WHERE (status <> 'PENDING'::text);
CREATE INDEX deliveries_failing ON public.deliveries USING btree (number) WHERE ((status = 'FAILED'::text) OR ((status = 'PENDING'::text) AND (tries > 0)));
CREATE INDEX deliveries_fresh ON public.deliveries USING btree (endpoint_id, due_at, number) WHERE ((status = 'PENDING'::text) AND (tries = 0));
CREATE INDEX deliveries_of_endpoint ON public.deliveries USING btree (endpoint_id, number);
CREATE INDEX deliveries_of_order ON public.deliveries USING btree (order_id, number);
CREATE INDEX deliveries_to_retry ON public.deliveries USING btree (endpoint_id, due_at, number) WHERE ((status = 'PENDING'::text) AND (tries > 0));
CREATE INDEX deliveries_waiting ON public.deliveries USING btree (endpoint_id, queued_at) WHERE (status = 'PENDING'::text);
CREATE INDEX disputes_by_deadline ON public.disputes USING btree (public.deadline(respond_by), id);
CREATE INDEX disputes_created ON public.disputes USING btree (created_at);
CREATE INDEX disputes_open ON public.disputes USING btree (public.deadline(respond_by), id) WHERE (status = 'OPEN'::text);
CREATE INDEX events_of_owner ON public.events USING btree (owner, "position");
CREATE INDEX failed_webhooks ON public.anomalies USING btree (webhook_id) WHERE (open AND (kind = 'WEBHOOK_FAILED'::text));
CREATE INDEX ledger_by_time ON public.ledger_entries USING brin (created_at) WITH (autosummarize='on');
CREATE INDEX ledger_of_order ON public.ledger_entries USING btree (order_id);
CREATE INDEX orders_created ON public.orders USING btree (owner, status, created_at, id) WHERE (status IS NOT NULL);
CREATE INDEX orders_due ON public.orders USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX orders_paid ON public.orders USING btree (owner, status, paid_at, id) WHERE (paid_at IS NOT NULL);
CREATE UNIQUE INDEX paid_once ON public.events USING btree (order_id) WHERE (type = 'order.paid'::text);
CREATE INDEX parked_by_ref ON public.parked_reports USING btree (gateway_ref);
CREATE INDEX parked_of_order ON public.parked_reports USING btree (order_id) WHERE (order_id IS NOT NULL);
CREATE UNIQUE INDEX payments_at_gateway ON public.payments USING btree (gateway_payment_id, gateway) WHERE ((gateway_payment_id IS NOT NULL) AND (gateway <> 'external'::text));
CREATE INDEX payments_captured ON public.payments USING btree (captured_at) WHERE (captured_at IS NOT NULL);
CREATE INDEX payments_of_order ON public.payments USING btree (order_id);
CREATE INDEX payments_pending ON public.payments USING btree (pending_since, id) WHERE (status = 'PENDING'::text);
CREATE INDEX refunds_by_status ON public.refunds USING btree (status, order_id) WHERE (status IS NOT NULL);
CREATE INDEX refunds_created ON public.refunds USING btree (created_at);
CREATE INDEX refunds_of_order ON public.refunds USING btree (order_id);
CREATE INDEX refunds_succeeded ON public.refunds USING btree (succeeded_at) WHERE (status = 'SUCCEEDED'::text);
CREATE INDEX refunds_under_way ON public.refunds USING btree (id) WHERE (status = ANY (ARRAY['REQUESTED'::text, 'PENDING'::text]));
CREATE INDEX series_due ON public.series USING btree (gateway, priority, next_check_at) WHERE (next_check_at IS NOT NULL);
CREATE INDEX series_of_order ON public.series USING btree (order_id);
CREATE INDEX unmatched_by_age ON public.parked_reports USING btree (id) WHERE (order_id IS NULL);
CREATE INDEX unmatched_due ON public.parked_reports USING btree (due_at) WHERE ((order_id IS NULL) AND (due_at IS NOT NULL));
CREATE INDEX webhooks_by_event ON public.webhooks USING btree (lower(event_id) COLLATE "C") WHERE (event_id IS NOT NULL);
CREATE INDEX webhooks_due ON public.webhooks USING btree (retry_at) WHERE (retry_at IS NOT NULL);
CREATE UNIQUE INDEX webhooks_judged_once ON public.webhooks USING btree (digest) WHERE (digest IS NOT NULL);
CREATE INDEX webhooks_not_applied ON public.webhooks USING btree (outcome, id) WHERE (outcome <> 'APPLIED'::text);
CREATE INDEX webhooks_of_order ON public.webhooks USING btree (order_id) WHERE (order_id IS NOT NULL);
CREATE INDEX webhooks_without_order ON public.webhooks USING btree (id) WHERE (order_id IS NULL);
CREATE TRIGGER alerted AFTER INSERT ON public.anomalies FOR EACH ROW WHEN ((new.open AND (new.order_id IS NULL))) EXECUTE FUNCTION public.queue_alert();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.events FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.ledger_entries FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
CREATE TRIGGER balanced AFTER INSERT ON public.ledger_entries REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.post_entries();
CREATE TRIGGER covered AFTER UPDATE ON public.refunds REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_refunds();
CREATE TRIGGER covered_new AFTER INSERT ON public.refunds REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_refunds();
CREATE TRIGGER erased AFTER UPDATE OF fingerprint ON public.orders FOR EACH ROW WHEN (((new.fingerprint = 'erased'::text) AND (old.fingerprint <> 'erased'::text))) EXECUTE FUNCTION public.erase_webhooks();
CREATE TRIGGER in_sequence AFTER INSERT ON public.events REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_events();
CREATE TRIGGER kept BEFORE DELETE OR TRUNCATE ON public.disputes FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
CREATE TRIGGER kept BEFORE DELETE OR TRUNCATE ON public.orders FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
CREATE TRIGGER kept BEFORE DELETE OR TRUNCATE ON public.payments FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
CREATE TRIGGER kept BEFORE DELETE OR TRUNCATE ON public.refunds FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_change();
CREATE TRIGGER matched_late BEFORE UPDATE OF order_id ON public.webhooks FOR EACH ROW WHEN (((old.order_id IS NULL) AND (new.order_id IS NOT NULL))) EXECUTE FUNCTION public.erase_matched_webhook();
CREATE TRIGGER told AFTER UPDATE ON public.disputes REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_status();
CREATE TRIGGER told AFTER UPDATE ON public.orders REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_orders();
CREATE TRIGGER told AFTER UPDATE ON public.payments REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_status();
CREATE TRIGGER told AFTER UPDATE ON public.refunds REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_status();
CREATE TRIGGER told_new AFTER INSERT ON public.disputes REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_status();
CREATE TRIGGER told_new AFTER INSERT ON public.orders REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_orders();
CREATE TRIGGER told_new AFTER INSERT ON public.payments REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_status();
CREATE TRIGGER told_new AFTER INSERT ON public.refunds REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.check_status();
ALTER TABLE ONLY public.anomalies
    ADD CONSTRAINT anomalies_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
ALTER TABLE ONLY public.delivery_attempts
    ADD CONSTRAINT delivery_attempts_delivery_number_fkey FOREIGN KEY (delivery_number) REFERENCES public.deliveries(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.delivery_secrets
    ADD CONSTRAINT delivery_secrets_endpoint_id_fkey FOREIGN KEY (endpoint_id) REFERENCES public.delivery_endpoints(id);
ALTER TABLE ONLY public.disputes
    ADD CONSTRAINT disputes_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
ALTER TABLE ONLY public.disputes
    ADD CONSTRAINT disputes_payment_id_fkey FOREIGN KEY (payment_id) REFERENCES public.payments(id);
ALTER TABLE ONLY public.parked_reports
    ADD CONSTRAINT parked_reports_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
ALTER TABLE ONLY public.payments
    ADD CONSTRAINT payments_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
ALTER TABLE ONLY public.refunds
    ADD CONSTRAINT refunds_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
ALTER TABLE ONLY public.refunds
    ADD CONSTRAINT refunds_payment_id_fkey FOREIGN KEY (payment_id) REFERENCES public.payments(id);
ALTER TABLE ONLY public.series
    ADD CONSTRAINT series_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
