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
ano_06647ec10dae12bab260774b86369146	AMOUNT_MISMATCH	4.00 INR was captured for an order of 10.00 INR. Accept it, or refund it.	t	pay_06647ec10d802993e296adb6f4d3f161	ord_06647ec10d60f6bd9510987a3529eb67	pay_06647ec10d802993e296adb6f4d3f161	\N	ops:admin	2066-12-29 18:10:27.81984+00	\N	\N	\N
ano_06647ec10f0c5dba3bb81246be545faf	REFUND_OWED	A refund of 10.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport.	t	ref_06647ec10f0be15c3a346298bff399e9	ord_06647ec10e7ba3eed37010ce65ca341e	pay_06647ec10e9f59ea863289d632aefd71	\N	api:Acme Shop	2066-12-29 18:10:27.90954+00	\N	\N	\N
ano_06647ec10f2ae86c87a3df94716e295a	REFUND_OWED	A refund of 10.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport.	f	ref_06647ec10f2a6b5f3f42547b6c5d9ca9	ord_06647ec10e7ba3eed37010ce65ca341e	pay_06647ec10e9f59ea863289d632aefd71	\N	api:Acme Shop	2066-12-29 18:10:27.91736+00	2066-12-29 18:10:27.927324+00	system	Its cause is gone.
ano_06647ec1100a78f088778cc76db75853	REFUND_OWED	A refund of 5.00 INR is owed. Wait: a chargeback or a conflict is open on the payment.	t	ref_06647ec1100a0ce417729bcf69e41829	ord_06647ec10f8b06857bb4765c3b60fd30	pay_06647ec10fb664c08418318ba1296724	\N	api:Acme Shop	2066-12-29 18:10:27.974616+00	\N	\N	\N
\.
COPY public.api_keys (id, name, role, digest, gateways, created_at, expires_at, revoked_at) FROM stdin;
key_06b050e115591da9	admin	ADMIN	\\xc4bbd99e1c7b5c6cdfb4b3582fcc21ae3a8e9210aa395eba970607e1e3da2cab	{}	2027-01-07 18:10:27.209151+00	\N	\N
key_a58f3c4fb8146e78	Acme Shop	PARTNER	\\xaf6f4d72bd8260e70b8a303c0d569c152968eb86b19246a8b7f78ae676f3e2e6	{}	2027-01-07 18:10:27.851694+00	\N	\N
\.
COPY public.balances (owner, account, currency, amount) FROM stdin;
admin	disputed	INR	1000
admin	gateway:razorpay	INR	9000
admin	gateway:sandbox	INR	1000
admin	sales	INR	-11000
admin	gateway:external	INR	400
admin	owed_to_customers	INR	-400
Acme Shop	refunds	INR	1000
Acme Shop	sales	INR	-20000
Acme Shop	disputed	INR	2000
Acme Shop	gateway:external	INR	17000
\.
COPY public.budgets (gateway, free_at) FROM stdin;
razorpay	2027-01-07 18:10:27.754168+00
\.
COPY public.claims (lane, key, until, failed) FROM stdin;
unused	ord_unused	2000-01-01 00:00:00+00	f
\.
COPY public.deliveries (number, endpoint_id, event_id, event_type, order_id, "position", anomaly_id, status, tries, queued_at, due_at, created_at) FROM stdin;
1	end_06647ec1079ea2289cc26b8fd6792b1d	evt_06647ec1080aa3b8cd41baf4935f04ae_6	order.paid	ord_06647ec1080aa3b8cd41baf4935f04ae	6	\N	DELIVERED	1	2066-12-28 18:10:27.524987+00	2066-12-28 18:10:27.551021+00	2066-12-28 18:10:27.509821+00
2	end_06647ec1079ea2289cc26b8fd6792b1d	evt_06647ec10afa2cab0da3639a5e2716c0_4	order.paid	ord_06647ec10afa2cab0da3639a5e2716c0	15	\N	DELIVERED	1	2066-12-28 18:10:27.672507+00	2066-12-28 18:10:27.679561+00	2066-12-28 18:10:27.662455+00
3	end_06647ec1079ea2289cc26b8fd6792b1d	evt_06647ec10e7ba3eed37010ce65ca341e_4	order.paid	ord_06647ec10e7ba3eed37010ce65ca341e	28	\N	DELIVERED	1	2066-12-29 18:10:27.921465+00	2066-12-29 18:10:27.937814+00	2066-12-29 18:10:27.889248+00
4	end_06647ec1079ea2289cc26b8fd6792b1d	evt_06647ec10f8b06857bb4765c3b60fd30_4	order.paid	ord_06647ec10f8b06857bb4765c3b60fd30	40	\N	DELIVERED	1	2066-12-29 18:10:27.976655+00	2066-12-29 18:10:27.997837+00	2066-12-29 18:10:27.966853+00
\.
COPY public.delivery_attempts (delivery_number, at, http_status, error, milliseconds) FROM stdin;
1	2066-12-28 18:10:27.551021+00	200	\N	8
2	2066-12-28 18:10:27.679561+00	200	\N	3
3	2066-12-29 18:10:27.937814+00	200	\N	4
4	2066-12-29 18:10:27.997837+00	200	\N	5
\.
COPY public.delivery_endpoints (id, url, description, event_types, partner, enabled, deleted, "position", failures, failing_since, last_error, lease, busy_until, created_at) FROM stdin;
end_06647ec1079ea2289cc26b8fd6792b1d	https://partner.example/paystate	\N	{order.paid}	\N	f	f	56	0	\N	\N	\N	\N	2066-12-28 18:10:27.4232+00
\.
COPY public.delivery_secrets (endpoint_id, secret, expires_at) FROM stdin;
end_06647ec1079ea2289cc26b8fd6792b1d	whsec_bm90IGEgc2VjcmV0LCBub3QgYXQgYWxs	infinity
\.
COPY public.disputes (id, order_id, payment_id, status, version, kind, amount, gateway_dispute_id, reason, respond_by, created_at, reported_at) FROM stdin;
dsp_06647ec10a4458dedcb85939e1319c09	ord_06647ec1080aa3b8cd41baf4935f04ae	pay_06647ec1087389e05e0a29124cb8d57e	OPEN	9	CHARGEBACK	1000	disp_46357def6fb2d4	goods_not_received	2027-01-08 18:10:27+00	2066-12-28 18:10:27.59621+00	2027-01-07 18:10:27+00
dsp_06647ec11045d58f8ecd80d37e2269d4	ord_06647ec10f8b06857bb4765c3b60fd30	pay_06647ec10fb664c08418318ba1296724	OPEN	7	CHARGEBACK	2000	dp-1	\N	2199-01-01 00:00:00+00	2066-12-29 18:10:27.989905+00	\N
\.
COPY public.echoes (parked_id, webhook_id) FROM stdin;
rep_06647ec10a8d8535467165930911ed27	whk_06647ec10a9837310ff5ef2084286e60
rep_06647ec10aca72429431d8728f1b7851	whk_06647ec10ad55779b4d507b727a769d7
\.
COPY public.events ("position", order_id, version, owner, order_reference, type, subject, subject_id, from_status, to_status, source, source_event_id, details, created_at) FROM stdin;
1	ord_06647ec1080aa3b8cd41baf4935f04ae	1	admin	order-1	order.created	ORDER	ord_06647ec1080aa3b8cd41baf4935f04ae	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":10000,"currency":"INR"}	2066-12-28 18:10:27.450456+00
2	ord_06647ec1080aa3b8cd41baf4935f04ae	2	admin	order-1	payment.created	PAYMENT	pay_06647ec1087389e05e0a29124cb8d57e	\N	CREATED	ops:admin	\N	{"gateway":"razorpay","amount":10000}	2066-12-28 18:10:27.477245+00
3	ord_06647ec1080aa3b8cd41baf4935f04ae	3	admin	order-1	payment.authorized	PAYMENT	pay_06647ec1087389e05e0a29124cb8d57e	CREATED	AUTHORIZED	webhook	c7b79711cb8839	{"amount":10000,"currency":"INR"}	2066-12-28 18:10:27.499967+00
4	ord_06647ec1080aa3b8cd41baf4935f04ae	4	admin	order-1	order.authorized	ORDER	ord_06647ec1080aa3b8cd41baf4935f04ae	PENDING_PAYMENT	AUTHORIZED	webhook	c7b79711cb8839	\N	2066-12-28 18:10:27.499967+00
5	ord_06647ec1080aa3b8cd41baf4935f04ae	5	admin	order-1	payment.captured	PAYMENT	pay_06647ec1087389e05e0a29124cb8d57e	AUTHORIZED	CAPTURED	webhook	82e6b535decb15	{"amount":10000,"currency":"INR"}	2066-12-28 18:10:27.509821+00
6	ord_06647ec1080aa3b8cd41baf4935f04ae	6	admin	order-1	order.paid	ORDER	ord_06647ec1080aa3b8cd41baf4935f04ae	AUTHORIZED	PAID	webhook	82e6b535decb15	{"paymentId":"pay_06647ec1087389e05e0a29124cb8d57e"}	2066-12-28 18:10:27.509821+00
7	ord_06647ec1080aa3b8cd41baf4935f04ae	7	admin	order-1	refund.requested	REFUND	ref_06647ec1094f10be956384588910b669	\N	REQUESTED	ops:admin	\N	{"paymentId":"pay_06647ec1087389e05e0a29124cb8d57e","amount":2500,"origin":"REQUESTED","reason":"One item was out of stock."}	2066-12-28 18:10:27.533507+00
8	ord_06647ec1080aa3b8cd41baf4935f04ae	8	admin	order-1	refund.pending	REFUND	ref_06647ec1094f10be956384588910b669	REQUESTED	PENDING	system	\N	{"paymentId":"pay_06647ec1087389e05e0a29124cb8d57e","amount":2500}	2066-12-28 18:10:27.570329+00
9	ord_06647ec1080aa3b8cd41baf4935f04ae	9	admin	order-1	dispute.opened	DISPUTE	dsp_06647ec10a4458dedcb85939e1319c09	\N	OPEN	webhook	6ccd31c76e0233	{"paymentId":"pay_06647ec1087389e05e0a29124cb8d57e","amount":1000,"kind":"CHARGEBACK","reason":"goods_not_received"}	2066-12-28 18:10:27.59621+00
10	ord_06647ec1080aa3b8cd41baf4935f04ae	10	admin	order-1	payment.disputed	PAYMENT	pay_06647ec1087389e05e0a29124cb8d57e	CAPTURED	DISPUTED	webhook	6ccd31c76e0233	{"amountRefunded":0}	2066-12-28 18:10:27.59621+00
11	ord_06647ec1080aa3b8cd41baf4935f04ae	11	admin	order-1	order.disputed	ORDER	ord_06647ec1080aa3b8cd41baf4935f04ae	PAID	DISPUTED	webhook	6ccd31c76e0233	\N	2066-12-28 18:10:27.59621+00
12	ord_06647ec10afa2cab0da3639a5e2716c0	1	admin	order-3	order.created	ORDER	ord_06647ec10afa2cab0da3639a5e2716c0	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":1000,"currency":"INR"}	2066-12-28 18:10:27.642893+00
13	ord_06647ec10afa2cab0da3639a5e2716c0	2	admin	order-3	payment.created	PAYMENT	pay_06647ec10b0c43e3a05ea2e292621fd2	\N	CREATED	ops:admin	\N	{"gateway":"sandbox","amount":1000}	2066-12-28 18:10:27.647495+00
14	ord_06647ec10afa2cab0da3639a5e2716c0	3	admin	order-3	payment.captured	PAYMENT	pay_06647ec10b0c43e3a05ea2e292621fd2	CREATED	CAPTURED	webhook	sbx_evt_82db481301bcf5574528a9bd	{"amount":1000,"currency":"INR"}	2066-12-28 18:10:27.662455+00
15	ord_06647ec10afa2cab0da3639a5e2716c0	4	admin	order-3	order.paid	ORDER	ord_06647ec10afa2cab0da3639a5e2716c0	PENDING_PAYMENT	PAID	webhook	sbx_evt_82db481301bcf5574528a9bd	{"paymentId":"pay_06647ec10b0c43e3a05ea2e292621fd2"}	2066-12-28 18:10:27.662455+00
16	ord_06647ec10d60f6bd9510987a3529eb67	1	admin	short	order.created	ORDER	ord_06647ec10d60f6bd9510987a3529eb67	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":1000,"currency":"INR"}	2066-12-29 18:10:27.800257+00
17	ord_06647ec10d60f6bd9510987a3529eb67	2	admin	short	payment.created	PAYMENT	pay_06647ec10d802993e296adb6f4d3f161	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":1000}	2066-12-29 18:10:27.808244+00
18	ord_06647ec10d60f6bd9510987a3529eb67	3	admin	short	payment.captured	PAYMENT	pay_06647ec10d802993e296adb6f4d3f161	CREATED	CAPTURED	ops:admin	event-5	{"amount":400,"currency":"INR"}	2066-12-29 18:10:27.81984+00
19	ord_06647ec10d60f6bd9510987a3529eb67	4	admin	short	order.payment_pending	ORDER	ord_06647ec10d60f6bd9510987a3529eb67	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-5	\N	2066-12-29 18:10:27.81984+00
20	ord_06647ec10d60f6bd9510987a3529eb67	5	admin	short	anomaly.opened	PAYMENT	pay_06647ec10d802993e296adb6f4d3f161	\N	\N	ops:admin	event-5	{"anomalyId":"ano_06647ec10dae12bab260774b86369146","kind":"AMOUNT_MISMATCH","message":"4.00 INR was captured for an order of 10.00 INR. Accept it, or refund it."}	2066-12-29 18:10:27.81984+00
21	ord_06647ec10dd832b003dc450b8b721916	1	admin	pending	order.created	ORDER	ord_06647ec10dd832b003dc450b8b721916	\N	PENDING_PAYMENT	ops:admin	\N	{"amount":1000,"currency":"INR"}	2066-12-29 18:10:27.830801+00
22	ord_06647ec10dd832b003dc450b8b721916	2	admin	pending	payment.created	PAYMENT	pay_06647ec10def893bdb952352b6b9b7b0	\N	CREATED	ops:admin	\N	{"gateway":"external","amount":1000}	2066-12-29 18:10:27.83677+00
23	ord_06647ec10dd832b003dc450b8b721916	3	admin	pending	payment.pending	PAYMENT	pay_06647ec10def893bdb952352b6b9b7b0	CREATED	PENDING	ops:admin	event-7	\N	2066-12-29 18:10:27.842707+00
24	ord_06647ec10dd832b003dc450b8b721916	4	admin	pending	order.payment_pending	ORDER	ord_06647ec10dd832b003dc450b8b721916	PENDING_PAYMENT	PAYMENT_PENDING	ops:admin	event-7	\N	2066-12-29 18:10:27.842707+00
25	ord_06647ec10e7ba3eed37010ce65ca341e	1	Acme Shop	fulfilled	order.created	ORDER	ord_06647ec10e7ba3eed37010ce65ca341e	\N	PENDING_PAYMENT	api:Acme Shop	\N	{"amount":10000,"currency":"INR"}	2066-12-29 18:10:27.872651+00
26	ord_06647ec10e7ba3eed37010ce65ca341e	2	Acme Shop	fulfilled	payment.created	PAYMENT	pay_06647ec10e9f59ea863289d632aefd71	\N	CREATED	api:Acme Shop	\N	{"gateway":"external","amount":10000}	2066-12-29 18:10:27.881776+00
27	ord_06647ec10e7ba3eed37010ce65ca341e	3	Acme Shop	fulfilled	payment.captured	PAYMENT	pay_06647ec10e9f59ea863289d632aefd71	CREATED	CAPTURED	api:Acme Shop	report-pay_06647ec10e9f59ea863289d632aefd71	{"amount":10000,"currency":"INR"}	2066-12-29 18:10:27.889248+00
28	ord_06647ec10e7ba3eed37010ce65ca341e	4	Acme Shop	fulfilled	order.paid	ORDER	ord_06647ec10e7ba3eed37010ce65ca341e	PENDING_PAYMENT	PAID	api:Acme Shop	report-pay_06647ec10e9f59ea863289d632aefd71	{"paymentId":"pay_06647ec10e9f59ea863289d632aefd71"}	2066-12-29 18:10:27.889248+00
29	ord_06647ec10e7ba3eed37010ce65ca341e	5	Acme Shop	fulfilled	order.fulfilled	ORDER	ord_06647ec10e7ba3eed37010ce65ca341e	PAID	FULFILLED	api:Acme Shop	\N	{"reason":"Shipped."}	2066-12-29 18:10:27.901241+00
30	ord_06647ec10e7ba3eed37010ce65ca341e	6	Acme Shop	fulfilled	refund.requested	REFUND	ref_06647ec10f0be15c3a346298bff399e9	\N	REQUESTED	api:Acme Shop	\N	{"paymentId":"pay_06647ec10e9f59ea863289d632aefd71","amount":1000,"origin":"REQUESTED","reason":"Damaged."}	2066-12-29 18:10:27.90954+00
31	ord_06647ec10e7ba3eed37010ce65ca341e	7	Acme Shop	fulfilled	anomaly.opened	PAYMENT	pay_06647ec10e9f59ea863289d632aefd71	\N	\N	api:Acme Shop	\N	{"anomalyId":"ano_06647ec10f0c5dba3bb81246be545faf","kind":"REFUND_OWED","message":"A refund of 10.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport."}	2066-12-29 18:10:27.90954+00
32	ord_06647ec10e7ba3eed37010ce65ca341e	8	Acme Shop	fulfilled	refund.requested	REFUND	ref_06647ec10f2a6b5f3f42547b6c5d9ca9	\N	REQUESTED	api:Acme Shop	\N	{"paymentId":"pay_06647ec10e9f59ea863289d632aefd71","amount":1000,"origin":"REQUESTED","reason":"Damaged."}	2066-12-29 18:10:27.91736+00
33	ord_06647ec10e7ba3eed37010ce65ca341e	9	Acme Shop	fulfilled	anomaly.opened	PAYMENT	pay_06647ec10e9f59ea863289d632aefd71	\N	\N	api:Acme Shop	\N	{"anomalyId":"ano_06647ec10f2ae86c87a3df94716e295a","kind":"REFUND_OWED","message":"A refund of 10.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport."}	2066-12-29 18:10:27.91736+00
34	ord_06647ec10e7ba3eed37010ce65ca341e	10	Acme Shop	fulfilled	refund.succeeded	REFUND	ref_06647ec10f2a6b5f3f42547b6c5d9ca9	REQUESTED	SUCCEEDED	api:Acme Shop	refund-report-1	{"paymentId":"pay_06647ec10e9f59ea863289d632aefd71","amount":1000}	2066-12-29 18:10:27.927324+00
35	ord_06647ec10e7ba3eed37010ce65ca341e	11	Acme Shop	fulfilled	payment.partially_refunded	PAYMENT	pay_06647ec10e9f59ea863289d632aefd71	CAPTURED	PARTIALLY_REFUNDED	api:Acme Shop	refund-report-1	{"amountRefunded":1000}	2066-12-29 18:10:27.927324+00
36	ord_06647ec10e7ba3eed37010ce65ca341e	12	Acme Shop	fulfilled	anomaly.resolved	PAYMENT	pay_06647ec10e9f59ea863289d632aefd71	\N	\N	api:Acme Shop	refund-report-1	{"anomalyId":"ano_06647ec10f2ae86c87a3df94716e295a","kind":"REFUND_OWED","reason":"Its cause is gone."}	2066-12-29 18:10:27.927324+00
37	ord_06647ec10f8b06857bb4765c3b60fd30	1	Acme Shop	disputed	order.created	ORDER	ord_06647ec10f8b06857bb4765c3b60fd30	\N	PENDING_PAYMENT	api:Acme Shop	\N	{"amount":10000,"currency":"INR"}	2066-12-29 18:10:27.942125+00
38	ord_06647ec10f8b06857bb4765c3b60fd30	2	Acme Shop	disputed	payment.created	PAYMENT	pay_06647ec10fb664c08418318ba1296724	\N	CREATED	api:Acme Shop	\N	{"gateway":"external","amount":10000}	2066-12-29 18:10:27.953215+00
39	ord_06647ec10f8b06857bb4765c3b60fd30	3	Acme Shop	disputed	payment.captured	PAYMENT	pay_06647ec10fb664c08418318ba1296724	CREATED	CAPTURED	api:Acme Shop	report-pay_06647ec10fb664c08418318ba1296724	{"amount":10000,"currency":"INR"}	2066-12-29 18:10:27.966853+00
40	ord_06647ec10f8b06857bb4765c3b60fd30	4	Acme Shop	disputed	order.paid	ORDER	ord_06647ec10f8b06857bb4765c3b60fd30	PENDING_PAYMENT	PAID	api:Acme Shop	report-pay_06647ec10fb664c08418318ba1296724	{"paymentId":"pay_06647ec10fb664c08418318ba1296724"}	2066-12-29 18:10:27.966853+00
41	ord_06647ec10f8b06857bb4765c3b60fd30	5	Acme Shop	disputed	refund.requested	REFUND	ref_06647ec1100a0ce417729bcf69e41829	\N	REQUESTED	api:Acme Shop	\N	{"paymentId":"pay_06647ec10fb664c08418318ba1296724","amount":500,"origin":"REQUESTED"}	2066-12-29 18:10:27.974616+00
42	ord_06647ec10f8b06857bb4765c3b60fd30	6	Acme Shop	disputed	anomaly.opened	PAYMENT	pay_06647ec10fb664c08418318ba1296724	\N	\N	api:Acme Shop	\N	{"anomalyId":"ano_06647ec1100a78f088778cc76db75853","kind":"REFUND_OWED","message":"A refund of 5.00 INR is owed. The money was taken outside Paystate: pay it back, then call refundReport."}	2066-12-29 18:10:27.974616+00
43	ord_06647ec10f8b06857bb4765c3b60fd30	7	Acme Shop	disputed	dispute.opened	DISPUTE	dsp_06647ec11045d58f8ecd80d37e2269d4	\N	OPEN	api:Acme Shop	dispute-1	{"paymentId":"pay_06647ec10fb664c08418318ba1296724","amount":2000,"kind":"CHARGEBACK"}	2066-12-29 18:10:27.989905+00
44	ord_06647ec10f8b06857bb4765c3b60fd30	8	Acme Shop	disputed	payment.disputed	PAYMENT	pay_06647ec10fb664c08418318ba1296724	CAPTURED	DISPUTED	api:Acme Shop	dispute-1	{"amountRefunded":0}	2066-12-29 18:10:27.989905+00
45	ord_06647ec10f8b06857bb4765c3b60fd30	9	Acme Shop	disputed	order.disputed	ORDER	ord_06647ec10f8b06857bb4765c3b60fd30	PAID	DISPUTED	api:Acme Shop	dispute-1	\N	2066-12-29 18:10:27.989905+00
46	ord_06647ec1107a8fde3c2e1e386a2a272e	1	Acme Shop	pending-1	order.created	ORDER	ord_06647ec1107a8fde3c2e1e386a2a272e	\N	PENDING_PAYMENT	api:Acme Shop	\N	{"amount":10000,"currency":"INR"}	2066-12-29 18:10:28.003447+00
47	ord_06647ec1107a8fde3c2e1e386a2a272e	2	Acme Shop	pending-1	payment.created	PAYMENT	pay_06647ec1108a892b5233ef58b1c79c95	\N	CREATED	api:Acme Shop	\N	{"gateway":"external","amount":10000}	2066-12-29 18:10:28.007529+00
48	ord_06647ec1107a8fde3c2e1e386a2a272e	3	Acme Shop	pending-1	payment.pending	PAYMENT	pay_06647ec1108a892b5233ef58b1c79c95	CREATED	PENDING	api:Acme Shop	report-pay_06647ec1108a892b5233ef58b1c79c95	\N	2066-12-29 18:10:28.013507+00
49	ord_06647ec1107a8fde3c2e1e386a2a272e	4	Acme Shop	pending-1	order.payment_pending	ORDER	ord_06647ec1107a8fde3c2e1e386a2a272e	PENDING_PAYMENT	PAYMENT_PENDING	api:Acme Shop	report-pay_06647ec1108a892b5233ef58b1c79c95	\N	2066-12-29 18:10:28.013507+00
50	ord_06647ec110b705701c62cbf6eeda796b	1	Acme Shop	pending-2	order.created	ORDER	ord_06647ec110b705701c62cbf6eeda796b	\N	PENDING_PAYMENT	api:Acme Shop	\N	{"amount":10000,"currency":"INR"}	2066-12-29 18:10:28.018927+00
51	ord_06647ec110b705701c62cbf6eeda796b	2	Acme Shop	pending-2	payment.created	PAYMENT	pay_06647ec110c87fb4862a44f95900dafd	\N	CREATED	api:Acme Shop	\N	{"gateway":"external","amount":10000}	2066-12-29 18:10:28.023391+00
52	ord_06647ec110b705701c62cbf6eeda796b	3	Acme Shop	pending-2	payment.pending	PAYMENT	pay_06647ec110c87fb4862a44f95900dafd	CREATED	PENDING	api:Acme Shop	report-pay_06647ec110c87fb4862a44f95900dafd	\N	2066-12-29 18:10:28.02776+00
53	ord_06647ec110b705701c62cbf6eeda796b	4	Acme Shop	pending-2	order.payment_pending	ORDER	ord_06647ec110b705701c62cbf6eeda796b	PENDING_PAYMENT	PAYMENT_PENDING	api:Acme Shop	report-pay_06647ec110c87fb4862a44f95900dafd	\N	2066-12-29 18:10:28.02776+00
54	ord_06647ec110eb5f77f71de72b7bf65378	1	Acme Shop	erased	order.created	ORDER	ord_06647ec110eb5f77f71de72b7bf65378	\N	PENDING_PAYMENT	api:Acme Shop	\N	{"amount":10000,"currency":"INR"}	2066-12-29 18:10:28.03233+00
55	ord_06647ec110eb5f77f71de72b7bf65378	2	Acme Shop	erased	order.customer_erased	ORDER	ord_06647ec110eb5f77f71de72b7bf65378	\N	\N	ops:admin	\N	{"reason":"Requested."}	2066-12-29 18:10:28.043836+00
56	ord_06647ec11132d8efbe55fc8767b4f67b	1	Acme Shop	unpaid	order.created	ORDER	ord_06647ec11132d8efbe55fc8767b4f67b	\N	PENDING_PAYMENT	api:Acme Shop	\N	{"amount":10000,"currency":"INR"}	2066-12-29 18:10:28.050619+00
\.
COPY public.feed (singleton, "position") FROM stdin;
t	56
\.
COPY public.installation (singleton, sandbox, token_secret, clock_offset_seconds) FROM stdin;
t	t	\\x715cfb6558886169a22d696ef7208cfee3ecbc965c863bf74102aa4592dc5ecfd986234a76ed2ae2ec3ab3a158d9da51a01bfa75cb632e1ec55d12af1e5a798b	1261526400
\.
COPY public.ledger_entries (order_id, version, payment_id, owner, account, amount, currency, created_at) FROM stdin;
ord_06647ec1080aa3b8cd41baf4935f04ae	6	pay_06647ec1087389e05e0a29124cb8d57e	admin	gateway:razorpay	10000	INR	2066-12-28 18:10:27.509821+00
ord_06647ec1080aa3b8cd41baf4935f04ae	6	pay_06647ec1087389e05e0a29124cb8d57e	admin	sales	-10000	INR	2066-12-28 18:10:27.509821+00
ord_06647ec1080aa3b8cd41baf4935f04ae	11	pay_06647ec1087389e05e0a29124cb8d57e	admin	gateway:razorpay	-1000	INR	2066-12-28 18:10:27.59621+00
ord_06647ec1080aa3b8cd41baf4935f04ae	11	pay_06647ec1087389e05e0a29124cb8d57e	admin	disputed	1000	INR	2066-12-28 18:10:27.59621+00
ord_06647ec10afa2cab0da3639a5e2716c0	4	pay_06647ec10b0c43e3a05ea2e292621fd2	admin	gateway:sandbox	1000	INR	2066-12-28 18:10:27.662455+00
ord_06647ec10afa2cab0da3639a5e2716c0	4	pay_06647ec10b0c43e3a05ea2e292621fd2	admin	sales	-1000	INR	2066-12-28 18:10:27.662455+00
ord_06647ec10d60f6bd9510987a3529eb67	4	pay_06647ec10d802993e296adb6f4d3f161	admin	gateway:external	400	INR	2066-12-29 18:10:27.81984+00
ord_06647ec10d60f6bd9510987a3529eb67	4	pay_06647ec10d802993e296adb6f4d3f161	admin	owed_to_customers	-400	INR	2066-12-29 18:10:27.81984+00
ord_06647ec10e7ba3eed37010ce65ca341e	4	pay_06647ec10e9f59ea863289d632aefd71	Acme Shop	gateway:external	10000	INR	2066-12-29 18:10:27.889248+00
ord_06647ec10e7ba3eed37010ce65ca341e	4	pay_06647ec10e9f59ea863289d632aefd71	Acme Shop	sales	-10000	INR	2066-12-29 18:10:27.889248+00
ord_06647ec10e7ba3eed37010ce65ca341e	11	pay_06647ec10e9f59ea863289d632aefd71	Acme Shop	gateway:external	-1000	INR	2066-12-29 18:10:27.927324+00
ord_06647ec10e7ba3eed37010ce65ca341e	11	pay_06647ec10e9f59ea863289d632aefd71	Acme Shop	refunds	1000	INR	2066-12-29 18:10:27.927324+00
ord_06647ec10f8b06857bb4765c3b60fd30	4	pay_06647ec10fb664c08418318ba1296724	Acme Shop	gateway:external	10000	INR	2066-12-29 18:10:27.966853+00
ord_06647ec10f8b06857bb4765c3b60fd30	4	pay_06647ec10fb664c08418318ba1296724	Acme Shop	sales	-10000	INR	2066-12-29 18:10:27.966853+00
ord_06647ec10f8b06857bb4765c3b60fd30	9	pay_06647ec10fb664c08418318ba1296724	Acme Shop	gateway:external	-2000	INR	2066-12-29 18:10:27.989905+00
ord_06647ec10f8b06857bb4765c3b60fd30	9	pay_06647ec10fb664c08418318ba1296724	Acme Shop	disputed	2000	INR	2066-12-29 18:10:27.989905+00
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
ord_06647ec1107a8fde3c2e1e386a2a272e	Acme Shop	pending-1	8955bcfc9718c02c6579f29815e4cafd	PAYMENT_PENDING	4	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-29 18:10:28.003447+00	2066-12-29 19:10:28.003447+00	2066-12-30 18:10:28.003447+00	\N	\N	f	f	f	f	\N	2066-12-29 19:10:28.003447+00
ord_06647ec1080aa3b8cd41baf4935f04ae	admin	order-1	c75f5af5049852e0553183dca3652530	DISPUTED	11	10000	INR	AUTOMATIC	ACCEPT	asha	\N	9876543210	\N	\N	2066-12-28 18:10:27.450456+00	2066-12-28 19:10:27.450456+00	2066-12-29 18:10:27.450456+00	pay_06647ec1087389e05e0a29124cb8d57e	2027-01-07 18:10:27+00	t	f	f	f	\N	\N
ord_06647ec10afa2cab0da3639a5e2716c0	admin	order-3	1a26ccd8a4d31e4c4599ab52fcfda7be	PAID	4	1000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-28 18:10:27.642893+00	2066-12-28 19:10:27.642893+00	2066-12-29 18:10:27.642893+00	pay_06647ec10b0c43e3a05ea2e292621fd2	2066-12-28 18:10:27.65972+00	t	f	f	f	\N	\N
ord_06647ec110b705701c62cbf6eeda796b	Acme Shop	pending-2	8955bcfc9718c02c6579f29815e4cafd	PAYMENT_PENDING	4	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-29 18:10:28.018927+00	2066-12-29 19:10:28.018927+00	2066-12-30 18:10:28.018927+00	\N	\N	f	f	f	f	\N	2066-12-29 19:10:28.018927+00
ord_06647ec10d60f6bd9510987a3529eb67	admin	short	1a26ccd8a4d31e4c4599ab52fcfda7be	PAYMENT_PENDING	5	1000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-29 18:10:27.800257+00	2066-12-29 19:10:27.800257+00	2066-12-30 18:10:27.800257+00	\N	\N	f	f	f	f	\N	2066-12-29 19:10:27.800257+00
ord_06647ec10dd832b003dc450b8b721916	admin	pending	1a26ccd8a4d31e4c4599ab52fcfda7be	PAYMENT_PENDING	4	1000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-29 18:10:27.830801+00	2066-12-29 19:10:27.830801+00	2066-12-30 18:10:27.830801+00	\N	\N	f	f	f	f	\N	2066-12-29 19:10:27.830801+00
ord_06647ec110eb5f77f71de72b7bf65378	Acme Shop	erased	erased	PENDING_PAYMENT	2	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-29 18:10:28.03233+00	2066-12-29 19:10:28.03233+00	2066-12-30 18:10:28.03233+00	\N	\N	f	f	f	f	\N	2066-12-29 19:10:28.03233+00
ord_06647ec11132d8efbe55fc8767b4f67b	Acme Shop	unpaid	ddb084e0879aec43fe63f834f73715af	PENDING_PAYMENT	1	10000	INR	AUTOMATIC	ACCEPT	\N	\N	\N	\N	\N	2066-12-29 18:10:28.050619+00	2066-12-29 19:10:28.050619+00	2199-01-01 00:00:00+00	\N	\N	f	f	f	f	\N	2066-12-29 19:10:28.050619+00
ord_06647ec10e7ba3eed37010ce65ca341e	Acme Shop	fulfilled	41412339da9a8bf4e5a8058cba0f3cca	FULFILLED	12	10000	INR	AUTOMATIC	REFUND	asha	asha@example.com	+91 98765 43210	{"items":["चाय",2],"gift":true}	https://shop.example/thanks	2066-12-29 18:10:27.872651+00	2198-01-01 00:00:00+00	2199-01-01 00:00:00+00	pay_06647ec10e9f59ea863289d632aefd71	2066-12-29 18:10:27.889248+00	t	f	f	f	\N	\N
ord_06647ec10f8b06857bb4765c3b60fd30	Acme Shop	disputed	cac2a4781c3dc3cf22575ed71b573715	DISPUTED	9	10000	INR	AUTOMATIC	ACCEPT	asha	asha@example.com	+91 98765 43210	\N	\N	2066-12-29 18:10:27.942125+00	2066-12-29 19:10:27.942125+00	2066-12-30 18:10:27.942125+00	pay_06647ec10fb664c08418318ba1296724	2020-01-01 00:00:00+00	t	f	f	f	\N	\N
\.
COPY public.parked_reports (id, order_id, payment_id, gateway, report, source, source_event_id, webhook_id, exceeds_capture, tries, due_at, created_at, gateway_ref) FROM stdin;
rep_06647ec10a72aab2fb2c14725d20c9c6	\N	\N	razorpay	{"type":"payment","gateway_order_id":"order_778160045cbbf7","gateway_payment_id":"pay_f4aeeab50acd9c","currency":"INR","occurred_at":"2027-01-07T18:10:27Z","status":"AUTHORIZED","amount":700,"method":"upi","bank_reference":"412345678901"}	webhook	62aa0cdc92239d	whk_06647ec10a6fc96e1343d86ab019aba0	f	1	2066-12-29 18:11:27.721831+00	2066-12-28 18:10:27.608208+00	order_778160045cbbf7
rep_06647ec10a8d8535467165930911ed27	\N	\N	razorpay	{"type":"payment","gateway_order_id":"order_778160045cbbf7","gateway_payment_id":"pay_f4aeeab50acd9c","currency":"INR","occurred_at":"2027-01-07T18:10:27Z","status":"CAPTURED","amount":700,"method":"upi","bank_reference":"412345678901"}	webhook	fe095201015ce5	whk_06647ec10a8a762e8edc1a1d38ab6f09	f	1	2066-12-29 18:11:27.721831+00	2066-12-28 18:10:27.615082+00	order_778160045cbbf7
rep_06647ec10ab44375d68efe3dd3d6a5f7	\N	\N	razorpay	{"type":"payment","gateway_order_id":"order_e54b9d6ad25c3a","gateway_payment_id":"pay_49b5ce24bfee2a","currency":"INR","occurred_at":"2027-01-07T18:10:27Z","status":"AUTHORIZED","amount":800,"method":"upi","bank_reference":"412345678901"}	webhook	f3952d96a60e96	whk_06647ec10ab13c525356656c0e31f572	f	1	2066-12-29 18:11:27.721831+00	2066-12-28 18:10:27.625006+00	order_e54b9d6ad25c3a
rep_06647ec10aca72429431d8728f1b7851	\N	\N	razorpay	{"type":"payment","gateway_order_id":"order_e54b9d6ad25c3a","gateway_payment_id":"pay_49b5ce24bfee2a","currency":"INR","occurred_at":"2027-01-07T18:10:27Z","status":"CAPTURED","amount":800,"method":"upi","bank_reference":"412345678901"}	webhook	39c1d0dba35f0f	whk_06647ec10ac73932c82ee984fe041297	f	1	2066-12-29 18:11:27.742157+00	2066-12-28 18:10:27.630683+00	order_e54b9d6ad25c3a
\.
COPY public.payments (id, order_id, series_id, status, version, gateway, gateway_order_id, gateway_payment_id, amount, currency, amount_authorized, amount_captured, amount_reserved, amount_refunded, amount_disputed, amount_lost, method, bank_reference, failure_reason, created_at, pending_since, captured_at, reported_at, capture_requested, void_requested, release_id, slow, late, accepted, corrected, gave_up, may_be_hold) FROM stdin;
pay_06647ec1087389e05e0a29124cb8d57e	ord_06647ec1080aa3b8cd41baf4935f04ae	pay_06647ec1087389e05e0a29124cb8d57e	DISPUTED	10	razorpay	order_6736b6a431b9bf	pay_24825d622df43b	10000	INR	10000	10000	2500	0	1000	0	upi	412345678901	\N	2066-12-28 18:10:27.477245+00	\N	2027-01-07 18:10:27+00	2027-01-07 18:10:27+00	\N	f	\N	f	f	f	f	f	f
pay_06647ec10b0c43e3a05ea2e292621fd2	ord_06647ec10afa2cab0da3639a5e2716c0	pay_06647ec10b0c43e3a05ea2e292621fd2	CAPTURED	3	sandbox	sbx_order_06647ec10b0c43e3a05ea2e292621fd2	sbx_pay_06647ec10b0c43e3a05ea2e292621fd2	1000	INR	0	1000	0	0	0	0	sandbox	\N	\N	2066-12-28 18:10:27.647495+00	\N	2066-12-28 18:10:27.65972+00	2066-12-28 18:10:27.65972+00	\N	f	\N	f	f	f	f	f	f
pay_06647ec10d802993e296adb6f4d3f161	ord_06647ec10d60f6bd9510987a3529eb67	pay_06647ec10d802993e296adb6f4d3f161	CAPTURED	5	external	\N	\N	1000	INR	0	400	0	0	0	0	\N	\N	\N	2066-12-29 18:10:27.808244+00	\N	2066-12-29 18:10:27.81984+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647ec10def893bdb952352b6b9b7b0	ord_06647ec10dd832b003dc450b8b721916	pay_06647ec10def893bdb952352b6b9b7b0	PENDING	3	external	\N	\N	1000	INR	0	0	0	0	0	0	\N	\N	\N	2066-12-29 18:10:27.83677+00	2066-12-29 18:10:27.842707+00	\N	\N	\N	f	\N	f	f	f	f	f	f
pay_06647ec10e9f59ea863289d632aefd71	ord_06647ec10e7ba3eed37010ce65ca341e	pay_06647ec10e9f59ea863289d632aefd71	PARTIALLY_REFUNDED	12	external	\N	txn-1	10000	INR	0	10000	2000	1000	0	0	upi	4021	\N	2066-12-29 18:10:27.881776+00	\N	2066-12-29 18:10:27.889248+00	\N	\N	f	\N	f	f	f	f	f	f
pay_06647ec10fb664c08418318ba1296724	ord_06647ec10f8b06857bb4765c3b60fd30	pay_06647ec10fb664c08418318ba1296724	DISPUTED	8	external	\N	\N	10000	INR	0	10000	500	0	2000	0	\N	\N	\N	2066-12-29 18:10:27.953215+00	\N	2020-01-01 00:00:00+00	2020-01-01 00:00:00+00	\N	f	\N	f	f	f	f	f	f
pay_06647ec1108a892b5233ef58b1c79c95	ord_06647ec1107a8fde3c2e1e386a2a272e	pay_06647ec1108a892b5233ef58b1c79c95	PENDING	3	external	\N	\N	10000	INR	0	0	0	0	0	0	\N	\N	\N	2066-12-29 18:10:28.007529+00	2066-12-29 18:10:28.013507+00	\N	\N	\N	f	\N	f	f	f	f	f	f
pay_06647ec110c87fb4862a44f95900dafd	ord_06647ec110b705701c62cbf6eeda796b	pay_06647ec110c87fb4862a44f95900dafd	PENDING	3	external	\N	\N	10000	INR	0	0	0	0	0	0	\N	\N	\N	2066-12-29 18:10:28.023391+00	2066-12-29 18:10:28.02776+00	\N	\N	\N	f	\N	f	f	f	f	f	f
\.
COPY public.receipts (key, fingerprint, subject_id) FROM stdin;
idempotencyKey:admin:key-2	e021bff579bf55d566671e8de80b778d	ref_06647ec1094f10be956384588910b669
eventId:admin:event-5	1c6c54827f9546455948e4ccd2085446	pay_06647ec10d802993e296adb6f4d3f161
eventId:admin:event-7	39c7c6360ca25da05aa2b7a3daae6672	pay_06647ec10def893bdb952352b6b9b7b0
idempotencyKey:Acme Shop:start-ord_06647ec10e7ba3eed37010ce65ca341e	ccdcce811aa9f94b3c922790a86564f9	pay_06647ec10e9f59ea863289d632aefd71
eventId:Acme Shop:report-pay_06647ec10e9f59ea863289d632aefd71	15a3f81624e35ed400dcc4169108ad05	pay_06647ec10e9f59ea863289d632aefd71
idempotencyKey:Acme Shop:fulfill-1	4a7d36295c4b6757abd607b4d9d45fdd	ord_06647ec10e7ba3eed37010ce65ca341e
idempotencyKey:Acme Shop:refund-1	862a13e228725612848fe9a07f3c8ab3	ref_06647ec10f0be15c3a346298bff399e9
idempotencyKey:Acme Shop:refund-2	862a13e228725612848fe9a07f3c8ab3	ref_06647ec10f2a6b5f3f42547b6c5d9ca9
eventId:Acme Shop:refund-report-1	e347fdb1c38695483f7c8f4dec50df2f	ref_06647ec10f2a6b5f3f42547b6c5d9ca9
idempotencyKey:Acme Shop:start-ord_06647ec10f8b06857bb4765c3b60fd30	5655661a9ce9773716e286e809e832f6	pay_06647ec10fb664c08418318ba1296724
eventId:Acme Shop:report-pay_06647ec10fb664c08418318ba1296724	c4b09a09d1adb56b3a0a060eb1e3e744	pay_06647ec10fb664c08418318ba1296724
idempotencyKey:Acme Shop:refund-3	d5d203d197e1a67dbdeb13bcecb78d85	ref_06647ec1100a0ce417729bcf69e41829
eventId:Acme Shop:dispute-1	2393a5a65f2aaf17af2112916bf21903	dsp_06647ec11045d58f8ecd80d37e2269d4
idempotencyKey:Acme Shop:start-ord_06647ec1107a8fde3c2e1e386a2a272e	107f6376b555655e12df3fa88fff8d01	pay_06647ec1108a892b5233ef58b1c79c95
eventId:Acme Shop:report-pay_06647ec1108a892b5233ef58b1c79c95	0004556562507d0b4c6612441d7d255c	pay_06647ec1108a892b5233ef58b1c79c95
idempotencyKey:Acme Shop:start-ord_06647ec110b705701c62cbf6eeda796b	06dbe77b13440a73dc20185596ec75f5	pay_06647ec110c87fb4862a44f95900dafd
eventId:Acme Shop:report-pay_06647ec110c87fb4862a44f95900dafd	10ed459f616920a8d93256c4d1b4d8d2	pay_06647ec110c87fb4862a44f95900dafd
\.
COPY public.reconciliations (gateway, due_at, reconciled_until) FROM stdin;
sandbox	2066-12-30 18:10:27.707234+00	2027-01-07 18:10:27.710874+00
razorpay	2066-12-30 18:10:27.707152+00	2027-01-07 18:10:27.710723+00
\.
COPY public.refunds (id, order_id, payment_id, status, version, origin, amount, reason, failure_reason, gateway_refund_id, bank_reference, created_at, succeeded_at, cleared, approved) FROM stdin;
ref_06647ec1094f10be956384588910b669	ord_06647ec1080aa3b8cd41baf4935f04ae	pay_06647ec1087389e05e0a29124cb8d57e	PENDING	8	REQUESTED	2500	One item was out of stock.	\N	rfnd_4d1f4fbc9f6b48	\N	2066-12-28 18:10:27.533507+00	\N	t	f
ref_06647ec10f0be15c3a346298bff399e9	ord_06647ec10e7ba3eed37010ce65ca341e	pay_06647ec10e9f59ea863289d632aefd71	REQUESTED	6	REQUESTED	1000	Damaged.	\N	\N	\N	2066-12-29 18:10:27.90954+00	\N	f	f
ref_06647ec10f2a6b5f3f42547b6c5d9ca9	ord_06647ec10e7ba3eed37010ce65ca341e	pay_06647ec10e9f59ea863289d632aefd71	SUCCEEDED	10	REQUESTED	1000	Damaged.	\N	rfnd-1	\N	2066-12-29 18:10:27.91736+00	2066-12-29 18:10:27.927324+00	t	f
ref_06647ec1100a0ce417729bcf69e41829	ord_06647ec10f8b06857bb4765c3b60fd30	pay_06647ec10fb664c08418318ba1296724	REQUESTED	5	REQUESTED	500	\N	\N	\N	\N	2066-12-29 18:10:27.974616+00	\N	f	f
\.
COPY public.sandbox_books (gateway_order_id, reports, changed_at) FROM stdin;
sbx_order_06647ec10b0c43e3a05ea2e292621fd2	[{"type":"payment","gateway_order_id":"sbx_order_06647ec10b0c43e3a05ea2e292621fd2","gateway_payment_id":"sbx_pay_06647ec10b0c43e3a05ea2e292621fd2","payment_id":"pay_06647ec10b0c43e3a05ea2e292621fd2","currency":"INR","occurred_at":"2066-12-28T18:10:27.659720Z","status":"CAPTURED","amount":1000,"method":"sandbox"}]	2027-01-07 18:10:27.659871+00
\.
COPY public.schema_migrations (number, name, checksum, applied_at) FROM stdin;
1	0001_tables	\\x3f5fca2910c5e53ca7a8d35670c3008386393dd230af9283c7ecd85891580060	2027-01-07 18:10:25.751628+00
2	0002_guards	\\xaf55dd9a3a8e325f84df5b8f4f4c4feb06d3b1d12ba4357ea178d099d8f01137	2027-01-07 18:10:25.83734+00
3	0003_due_work	\\x9487f3fd5c80d3703e12babc304291a96dbe39907ecf6a712bec21565f310b95	2027-01-07 18:10:25.851194+00
4	0004_reads	\\x12a446bed881d7b9f3f5830b35866e0da56d5973cbdce45441f8b2168cb63b6c	2027-01-07 18:10:25.86838+00
5	0005_deliveries	\\x431b15209bea00c3b31acdd3ba0885054ad7ad86bc280152c606fe2bfe5a407b	2027-01-07 18:10:25.902131+00
6	0006_echoes	\\x5b3da9abbf0ed9f9541e1ddc37488e355d330781aadff014e0195f34898dd941	2027-01-07 18:10:25.942777+00
\.
COPY public.search_terms (term, subject_id) FROM stdin;
asha	ord_06647ec1080aa3b8cd41baf4935f04ae
order1	ord_06647ec1080aa3b8cd41baf4935f04ae
tel:76543210	ord_06647ec1080aa3b8cd41baf4935f04ae
order6736b6a431b9bf	ord_06647ec1080aa3b8cd41baf4935f04ae
412345678901	ord_06647ec1080aa3b8cd41baf4935f04ae
pay24825d622df43b	ord_06647ec1080aa3b8cd41baf4935f04ae
rfnd4d1f4fbc9f6b48	ord_06647ec1080aa3b8cd41baf4935f04ae
disp46357def6fb2d4	ord_06647ec1080aa3b8cd41baf4935f04ae
412345678901	rep_06647ec10a72aab2fb2c14725d20c9c6
order778160045cbbf7	rep_06647ec10a72aab2fb2c14725d20c9c6
payf4aeeab50acd9c	rep_06647ec10a72aab2fb2c14725d20c9c6
412345678901	rep_06647ec10a8d8535467165930911ed27
order778160045cbbf7	rep_06647ec10a8d8535467165930911ed27
payf4aeeab50acd9c	rep_06647ec10a8d8535467165930911ed27
412345678901	rep_06647ec10ab44375d68efe3dd3d6a5f7
ordere54b9d6ad25c3a	rep_06647ec10ab44375d68efe3dd3d6a5f7
pay49b5ce24bfee2a	rep_06647ec10ab44375d68efe3dd3d6a5f7
412345678901	rep_06647ec10aca72429431d8728f1b7851
ordere54b9d6ad25c3a	rep_06647ec10aca72429431d8728f1b7851
pay49b5ce24bfee2a	rep_06647ec10aca72429431d8728f1b7851
order3	ord_06647ec10afa2cab0da3639a5e2716c0
sbxorder06647ec10b0c43e3a05ea2e292621fd2	ord_06647ec10afa2cab0da3639a5e2716c0
sbxpay06647ec10b0c43e3a05ea2e292621fd2	ord_06647ec10afa2cab0da3639a5e2716c0
short	ord_06647ec10d60f6bd9510987a3529eb67
pending	ord_06647ec10dd832b003dc450b8b721916
asha	ord_06647ec10e7ba3eed37010ce65ca341e
asha@example.com	ord_06647ec10e7ba3eed37010ce65ca341e
fulfilled	ord_06647ec10e7ba3eed37010ce65ca341e
tel:76543210	ord_06647ec10e7ba3eed37010ce65ca341e
4021	ord_06647ec10e7ba3eed37010ce65ca341e
txn1	ord_06647ec10e7ba3eed37010ce65ca341e
rfnd1	ord_06647ec10e7ba3eed37010ce65ca341e
asha	ord_06647ec10f8b06857bb4765c3b60fd30
asha@example.com	ord_06647ec10f8b06857bb4765c3b60fd30
disputed	ord_06647ec10f8b06857bb4765c3b60fd30
tel:76543210	ord_06647ec10f8b06857bb4765c3b60fd30
dp1	ord_06647ec10f8b06857bb4765c3b60fd30
pending1	ord_06647ec1107a8fde3c2e1e386a2a272e
pending2	ord_06647ec110b705701c62cbf6eeda796b
erased	ord_06647ec110eb5f77f71de72b7bf65378
unpaid	ord_06647ec11132d8efbe55fc8767b4f67b
\.
COPY public.series (id, order_id, gateway, gateway_order_id, client_params, close_requested, closed, last_checked_at, next_check_at, priority, checks, failures, asks, asks_answered, leased_until) FROM stdin;
pay_06647ec10b0c43e3a05ea2e292621fd2	ord_06647ec10afa2cab0da3639a5e2716c0	sandbox	sbx_order_06647ec10b0c43e3a05ea2e292621fd2	{"kind":"sandbox","paymentId":"pay_06647ec10b0c43e3a05ea2e292621fd2"}	f	f	\N	\N	2	0	0	0	0	\N
pay_06647ec1087389e05e0a29124cb8d57e	ord_06647ec1080aa3b8cd41baf4935f04ae	razorpay	order_6736b6a431b9bf	{"kind":"razorpay","key":"rzp_standin","order_id":"order_6736b6a431b9bf","amount":10000,"currency":"INR"}	f	f	2066-12-29 18:10:27.70749+00	2066-12-29 18:10:57.760023+00	1	1	0	1	1	\N
\.
COPY public.webhooks (id, gateway, event_id, event_type, order_id, outcome, digest, received_at, retry_at, body) FROM stdin;
whk_06647ec108c74eeedb379a55f9026161	razorpay	c7b79711cb8839	payment.authorized	ord_06647ec1080aa3b8cd41baf4935f04ae	APPLIED	e087b3975d7a487fb965f09e29a82dac	2066-12-28 18:10:27.498845+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e617574686f72697a6564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3234383235643632326466343362222c2022616d6f756e74223a2031303030302c2022737461747573223a2022617574686f72697a6564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f3637333662366134333162396266222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a2066616c73652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec108ece4ab03c5db9039241c1c	razorpay	82e6b535decb15	payment.captured	ord_06647ec1080aa3b8cd41baf4935f04ae	APPLIED	d6176bbbf799d1079fb5b89d452f5504	2066-12-28 18:10:27.508465+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e6361707475726564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3234383235643632326466343362222c2022616d6f756e74223a2031303030302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f3637333662366134333162396266222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10915977e95424c5f01617fc3	razorpay	b9c2a5eb4942ff	order.paid	ord_06647ec1080aa3b8cd41baf4935f04ae	DUPLICATE	9eeabfc7c8e28b46ff3c7939d3d541ba	2066-12-28 18:10:27.518887+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20226f726465722e70616964222c2022636f6e7461696e73223a205b227061796d656e74222c20226f72646572225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3234383235643632326466343362222c2022616d6f756e74223a2031303030302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f3637333662366134333162396266222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d2c20226f72646572223a207b22656e74697479223a207b226964223a20226f726465725f3637333662366134333162396266222c2022616d6f756e74223a2031303030302c2022737461747573223a202270616964222c20226e6f746573223a207b2270617973746174655f6f72646572223a20226f72645f3036363437656331303830616133623863643431626166343933356630346165222c20227265666572656e6365223a20226f726465722d31227d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20226f72646572222c202263757272656e6379223a2022494e52222c202272656365697074223a20223036363437656331303837333839653035653061323931323463623864353765227d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10a3002964062a0ca1ad15bed	razorpay	d8f109beb7a912	refund.created	ord_06647ec1080aa3b8cd41baf4935f04ae	DUPLICATE	39354263c36579847df57e5dd33912c1	2066-12-28 18:10:27.591181+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a2022726566756e642e63726561746564222c2022636f6e7461696e73223a205b22726566756e64222c20227061796d656e74225d2c20227061796c6f6164223a207b22726566756e64223a207b22656e74697479223a207b226964223a202272666e645f3464316634666263396636623438222c2022616d6f756e74223a20323530302c2022737461747573223a202270656e64696e67222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c20227061796d656e745f6964223a20227061795f3234383235643632326466343362222c202263757272656e6379223a2022494e52222c2022656e74697479223a2022726566756e64222c202272656365697074223a20223036363437656331303934663130626539353633383435383839313062363639222c202261637175697265725f64617461223a207b2261726e223a206e756c6c7d7d7d2c20227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3234383235643632326466343362222c2022616d6f756e74223a2031303030302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f3637333662366134333162396266222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20323530302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10a401be233e3656600a36a0c	razorpay	6ccd31c76e0233	payment.dispute.created	ord_06647ec1080aa3b8cd41baf4935f04ae	APPLIED	c1f996a0a7ba9e55211a58ff179267e4	2066-12-28 18:10:27.595305+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e646973707574652e63726561746564222c2022636f6e7461696e73223a205b227061796d656e74222c202264697370757465225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3234383235643632326466343362222c2022616d6f756e74223a2031303030302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f3637333662366134333162396266222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20323530302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d2c202264697370757465223a207b22656e74697479223a207b226964223a2022646973705f3436333537646566366662326434222c2022616d6f756e74223a20313030302c2022737461747573223a20226f70656e222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c20227061796d656e745f6964223a20227061795f3234383235643632326466343362222c202263757272656e6379223a2022494e52222c2022656e74697479223a202264697370757465222c20227068617365223a20226368617267656261636b222c2022616d6f756e745f6465647563746564223a20302c2022726561736f6e5f636f6465223a2022676f6f64735f6e6f745f7265636569766564222c2022726573706f6e645f6279223a20313739393433313832377d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10a6fc96e1343d86ab019aba0	razorpay	62aa0cdc92239d	payment.authorized	\N	PARKED	9e8c576416d7e89e700f985729c58500	2066-12-28 18:10:27.607511+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e617574686f72697a6564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f6634616565616235306163643963222c2022616d6f756e74223a203730302c2022737461747573223a2022617574686f72697a6564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f3737383136303034356362626637222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a2066616c73652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10a8a762e8edc1a1d38ab6f09	razorpay	fe095201015ce5	payment.captured	\N	PARKED	9a89fa0d19bdd8414d03aa3c42c20ff7	2066-12-28 18:10:27.614341+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e6361707475726564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f6634616565616235306163643963222c2022616d6f756e74223a203730302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f3737383136303034356362626637222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10a9837310ff5ef2084286e60	razorpay	65e313654733af	order.paid	\N	PARKED	336cbcb2390747f66d03ddd8c22016ce	2066-12-28 18:10:27.617859+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20226f726465722e70616964222c2022636f6e7461696e73223a205b227061796d656e74222c20226f72646572225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f6634616565616235306163643963222c2022616d6f756e74223a203730302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f3737383136303034356362626637222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d2c20226f72646572223a207b22656e74697479223a207b226964223a20226f726465725f3737383136303034356362626637222c2022616d6f756e74223a203730302c2022737461747573223a202270616964222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20226f72646572222c202263757272656e6379223a2022494e52222c202272656365697074223a206e756c6c7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10ab13c525356656c0e31f572	razorpay	f3952d96a60e96	payment.authorized	\N	PARKED	462683d79a0ba0af5e61107ab94233b9	2066-12-28 18:10:27.624266+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e617574686f72697a6564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3439623563653234626665653261222c2022616d6f756e74223a203830302c2022737461747573223a2022617574686f72697a6564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6535346239643661643235633361222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a2066616c73652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10ac73932c82ee984fe041297	razorpay	39c1d0dba35f0f	payment.captured	\N	PARKED	50b3aab773d7ddf8833343e4fceb7621	2066-12-28 18:10:27.629892+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20227061796d656e742e6361707475726564222c2022636f6e7461696e73223a205b227061796d656e74225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3439623563653234626665653261222c2022616d6f756e74223a203830302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6535346239643661643235633361222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10ad55779b4d507b727a769d7	razorpay	f61f4f61805626	order.paid	\N	PARKED	e70d7085f9347440eb1c8fe5941c1aa6	2066-12-28 18:10:27.633504+00	\N	\\x7b22656e74697479223a20226576656e74222c20226163636f756e745f6964223a20226163635f7374616e64696e222c20226576656e74223a20226f726465722e70616964222c2022636f6e7461696e73223a205b227061796d656e74222c20226f72646572225d2c20227061796c6f6164223a207b227061796d656e74223a207b22656e74697479223a207b226964223a20227061795f3439623563653234626665653261222c2022616d6f756e74223a203830302c2022737461747573223a20226361707475726564222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20227061796d656e74222c20226f726465725f6964223a20226f726465725f6535346239643661643235633361222c202263757272656e6379223a2022494e52222c20226d6574686f64223a2022757069222c20226361707475726564223a20747275652c2022616d6f756e745f726566756e646564223a20302c20226572726f725f6465736372697074696f6e223a206e756c6c2c202261637175697265725f64617461223a207b2272726e223a2022343132333435363738393031227d7d7d2c20226f72646572223a207b22656e74697479223a207b226964223a20226f726465725f6535346239643661643235633361222c2022616d6f756e74223a203830302c2022737461747573223a202270616964222c20226e6f746573223a205b5d2c2022637265617465645f6174223a20313739393334353432372c2022656e74697479223a20226f72646572222c202263757272656e6379223a2022494e52222c202272656365697074223a206e756c6c7d7d7d2c2022637265617465645f6174223a20313739393334353432377d
whk_06647ec10b4379a881bf449801d1dd64	sandbox	sbx_evt_82db481301bcf5574528a9bd	payment.captured	ord_06647ec10afa2cab0da3639a5e2716c0	APPLIED	5f2f37b3d670e0f928bcf476934954b6	2066-12-28 18:10:27.661701+00	\N	\\x7b226576656e745f6964223a227362785f6576745f383264623438313330316263663535373435323861396264222c226576656e745f74797065223a227061796d656e742e6361707475726564222c226c697665223a66616c73652c227265706f727473223a5b7b2274797065223a227061796d656e74222c22676174657761795f6f726465725f6964223a227362785f6f726465725f3036363437656331306230633433653361303565613265323932363231666432222c22676174657761795f7061796d656e745f6964223a227362785f7061795f3036363437656331306230633433653361303565613265323932363231666432222c227061796d656e745f6964223a227061795f3036363437656331306230633433653361303565613265323932363231666432222c2263757272656e6379223a22494e52222c226f636375727265645f6174223a22323036362d31322d32385431383a31303a32372e3635393732305a222c22737461747573223a224341505455524544222c22616d6f756e74223a313030302c226d6574686f64223a2273616e64626f78227d5d7d
\.
SELECT pg_catalog.setval('public.deliveries_number_seq', 4, true);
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
