-- Written at 2026-12-31T15:00:15.284Z. Never edit it.
SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA twinbox;
CREATE FUNCTION twinbox.deliveries_next_head(text, text, text) RETURNS TABLE(key text, place bigint, due timestamp with time zone)
    LANGUAGE sql STABLE COST 10 ROWS 1
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $_$
  select order_key, position, due_at from "twinbox".deliveries
  where service = $1 and lane = $2 and order_key >= $3 and published_at is null and order_key is not null and error is null
  order by order_key, position limit 1
$_$;
CREATE FUNCTION twinbox.outbox_next_head(text, text, text) RETURNS TABLE(key text, place bigint, due timestamp with time zone)
    LANGUAGE sql STABLE COST 10 ROWS 1
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $_$
  select order_key, position, due_at from "twinbox".outbox
  where service = $1 and lane = $2 and order_key >= $3 and published_at is null and order_key is not null and error is null
  order by order_key, position limit 1
$_$;
CREATE TABLE twinbox.deliveries (
    "position" bigint NOT NULL,
    service text NOT NULL COLLATE pg_catalog."C",
    lane text NOT NULL COLLATE pg_catalog."C",
    producer text NOT NULL,
    topic text NOT NULL,
    is_kept boolean DEFAULT false NOT NULL,
    message_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    order_key text COLLATE pg_catalog."C",
    created_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    due_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    error text,
    dead_at timestamp with time zone,
    published_at timestamp with time zone,
    context text,
    headers text,
    traceparent text,
    tracestate text,
    payload text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
ALTER TABLE twinbox.deliveries ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME twinbox.deliveries_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE twinbox.inbox (
    service text NOT NULL COLLATE pg_catalog."C",
    route text NOT NULL COLLATE pg_catalog."C",
    producer text NOT NULL COLLATE pg_catalog."C",
    message_id text NOT NULL COLLATE pg_catalog."C",
    recorded_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    claim text,
    claimed_until timestamp with time zone,
    failures integer DEFAULT 0 NOT NULL
);
CREATE TABLE twinbox.leases (
    lane text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE twinbox.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE twinbox.outbox (
    "position" bigint NOT NULL,
    service text NOT NULL COLLATE pg_catalog."C",
    lane text NOT NULL COLLATE pg_catalog."C",
    message_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    order_key text COLLATE pg_catalog."C",
    created_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    due_at timestamp with time zone DEFAULT statement_timestamp() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    error text,
    dead_at timestamp with time zone,
    published_at timestamp with time zone,
    context text,
    headers text,
    traceparent text,
    tracestate text,
    payload text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05');
ALTER TABLE twinbox.outbox ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME twinbox.outbox_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE twinbox.subscriptions (
    service text NOT NULL,
    name text NOT NULL,
    topic text NOT NULL
);
CREATE TABLE twinbox.topics (
    topic text NOT NULL,
    service text NOT NULL
);
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (2, 'mail', 'receipt', 'shop', 'paid', false, 'dead/1', 'dead é', '2026-12-31 15:00:15.027+00', '2026-12-31 15:00:15.057916+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (4, 'mail', 'receipt', 'shop', 'paid', false, 'kept/1', 'kept é', '2026-12-31 15:00:15.026+00', '2026-12-31 15:00:15.057916+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (5, 'shop', 'on-paid', 'shop', 'paid', false, 'dead/2', 'dead é', '2026-12-31 15:00:15.028+00', '2026-12-31 15:00:15.080775+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (6, 'mail', 'receipt', 'shop', 'paid', false, 'dead/2', 'dead é', '2026-12-31 15:00:15.028+00', '2026-12-31 15:00:15.080775+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (1, 'shop', 'on-paid', 'shop', 'paid', false, 'dead/1', 'dead é', '2026-12-31 15:00:15.027+00', '2026-12-31 15:00:15.109551+00', 1, 'HTTP 422: no such card', '2026-12-31 15:00:15.109551+00', NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (3, 'shop', 'on-paid', 'shop', 'paid', false, 'kept/1', 'kept é', '2026-12-31 15:00:15.026+00', '2026-12-31 15:00:15.057916+00', 0, NULL, NULL, '2026-12-31 15:00:15.111343+00', '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (7, 'shop', 'on-paid', 'shop', 'paid', true, 'pushed/1', 'pushed é', '2026-12-31 15:00:15.173+00', '2026-12-31 15:00:15.17367+00', 3, 'HTTP 500: out of stock', '2026-12-31 15:00:15.173377+00', NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pushed/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (8, 'shop', 'on-paid', 'shop', 'paid', true, 'pushed/2', 'pushed é', '2026-12-31 15:00:15.176+00', '2026-12-31 15:00:15.176677+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pushed/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.inbox VALUES ('shop', 'job', 'shop', 'kept', '2026-12-31 15:00:15.075272+00', NULL, NULL, 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'on-paid', 'shop', 'kept/1', '2026-12-31 15:00:15.107093+00', NULL, NULL, 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'job', 'shop', 'claimed', '2026-12-31 15:00:15.169556+00', 'holder', '2027-01-01 03:00:15.169638+00', 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'job', 'shop', 'lapsed', '2026-12-31 15:00:15.171266+00', 'crashed', '2026-12-31 15:00:25.171317+00', 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'job', 'shop', 'counted', '2026-12-31 15:00:15.17272+00', '', '-infinity', 2);
INSERT INTO twinbox.leases VALUES ('deliveries/mail/paused receipt', 'paused', '2126-12-07 15:00:15.014201+00');
INSERT INTO twinbox.leases VALUES ('deliveries/shop/on-paid', '34f87e8a-5327-463f-b180-5652a93cd1f0 vm:26218', '2026-12-31 15:00:15.119214+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/paid', '34f87e8a-5327-463f-b180-5652a93cd1f0 vm:26218', '2026-12-31 15:00:15.119237+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/step', '34f87e8a-5327-463f-b180-5652a93cd1f0 vm:26218', '2026-12-31 15:00:15.11924+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/job', 'crashed', '2026-12-31 15:00:25.193461+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/held', 'holder', '2027-01-01 03:00:15.194442+00');
INSERT INTO twinbox.migrations VALUES (1, '2026-12-31 15:00:14.986755+00');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (5, 'shop', 'step', 'dead/2', 'dead é', '2026-12-31 15:00:15.02457+00', '2026-12-31 15:00:15.02457+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (7, 'shop', 'step', 'failed/2', 'failed é', '2026-12-31 15:00:15.025205+00', '2026-12-31 15:00:15.025205+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (8, 'shop', 'paid', 'kept/1', 'kept é', '2026-12-31 15:00:15.026012+00', '2026-12-31 15:00:15.026012+00', 0, NULL, NULL, '2026-12-31 15:00:15.06324+00', '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (9, 'shop', 'paid', 'dead/1', 'dead é', '2026-12-31 15:00:15.027282+00', '2026-12-31 15:00:15.027282+00', 0, NULL, NULL, '2026-12-31 15:00:15.06324+00', '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (10, 'shop', 'paid', 'dead/2', 'dead é', '2026-12-31 15:00:15.028119+00', '2026-12-31 15:00:15.028119+00', 0, NULL, NULL, '2026-12-31 15:00:15.087521+00', '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (1, 'shop', 'job', 'kept', NULL, '2026-12-31 15:00:15.020732+00', '2026-12-31 15:00:15.020732+00', 0, NULL, NULL, '2026-12-31 15:00:15.088678+00', '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (4, 'shop', 'step', 'dead/1', 'dead é', '2026-12-31 15:00:15.023957+00', '2026-12-31 15:00:15.089317+00', 1, 'HTTP 422: no such card', '2026-12-31 15:00:15.089317+00', NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (6, 'shop', 'step', 'failed/1', 'failed é', '2026-12-31 15:00:15.024931+00', '2026-12-31 15:02:15.102105+00', 1, 'HTTP 500: out of stock', NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (2, 'shop', 'job', 'dead', NULL, '2026-12-31 15:00:15.021907+00', '2026-12-31 15:00:15.114326+00', 1, 'HTTP 422: no such card', '2026-12-31 15:00:15.114326+00', NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (3, 'shop', 'job', 'failed', NULL, '2026-12-31 15:00:15.022316+00', '2026-12-31 15:02:15.114326+00', 1, 'HTTP 500: out of stock', NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (11, 'shop', 'job', 'pending', NULL, '2026-12-31 15:00:15.144985+00', '2026-12-31 15:00:15.144985+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (12, 'shop', 'job', 'delayed', NULL, '2026-12-31 15:00:15.146665+00', '2026-12-31 15:05:15.146665+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"delayed","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (13, 'shop', 'job', 'tonight', NULL, '2026-12-31 15:00:15.147559+00', '2027-01-01 03:00:15.147559+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"tonight","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (14, 'shop', 'step', 'pending/1', 'pending é', '2026-12-31 15:00:15.152683+00', '2026-12-31 15:00:15.152683+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (15, 'shop', 'step', 'pending/2', 'pending é', '2026-12-31 15:00:15.15321+00', '2026-12-31 15:00:15.15321+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (16, 'shop', 'step', 'pending/3', 'pending é', '2026-12-31 15:00:15.154627+00', '2026-12-31 15:00:15.154627+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/3","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (17, 'shop', 'paid', 'pending/1', 'pending é', '2026-12-31 15:00:15.155671+00', '2026-12-31 15:00:15.155671+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.subscriptions VALUES ('shop', 'on-paid', 'paid');
INSERT INTO twinbox.subscriptions VALUES ('mail', 'receipt', 'paid');
INSERT INTO twinbox.topics VALUES ('paid', 'shop');
SELECT pg_catalog.setval('twinbox.deliveries_position_seq', 8, true);
SELECT pg_catalog.setval('twinbox.outbox_position_seq', 17, true);
ALTER TABLE ONLY twinbox.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY twinbox.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (service, route, producer, message_id);
ALTER TABLE ONLY twinbox.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (lane);
ALTER TABLE ONLY twinbox.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY twinbox.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY twinbox.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (service, name);
ALTER TABLE ONLY twinbox.topics
    ADD CONSTRAINT topics_pkey PRIMARY KEY (topic, service);
CREATE INDEX deliveries_blocking ON twinbox.deliveries USING btree (service, lane, order_key) WHERE ((published_at IS NULL) AND (order_key IS NOT NULL) AND (error IS NOT NULL));
CREATE INDEX deliveries_by_due_time ON twinbox.deliveries USING btree (service, lane, due_at, "position") WHERE ((published_at IS NULL) AND (dead_at IS NULL) AND ((order_key IS NULL) OR (error IS NOT NULL)));
CREATE INDEX deliveries_by_key ON twinbox.deliveries USING btree (service, lane, order_key, "position") WHERE ((published_at IS NULL) AND (order_key IS NOT NULL) AND (error IS NULL));
CREATE INDEX deliveries_dead ON twinbox.deliveries USING btree (service, "position") WHERE (dead_at IS NOT NULL);
CREATE UNIQUE INDEX deliveries_kept ON twinbox.deliveries USING btree (service, lane, producer, message_id) WHERE ((published_at IS NULL) AND is_kept);
CREATE INDEX deliveries_published ON twinbox.deliveries USING btree (service, published_at) WHERE (published_at IS NOT NULL);
CREATE INDEX inbox_by_age ON twinbox.inbox USING btree (service, recorded_at);
CREATE INDEX outbox_blocking ON twinbox.outbox USING btree (service, lane, order_key) WHERE ((published_at IS NULL) AND (order_key IS NOT NULL) AND (error IS NOT NULL));
CREATE INDEX outbox_by_due_time ON twinbox.outbox USING btree (service, lane, due_at, "position") WHERE ((published_at IS NULL) AND (dead_at IS NULL) AND ((order_key IS NULL) OR (error IS NOT NULL)));
CREATE INDEX outbox_by_key ON twinbox.outbox USING btree (service, lane, order_key, "position") WHERE ((published_at IS NULL) AND (order_key IS NOT NULL) AND (error IS NULL));
CREATE INDEX outbox_dead ON twinbox.outbox USING btree (service, "position") WHERE (dead_at IS NOT NULL);
CREATE INDEX outbox_published ON twinbox.outbox USING btree (service, published_at) WHERE (published_at IS NOT NULL);
