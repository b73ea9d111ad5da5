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
ano_06645759ef5d0c4b92a496ccf00e45ce	AMOUNT_MISMATCH	4.00 INR was captured for an order of 10.00 INR. Accept it, or refund it.	t	pay_06645759ef3024f39b379e56ec4fd22b	ord_06645759ef19c10cef551c72bb5bc2f6	pay_06645759ef3024f39b379e56ec4fd22b	\N	ops:admin	2027-01-05 19:09:54.05477+00	\N	\N	\N
\.
COPY public.api_keys (id, name, role, digest, gateways, created_at, expires_at, revoked_at) FROM stdin;
key_d90f00fa094cb282	admin	ADMIN	\\x0d1865f1ca28ca7e5cf4b4e495073a17c2589ac1cf82ac30f04222afb71e04ef	{}	2027-01-05 19:09:53.668416+00	\N	\N
\.
COPY public.balances (owner, account, currency, amount) FROM stdin;
admin	disputed	INR	1000
admin	gateway:razorpay	INR	9000
admin	gateway:external	INR	400
admin	owed_to_customers	INR	-400
admin	gateway:sandbox	INR	1000
admin	sales	INR	-11000
\.
COPY public.budgets (gateway, free_at) FROM stdin;
razorpay	2027-01-05 19:09:53.962909+00
\.
COPY public.claims (lane, key, until, failed) FROM stdin;
orders	ord_gone	2000-01-01 00:00:00+00	f
\.
COPY public.deliveries (number, endpoint_id, event_id, event_type, order_id, "position", anomaly_id, status, tries, queued_at, due_at, created_at) FROM stdin;
1	end_06645759ea750b4ce62006dcee51bb3e	evt_06645759ead667e2c928a8ea86caa34e_6	order.paid	ord_06645759ead667e2c928a8ea86caa34e	6	\N	DELIVERED	1	2027-01-05 19:09:53.905167+00	2027-01-05 19:09:53.926609+00	2027-01-05 19:09:53.881696+00
2	end_06645759ea750b4ce62006dcee51bb3e	evt_06645759efd156e208f85be94ae26d70_4	order.paid	ord_06645759efd156e208f85be94ae26d70	24	\N	DELIVERED	1	2027-01-05 19:09:54.133367+00	2027-01-05 19:09:54.143318+00	2027-01-05 19:09:54.110197+00
\.
COPY public.delivery_attempts (delivery_number, at, http_status, error, milliseconds) FROM stdin;
1	2027-01-05 19:09:53.926609+00	200	\N	9
2	2027-01-05 19:09:54.143318+00	200	\N	5
\.
COPY public.delivery_endpoints (id, url, description, event_types, partner, enabled, deleted, "position", failures, failing_since, last_error, lease, busy_until, created_at) FROM stdin;
end_06645759ea750b4ce62006dcee51bb3e	https://partner.example/paystate	\N	{order.paid}	\N	f	f	24	0	\N	\N	\N	\N	2027-01-05 19:09:53.734347+00
\.
COPY public.delivery_secrets (endpoint_id, secret, expires_at) FROM stdin;
end_06645759ea750b4ce62006dcee51bb3e	whsec_bm90IGEgc2VjcmV0LCBub3QgYXQgYWxs	infinity
\.
COPY public.disputes (id, order_id, payment_id, status, version, kind, amount, gateway_dispute_id, reason, respond_by, created_at, reported_at) FROM stdin;
dsp_06645759ee483b1be050dbf9789a3380	ord_06645759ead667e2c928a8ea86caa34e	pay_06645759eb5dd9723a087f403f197ae7	OPEN	9	CHARGEBACK	1000	disp_db789eaca7eaad	goods_not_received	2027-01-06 19:09:53+00	2027-01-05 19:09:53.984305+00	2027-01-05 19:09:53+00
\.
COPY public.echoes (parked_id, webhook_id) FROM stdin;
rep_06645759eeaf5c203569cf8d63c87fb9	whk_06645759eebc295c493d8c8bbdcd2cf8
\.
COPY public.events ("position", order_id, version, owner, order_reference, type, subject, subject_id, from_status, to_status, source, source_event_id, details, created_at) FROM stdin;
1	ord_06645759ead667e2c928a8ea86caa34e	1	admin	order-1	order.created	ORDER	ord_06645759ead667e2c928a8ea86caa34e	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2027-01-05 19:09:53.758747+00
2	ord_06645759ead667e2c928a8ea86caa34e	2	admin	order-1	payment.created	PAYMENT	pay_06645759eb5dd9723a087f403f197ae7	\N	CREATED	ops:admin	\N	{"gateway":"razorpay","amount":10000}	2027-01-05 19:09:53.793368+00
3	ord_06645759ead667e2c928a8ea86caa34e	3	admin	order-1	payment.authorized	PAYMENT	pay_06645759eb5dd9723a087f403f197ae7	CREATED	AUTHORIZED	webhook	4dd2c5b428e554	{"amount":10000,"currency":"INR"}	2027-01-05 19:09:53.868353+00
4	ord_06645759ead667e2c928a8ea86caa34e	4	admin	order-1	order.authorized	ORDER	ord_06645759ead667e2c928a8ea86caa34e	PENDING_PAYMENT	AUTHORIZED	webhook	4dd2c5b428e554	\N	2027-01-05 19:09:53.868353+00
5	ord_06645759ead667e2c928a8ea86caa34e	5	admin	order-1	payment.captured	PAYMENT	pay_06645759eb5dd9723a087f403f197ae7	AUTHORIZED	CAPTURED	webhook	c277ffd5225d23	{"amount":10000,"currency":"INR"}	2027-01-05 19:09:53.881696+00
6	ord_06645759ead667e2c928a8ea86caa34e	6	admin	order-1	order.paid	ORDER	ord_06645759ead667e2c928a8ea86caa34e	AUTHORIZED	PAID	webhook	c277ffd5225d23	{"paymentId":"pay_06645759eb5dd9723a087f403f197ae7"}	2027-01-05 19:09:53.881696+00
7	ord_06645759ead667e2c928a8ea86caa34e	7	admin	order-1	refund.requested	REFUND	ref_06645759ed4fdf43b32d6be8f4c1328a	\N	REQUESTED	ops:admin	\N	{"paymentId":"pay_06645759eb5dd9723a087f403f197ae7","amount":2500,"origin":"REQUESTED","reason":"One item was out of stock."}	2027-01-05 19:09:53.920805+00
8	ord_06645759ead667e2c928a8ea86caa34e	8	admin	order-1	refund.pending	REFUND	ref_06645759ed4fdf43b32d6be8f4c1328a	REQUESTED	PENDING	system	\N	{"paymentId":"pay_06645759eb5dd9723a087f403f197ae7","amount":2500}	2027-01-05 19:09:53.955455+00
9	ord_06645759ead667e2c928a8ea86caa34e	9	admin	order-1	dispute.opened	DISPUTE	dsp_06645759ee483b1be050dbf9789a3380	\N	OPEN	webhook	50362634eddd83	{"paymentId":"pay_06645759eb5dd9723a087f403f197ae7","amount":1000,"kind":"CHARGEBACK","reason":"goods_not_received"}	2027-01-05 19:09:53.984305+00
10	ord_06645759ead667e2c928a8ea86caa34e	10	admin	order-1	payment.disputed	PAYMENT	pay_06645759eb5dd9723a087f403f197ae7	CAPTURED	DISPUTED	webhook	50362634eddd83	{"amountRefunded":0}	2027-01-05 19:09:53.984305+00
11	ord_06645759ead667e2c928a8ea86caa34e	11	admin	order-1	order.disputed	ORDER	ord_06645759ead667e2c928a8ea86caa34e	PAID	DISPUTED	webhook	50362634eddd83	\N	2027-01-05 19:09:53.984305+00
12	ord_06645759ef19c10cef551c72bb5bc2f6	1	admin	short	order.created	ORDER	ord_06645759ef19c10cef551c72bb5bc2f6	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":1000,"currency":"INR"}	2027-01-05 19:09:54.038169+00
13	ord_06645759ef19c10cef551c72bb5bc2f6	2	admin	short	payment.created	PAYMENT	pay_06645759ef3024f39b379e56ec4fd22b	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":1000}	2027-01-05 19:09:54.043869+00
14	ord_06645759ef19c10cef551c72bb5bc2f6	3	admin	short	payment.captured	PAYMENT	pay_06645759ef3024f39b379e56ec4fd22b	CREATED	CAPTURED	ops:admin	event-4	{"amount":400,"currency":"INR"}	2027-01-05 19:09:54.05477+00
15	ord_06645759ef19c10cef551c72bb5bc2f6	4	admin	short	order.payment_pending	ORDER	ord_06645759ef19c10cef551c72bb5bc2f6	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-4	\N	2027-01-05 19:09:54.05477+00
16	ord_06645759ef19c10cef551c72bb5bc2f6	5	admin	short	anomaly.opened	PAYMENT	pay_06645759ef3024f39b379e56ec4fd22b	\N	\N	ops:admin	event-4	{"anomalyId":"ano_06645759ef5d0c4b92a496ccf00e45ce","kind":"AMOUNT_MISMATCH","message":"4.00 INR was captured for an order of 10.00 INR. Accept it, or refund it."}	2027-01-05 19:09:54.05477+00
17	ord_06645759ef91ad2725f5a2f91dbd4818	1	admin	pending	order.created	ORDER	ord_06645759ef91ad2725f5a2f91dbd4818	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":1000,"currency":"INR"}	2027-01-05 19:09:54.068872+00
18	ord_06645759ef91ad2725f5a2f91dbd4818	2	admin	pending	payment.created	PAYMENT	pay_06645759efa5e8b3de49a9661b4e7375	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":1000}	2027-01-05 19:09:54.074033+00
19	ord_06645759ef91ad2725f5a2f91dbd4818	3	admin	pending	payment.pending	PAYMENT	pay_06645759efa5e8b3de49a9661b4e7375	CREATED	PENDING	ops:admin	event-6	\N	2027-01-05 19:09:54.078855+00
20	ord_06645759ef91ad2725f5a2f91dbd4818	4	admin	pending	order.payment_pending	ORDER	ord_06645759ef91ad2725f5a2f91dbd4818	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-6	\N	2027-01-05 19:09:54.078855+00
21	ord_06645759efd156e208f85be94ae26d70	1	admin	order-7	order.created	ORDER	ord_06645759efd156e208f85be94ae26d70	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":1000,"currency":"INR"}	2027-01-05 19:09:54.085177+00
22	ord_06645759efd156e208f85be94ae26d70	2	admin	order-7	payment.created	PAYMENT	pay_06645759efe7d346a9a4670f65f50d5f	\N	CREATED	ops:admin	\N	{"gateway":"sandbox","amount":1000}	2027-01-05 19:09:54.090893+00
23	ord_06645759efd156e208f85be94ae26d70	3	admin	order-7	payment.captured	PAYMENT	pay_06645759efe7d346a9a4670f65f50d5f	CREATED	CAPTURED	webhook	sbx_evt_179ef898ac5b1ea57ce3529e	{"amount":1000,"currency":"INR"}	2027-01-05 19:09:54.110197+00
24	ord_06645759efd156e208f85be94ae26d70	4	admin	order-7	order.paid	ORDER	ord_06645759efd156e208f85be94ae26d70	PENDING_PAYMENT	PAID	webhook	sbx_evt_179ef898ac5b1ea57ce3529e	{"paymentId":"pay_06645759efe7d346a9a4670f65f50d5f"}	2027-01-05 19:09:54.110197+00
\.
COPY public.feed (singleton, "position") FROM stdin;
t	24
\.
COPY public.installation (singleton, sandbox, token_secret, clock_offset_seconds) FROM stdin;
t	t	\\x6e6f74206120736563726574206e6f74206120736563726574206e6f74206120736563726574206e6f74206120736563726574206e6f7420612073656372657420	0
\.
COPY public.ledger_entries (order_id, version, payment_id, owner, account, amount, currency, created_at) FROM stdin;
ord_06645759ead667e2c928a8ea86caa34e	6	pay_06645759eb5dd9723a087f403f197ae7	admin	gateway:razorpay	10000	INR	2027-01-05 19:09:53.881696+00
ord_06645759ead667e2c928a8ea86caa34e	6	pay_06645759eb5dd9723a087f403f197ae7	admin	sales	-10000	INR	2027-01-05 19:09:53.881696+00
ord_06645759ead667e2c928a8ea86caa34e	11	pay_06645759eb5dd9723a087f403f197ae7	admin	gateway:razorpay	-1000	INR	2027-01-05 19:09:53.984305+00
ord_06645759ead667e2c928a8ea86caa34e	11	pay_06645759eb5dd9723a087f403f197ae7	admin	disputed	1000	INR	2027-01-05 19:09:53.984305+00
ord_06645759ef19c10cef551c72bb5bc2f6	4	pay_06645759ef3024f39b379e56ec4fd22b	admin	gateway:external	400	INR	2027-01-05 19:09:54.05477+00
ord_06645759ef19c10cef551c72bb5bc2f6	4	pay_06645759ef3024f39b379e56ec4fd22b	admin	owed_to_customers	-400	INR	2027-01-05 19:09:54.05477+00
ord_06645759efd156e208f85be94ae26d70	4	pay_06645759efe7d346a9a4670f65f50d5f	admin	gateway:sandbox	1000	INR	2027-01-05 19:09:54.110197+00
ord_06645759efd156e208f85be94ae26d70	4	pay_06645759efe7d346a9a4670f65f50d5f	admin	sales	-1000	INR	2027-01-05 19:09:54.110197+00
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
ord_06645759ead667e2c928a8ea86caa34e	admin	order-1	c75f5af5049852e0553183dca3652530	DISPUTED	11	10000	INR	AUTOMATIC	ACCEPT	asha	\N	9876543210	\N	\N	2027-01-05 19:09:53.758747+00	2027-01-05 20:09:53.758747+00	2027-01-06 19:09:53.758747+00	pay_06645759eb5dd9723a087f403f197ae7	2027-01-05 19:09:53+00	t	f	f	f	\N	\N
ord_06645759ef19c10cef551c72bb5bc2f6	admin	short	1a26ccd8a4d31e4c4599ab52fcfda7be	PAYMENT_PENDING	5	1000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2027-01-05 19:09:54.038169+00	2027-01-05 20:09:54.038169+00	2027-01-06 19:09:54.038169+00	\N	\N	f	f	f	f	\N	2027-01-05 20:09:54.038169+00
ord_06645759ef91ad2725f5a2f91dbd4818	admin	pending	1a26ccd8a4d31e4c4599ab52fcfda7be	PAYMENT_PENDING	4	1000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2027-01-05 19:09:54.068872+00	2027-01-05 20:09:54.068872+00	2027-01-06 19:09:54.068872+00	\N	\N	f	f	f	f	\N	2027-01-05 20:09:54.068872+00
ord_06645759efd156e208f85be94ae26d70	admin	order-7	1a26ccd8a4d31e4c4599ab52fcfda7be	PAID	4	1000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2027-01-05 19:09:54.085177+00	2027-01-05 20:09:54.085177+00	2027-01-06 19:09:54.085177+00	pay_06645759efe7d346a9a4670f65f50d5f	2027-01-05 19:09:54.106634+00	t	f	f	f	\N	\N
\.
COPY public.parked_reports (id, order_id, payment_id, gateway, report, source, source_event_id, webhook_id, exceeds_capture, tries, due_at, created_at, gateway_ref) FROM stdin;
rep_06645759ee7aa2e9705ce6d8bc1d5cae	\N	\N	razorpay	{"type":"payment","gateway_order_id":"order_db9d90da93f82b","gateway_payment_id":"pay_427864da5143d4","currency":"INR","occurred_at":"2027-01-05T19:09:53Z","status":"AUTHORIZED","amount":700,"method":"upi","bank_reference":"412345678901"}	webhook	279b7f9a879a5f	whk_06645759ee774bedd081cb7eb68123f3	f	0	2027-01-05 19:09:54.997437+00	2027-01-05 19:09:53.997437+00	order_db9d90da93f82b
rep_06645759eeaf5c203569cf8d63c87fb9	\N	\N	razorpay	{"type":"payment","gateway_order_id":"order_db9d90da93f82b","gateway_payment_id":"pay_427864da5143d4","currency":"INR","occurred_at":"2027-01-05T19:09:53Z","status":"CAPTURED","amount":700,"method":"upi","bank_reference":"412345678901"}	webhook	673dbf600ae44c	whk_06645759eeaa2530cc954ed412efebaf	f	0	2027-01-05 19:09:55.010918+00	2027-01-05 19:09:54.010918+00	order_db9d90da93f82b
\.
COPY public.payments (id, order_id, series_id, status, version, gateway, gateway_order_id, gateway_payment_id, amount, currency, amount_authorized, amount_captured, amount_reserved, amount_refunded, amount_disputed, amount_lost, method, bank_reference, failure_reason, created_at, pending_since, captured_at, reported_at, capture_requested, void_requested, release_id, slow, late, accepted, corrected, gave_up, may_be_hold) FROM stdin;
pay_06645759eb5dd9723a087f403f197ae7	ord_06645759ead667e2c928a8ea86caa34e	pay_06645759eb5dd9723a087f403f197ae7	DISPUTED	10	razorpay	order_dd71592c8ce068	pay_8e74adbc60b5e9	10000	INR	10000	10000	2500	0	1000	0	upi	412345678901	\N	2027-01-05 19:09:53.793368+00	\N	2027-01-05 19:09:53+00	2027-01-05 19:09:53+00	\N	f	\N	f	f	f	f	f	f
pay_06645759ef3024f39b379e56ec4fd22b	ord_06645759ef19c10cef551c72bb5bc2f6	pay_06645759ef3024f39b379e56ec4fd22b	CAPTURED	5	external	\N	\N	1000	INR	0	400	0	0	0	0	\N	\N	\N	2027-01-05 19:09:54.043869+00	\N	2027-01-05 19:09:54.05477+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06645759efa5e8b3de49a9661b4e7375	ord_06645759ef91ad2725f5a2f91dbd4818	pay_06645759efa5e8b3de49a9661b4e7375	PENDING	3	external	\N	\N	1000	INR	0	0	0	0	0	0	\N	\N	\N	2027-01-05 19:09:54.074033+00	2027-01-05 19:09:54.078855+00	\N	\N	\N	f	\N	f	f	f	f	f	f
pay_06645759efe7d346a9a4670f65f50d5f	ord_06645759efd156e208f85be94ae26d70	pay_06645759efe7d346a9a4670f65f50d5f	CAPTURED	3	sandbox	sbx_order_06645759efe7d346a9a4670f65f50d5f	sbx_pay_06645759efe7d346a9a4670f65f50d5f	1000	INR	0	1000	0	0	0	0	sandbox	\N	\N	2027-01-05 19:09:54.090893+00	\N	2027-01-05 19:09:54.106634+00	2027-01-05 19:09:54.106634+00	\N	f	\N	f	f	f	f	f	f
\.
COPY public.receipts (key, fingerprint, subject_id) FROM stdin;
idempotencyKey:admin:key-2	d71ddcef879a7b529e37f895e215bb6d	ref_06645759ed4fdf43b32d6be8f4c1328a
eventId:admin:event-4	f4beca09b56df0c498e5538a0ddec355	pay_06645759ef3024f39b379e56ec4fd22b
eventId:admin:event-6	068e64338c462f5b54d5a784408a7b9a	pay_06645759efa5e8b3de49a9661b4e7375
\.
COPY public.reconciliations (gateway, due_at, reconciled_until) FROM stdin;
razorpay	2027-01-06 19:09:53.655462+00	2027-01-05 19:09:53.655632+00
sandbox	2027-01-06 19:09:53.655462+00	2027-01-05 19:09:53.655632+00
\.
COPY public.refunds (id, order_id, payment_id, status, version, origin, amount, reason, failure_reason, gateway_refund_id, bank_reference, created_at, succeeded_at, cleared, approved) FROM stdin;
ref_06645759ed4fdf43b32d6be8f4c1328a	ord_06645759ead667e2c928a8ea86caa34e	pay_06645759eb5dd9723a087f403f197ae7	PENDING	8	REQUESTED	2500	One item was out of stock.	\N	rfnd_1d6a6ba05d8a74	\N	2027-01-05 19:09:53.920805+00	\N	t	f
\.
COPY public.sandbox_books (gateway_order_id, reports, changed_at) FROM stdin;
sbx_order_06645759efe7d346a9a4670f65f50d5f	[{"type":"payment","gateway_order_id":"sbx_order_06645759efe7d346a9a4670f65f50d5f","gateway_payment_id":"sbx_pay_06645759efe7d346a9a4670f65f50d5f","payment_id":"pay_06645759efe7d346a9a4670f65f50d5f","currency":"INR","occurred_at":"2027-01-05T19:09:54.106634Z","status":"CAPTURED","amount":1000,"method":"sandbox"}]	2027-01-05 19:09:54.106841+00
\.
COPY public.schema_migrations (number, name, checksum, applied_at) FROM stdin;
1	0001_tables	\\x3f5fca2910c5e53ca7a8d35670c3008386393dd230af9283c7ecd85891580060	2027-01-05 19:09:52.486021+00
2	0002_guards	\\xaf55dd9a3a8e325f84df5b8f4f4c4feb06d3b1d12ba4357ea178d099d8f01137	2027-01-05 19:09:52.552902+00
3	0003_due_work	\\x9487f3fd5c80d3703e12babc304291a96dbe39907ecf6a712bec21565f310b95	2027-01-05 19:09:52.562866+00
4	0004_reads	\\x12a446bed881d7b9f3f5830b35866e0da56d5973cbdce45441f8b2168cb63b6c	2027-01-05 19:09:52.577859+00
5	0005_deliveries	\\x431b15209bea00c3b31acdd3ba0885054ad7ad86bc280152c606fe2bfe5a407b	2027-01-05 19:09:52.601073+00
6	0006_echoes	\\x5b3da9abbf0ed9f9541e1ddc37488e355d330781aadff014e0195f34898dd941	2027-01-05 19:09:52.625102+00
\.
COPY public.search_terms (term, subject_id) FROM stdin;
asha	ord_06645759ead667e2c928a8ea86caa34e
order1	ord_06645759ead667e2c928a8ea86caa34e
tel:76543210	ord_06645759ead667e2c928a8ea86caa34e
orderdd71592c8ce068	ord_06645759ead667e2c928a8ea86caa34e
412345678901	ord_06645759ead667e2c928a8ea86caa34e
pay8e74adbc60b5e9	ord_06645759ead667e2c928a8ea86caa34e
rfnd1d6a6ba05d8a74	ord_06645759ead667e2c928a8ea86caa34e
dispdb789eaca7eaad	ord_06645759ead667e2c928a8ea86caa34e
412345678901	rep_06645759ee7aa2e9705ce6d8bc1d5cae
orderdb9d90da93f82b	rep_06645759ee7aa2e9705ce6d8bc1d5cae
pay427864da5143d4	rep_06645759ee7aa2e9705ce6d8bc1d5cae
412345678901	rep_06645759eeaf5c203569cf8d63c87fb9
orderdb9d90da93f82b	rep_06645759eeaf5c203569cf8d63c87fb9
pay427864da5143d4	rep_06645759eeaf5c203569cf8d63c87fb9
short	ord_06645759ef19c10cef551c72bb5bc2f6
pending	ord_06645759ef91ad2725f5a2f91dbd4818
order7	ord_06645759efd156e208f85be94ae26d70
sbxorder06645759efe7d346a9a4670f65f50d5f	ord_06645759efd156e208f85be94ae26d70
sbxpay06645759efe7d346a9a4670f65f50d5f	ord_06645759efd156e208f85be94ae26d70
\.
COPY public.series (id, order_id, gateway, gateway_order_id, client_params, close_requested, closed, last_checked_at, next_check_at, priority, checks, failures, asks, asks_answered, leased_until) FROM stdin;
pay_06645759eb5dd9723a087f403f197ae7	ord_06645759ead667e2c928a8ea86caa34e	razorpay	order_dd71592c8ce068	{"kind":"razorpay","key":"rzp_standin","order_id":"order_dd71592c8ce068","amount":10000,"currency":"INR"}	f	f	2027-01-05 19:09:53.939878+00	2027-01-05 19:10:08.968699+00	1	0	0	1	1	\N
pay_06645759efe7d346a9a4670f65f50d5f	ord_06645759efd156e208f85be94ae26d70	sandbox	sbx_order_06645759efe7d346a9a4670f65f50d5f	{"kind":"sandbox","paymentId":"pay_06645759efe7d346a9a4670f65f50d5f"}	f	f	\N	\N	2	0	0	0	0	\N
\.
COPY public.webhooks (id, gateway, event_id, event_type, order_id, outcome, digest, received_at, retry_at, body) FROM stdin;
whk_06645759ec7b434083f3ee450d154e4f	razorpay	4dd2c5b428e554	payment.authorized	ord_06645759ead667e2c928a8ea86caa34e	APPLIED	ab121ae3c8733de56636b925088f9e02	2027-01-05 19:09:53.866581+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e617574686f72697a6564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3865373461646263363062356539222c2022616d6f756e74223a2031303030302c2022737461747573223a2022617574686f72697a6564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6464373135393263386365303638222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a2066616c73652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393137363139337d
whk_06645759ecb0b222812d3e6eaf4152ad	razorpay	c277ffd5225d23	payment.captured	ord_06645759ead667e2c928a8ea86caa34e	APPLIED	280e6b9eb03ea60880d54bb3696ee8f4	2027-01-05 19:09:53.88027+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e6361707475726564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3865373461646263363062356539222c2022616d6f756e74223a2031303030302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6464373135393263386365303638222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393137363139337d
whk_06645759ece891323830ca150898c631	razorpay	45178052730e8b	order.paid	ord_06645759ead667e2c928a8ea86caa34e	DUPLICATE	b445abf4a448ba968ad44ecf08527538	2027-01-05 19:09:53.894573+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20226f726465722e70616964222c2022636f6e7461696e73223a205b227061796d656e74222c20226f72646572225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3865373461646263363062356539222c2022616d6f756e74223a2031303030302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6464373135393263386365303638222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d2c20226f72646572223a207b22656e74697479223a207b226964223a20226f726465725f6464373135393263386365303638222c2022616d6f756e74223a2031303030302c2022737461747573223a202270616964222c20226e6f746573223a207b2270617973746174655f6f72646572223a20226f72645f3036363435373539656164363637653263393238613865613836636161333465222c20227265666572656e6365223a20226f726465722d31227d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20226f72646572222c202263757272656e6379223a2022494e52222c202272656365697074223a20223036363435373539656235646439373233613038376634303366313937616537227d7d7d2c2022637265617465645f6174223a20313739393137363139337d
whk_06645759ee2c1dc4d2897d00395a3764	razorpay	cab2ec45e10e43	refund.created	ord_06645759ead667e2c928a8ea86caa34e	DUPLICATE	ad85e9f5726ee2fc47760fdf6d5b7f86	2027-01-05 19:09:53.977396+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a2022726566756e642e63726561746564222c2022636f6e7461696e73223a205b22726566756e64222c20227061796d656e74225d2c20227061796c6f6164223a207b22726566756e64223a207b22656e74697479223a207b226964223a202272666e645f3164366136626130356438613734222c2022616d6f756e74223a20323530302c2022737461747573223a202270656e64696e67222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c20227061796d656e745f6964223a20227061795f3865373461646263363062356539222c202263757272656e6379223a2022494e52222c2022656e74697479223a2022726566756e64222c202272656365697074223a20223036363435373539656434666466343362333264366265386634633133323861222c202261637175697265725f64617461223a207b2261726e223a206e756c6c7d7d7d2c20227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3865373461646263363062356539222c2022616d6f756e74223a2031303030302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6464373135393263386365303638222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20323530302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393137363139337d
whk_06645759ee4272c99a6620cb9ff761fa	razorpay	50362634eddd83	payment.dispute.created	ord_06645759ead667e2c928a8ea86caa34e	APPLIED	0a56e0d9572ac53c24648443eec9deb3	2027-01-05 19:09:53.98311+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e646973707574652e63726561746564222c2022636f6e7461696e73223a205b227061796d656e74222c202264697370757465225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3865373461646263363062356539222c2022616d6f756e74223a2031303030302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6464373135393263386365303638222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20323530302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d2c202264697370757465223a207b22656e74697479223a207b226964223a2022646973705f6462373839656163613765616164222c2022616d6f756e74223a20313030302c2022737461747573223a20226f70656e222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c20227061796d656e745f6964223a20227061795f3865373461646263363062356539222c202263757272656e6379223a2022494e52222c2022656e74697479223a202264697370757465222c20227068617365223a20226368617267656261636b222c2022616d6f756e745f6465647563746564223a20302c2022726561736f6e5f636f6465223a2022676f6f64735f6e6f745f7265636569766564222c2022726573706f6e645f6279223a20313739393236323539337d7d7d2c2022637265617465645f6174223a20313739393137363139337d
whk_06645759ee774bedd081cb7eb68123f3	razorpay	279b7f9a879a5f	payment.authorized	\N	PARKED	01f87242ded5fc2eaaafce29266487d0	2027-01-05 19:09:53.99664+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e617574686f72697a6564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3432373836346461353134336434222c2022616d6f756e74223a203730302c2022737461747573223a2022617574686f72697a6564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6462396439306461393366383262222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a2066616c73652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393137363139337d
whk_06645759eeaa2530cc954ed412efebaf	razorpay	673dbf600ae44c	payment.captured	\N	PARKED	f4d261c52212dd6c84e1d28d43d3d2e5	2027-01-05 19:09:54.00966+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e6361707475726564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3432373836346461353134336434222c2022616d6f756e74223a203730302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6462396439306461393366383262222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393137363139337d
whk_06645759eebc295c493d8c8bbdcd2cf8	razorpay	82bdcd8988eca3	order.paid	\N	PARKED	9eead26e89abde9d89e01aa51fd8ec96	2027-01-05 19:09:54.014265+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20226f726465722e70616964222c2022636f6e7461696e73223a205b227061796d656e74222c20226f72646572225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3432373836346461353134336434222c2022616d6f756e74223a203730302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6462396439306461393366383262222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d2c20226f72646572223a207b22656e74697479223a207b226964223a20226f726465725f6462396439306461393366383262222c2022616d6f756e74223a203730302c2022737461747573223a202270616964222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393137363139332c2022656e74697479223a20226f72646572222c202263757272656e6379223a2022494e52222c202272656365697074223a206e756c6c7d7d7d2c2022637265617465645f6174223a20313739393137363139337d
whk_06645759f02f02ba12f5b8a114e6e65b	sandbox	sbx_evt_179ef898ac5b1ea57ce3529e	payment.captured	ord_06645759efd156e208f85be94ae26d70	APPLIED	39eebe055cd2f150a39f9a6d09ede7d6	2027-01-05 19:09:54.109199+00	\N	\\x7b226576656e745f6964223a227362785f6576745f313739656638393861633562316561353763653335323965222c226576656e745f74797065223a227061796d656e742e6361707475726564222c226c697665223a66616c73652c227265706f727473223a5b7b2274797065223a227061796d656e74222c22676174657761795f6f726465725f6964223a227362785f6f726465725f3036363435373539656665376433343661396134363730663635663530643566222c22676174657761795f7061796d656e745f6964223a227362785f7061795f3036363435373539656665376433343661396134363730663635663530643566222c227061796d656e745f6964223a227061795f3036363435373539656665376433343661396134363730663635663530643566222c2263757272656e6379223a22494e52222c226f636375727265645f6174223a22323032372d30312d30355431393a30393a35342e3130363633345a222c22737461747573223a224341505455524544222c22616d6f756e74223a313030302c226d6574686f64223a2273616e64626f78227d5d7d
\.
SELECT pg_catalog.setval('public.deliveries_number_seq', 2, true);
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
