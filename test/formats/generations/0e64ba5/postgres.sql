-- Written at 2027-01-01T04:31:40.873Z. Never edit it.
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
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (1, 'mail', 'receipt', 'shop', 'paid', false, 'dead/1', 'dead é', '2027-01-01 04:31:40.562+00', '2027-01-01 04:31:40.623139+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (3, 'mail', 'receipt', 'shop', 'paid', false, 'kept/1', 'kept é', '2027-01-01 04:31:40.56+00', '2027-01-01 04:31:40.623139+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (5, 'mail', 'receipt', 'shop', 'paid', false, 'dead/2', 'dead é', '2027-01-01 04:31:40.563+00', '2027-01-01 04:31:40.667007+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (6, 'shop', 'on-paid', 'shop', 'paid', false, 'dead/2', 'dead é', '2027-01-01 04:31:40.563+00', '2027-01-01 04:31:40.667007+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (2, 'shop', 'on-paid', 'shop', 'paid', false, 'dead/1', 'dead é', '2027-01-01 04:31:40.562+00', '2027-01-01 04:31:40.705538+00', 1, 'HTTP 422: no such card', '2027-01-01 04:31:40.705538+00', NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (4, 'shop', 'on-paid', 'shop', 'paid', false, 'kept/1', 'kept é', '2027-01-01 04:31:40.56+00', '2027-01-01 04:31:40.623139+00', 0, NULL, NULL, '2027-01-01 04:31:40.70904+00', '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (7, 'shop', 'on-paid', 'shop', 'paid', false, 'pushed/1', 'pushed é', '2027-01-01 04:31:40.751+00', '2027-01-01 04:31:40.752083+00', 3, 'HTTP 500: out of stock', '2027-01-01 04:31:40.752083+00', NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pushed/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.deliveries OVERRIDING SYSTEM VALUE VALUES (8, 'shop', 'on-paid', 'shop', 'paid', false, 'pushed/2', 'pushed é', '2027-01-01 04:31:40.754+00', '2027-01-01 04:31:40.754983+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pushed/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.inbox VALUES ('shop', 'job', 'shop', 'kept', '2027-01-01 04:31:40.637527+00', NULL, NULL, 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'on-paid', 'shop', 'kept/1', '2027-01-01 04:31:40.704923+00', NULL, NULL, 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'job', 'shop', 'claimed', '2027-01-01 04:31:40.748858+00', 'holder', '2027-01-01 16:31:40.748929+00', 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'job', 'shop', 'lapsed', '2027-01-01 04:31:40.749838+00', 'crashed', '2027-01-01 04:31:50.749864+00', 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'job', 'shop XMOmVRYFoLTpwzNPXrVVTEBJc9rwsaWGVfopwLo9R7A', 'counted', '2027-01-01 04:31:40.751231+00', '', '-infinity', 2);
INSERT INTO twinbox.inbox VALUES ('shop', 'on-paid', 'shop PbuXHnoXIL9tuFKDexolO0do7boPPMyK7Pt2ztWy14E', 'pushed/1', '2027-01-01 04:31:40.753293+00', '7', '-infinity', 0);
INSERT INTO twinbox.inbox VALUES ('shop', 'on-paid', 'shop BqqaV7vAhQlsEqmxXNq1QSa-7K5dwJCOknxOU_lS-tg', 'pushed/2', '2027-01-01 04:31:40.755896+00', '8', '-infinity', 0);
INSERT INTO twinbox.leases VALUES ('deliveries/mail/paused receipt', 'paused', '2126-12-08 04:31:40.539255+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/fan-out paid', '{"step":"c42a6778-d6b0-43b2-85fd-aa8a093b2542","begun":[]}', '2027-01-01 04:31:40.622051+00');
INSERT INTO twinbox.leases VALUES ('deliveries/shop/on-paid', 'd99b47d3-846e-4d22-9509-40de19de82ae vm:5850', '2027-01-01 04:31:40.721179+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/paid', 'd99b47d3-846e-4d22-9509-40de19de82ae vm:5850', '2027-01-01 04:31:40.72123+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/step', 'd99b47d3-846e-4d22-9509-40de19de82ae vm:5850', '2027-01-01 04:31:40.721233+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/working job', 'working', '2027-01-01 04:31:40.721235+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/working step', 'working', '2027-01-01 04:31:40.721238+00');
INSERT INTO twinbox.leases VALUES ('deliveries/shop/working on-paid', 'working', '2027-01-01 04:31:40.72124+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/job', 'crashed', '2027-01-01 04:31:50.765363+00');
INSERT INTO twinbox.leases VALUES ('outbox/shop/held', 'holder', '2027-01-01 16:31:40.766407+00');
INSERT INTO twinbox.migrations VALUES (1, '2027-01-01 04:31:40.491878+00');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (5, 'shop', 'step', 'dead/2', 'dead é', '2027-01-01 04:31:40.55797+00', '2027-01-01 04:31:40.55797+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (7, 'shop', 'step', 'failed/2', 'failed é', '2027-01-01 04:31:40.559028+00', '2027-01-01 04:31:40.559028+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (8, 'shop', 'paid', 'kept/1', 'kept é', '2027-01-01 04:31:40.560173+00', '2027-01-01 04:31:40.560173+00', 0, NULL, NULL, '2027-01-01 04:31:40.625338+00', '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (9, 'shop', 'paid', 'dead/1', 'dead é', '2027-01-01 04:31:40.56208+00', '2027-01-01 04:31:40.56208+00', 0, NULL, NULL, '2027-01-01 04:31:40.625338+00', '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (3, 'shop', 'job', 'failed', NULL, '2027-01-01 04:31:40.554035+00', '2027-01-01 04:33:40.660517+00', 1, 'HTTP 500: out of stock', NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (4, 'shop', 'step', 'dead/1', 'dead é', '2027-01-01 04:31:40.556975+00', '2027-01-01 04:31:40.671338+00', 1, 'HTTP 422: no such card', '2027-01-01 04:31:40.671338+00', NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (10, 'shop', 'paid', 'dead/2', 'dead é', '2027-01-01 04:31:40.563228+00', '2027-01-01 04:31:40.563228+00', 0, NULL, NULL, '2027-01-01 04:31:40.672494+00', '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (6, 'shop', 'step', 'failed/1', 'failed é', '2027-01-01 04:31:40.558419+00', '2027-01-01 04:33:40.678978+00', 1, 'HTTP 500: out of stock', NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (2, 'shop', 'job', 'dead', NULL, '2027-01-01 04:31:40.553225+00', '2027-01-01 04:31:40.688793+00', 1, 'HTTP 422: no such card', '2027-01-01 04:31:40.688793+00', NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (1, 'shop', 'job', 'kept', NULL, '2027-01-01 04:31:40.550901+00', '2027-01-01 04:31:40.550901+00', 0, NULL, NULL, '2027-01-01 04:31:40.688793+00', '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (11, 'shop', 'job', 'pending', NULL, '2027-01-01 04:31:40.741384+00', '2027-01-01 04:31:40.741384+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (12, 'shop', 'job', 'delayed', NULL, '2027-01-01 04:31:40.743009+00', '2027-01-01 04:36:40.743009+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"delayed","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (13, 'shop', 'job', 'tonight', NULL, '2027-01-01 04:31:40.744056+00', '2027-01-01 16:31:40.744056+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"tonight","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (14, 'shop', 'step', 'pending/1', 'pending é', '2027-01-01 04:31:40.744978+00', '2027-01-01 04:31:40.744978+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (15, 'shop', 'step', 'pending/2', 'pending é', '2027-01-01 04:31:40.745489+00', '2027-01-01 04:31:40.745489+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (16, 'shop', 'step', 'pending/3', 'pending é', '2027-01-01 04:31:40.746643+00', '2027-01-01 04:31:40.746643+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/3","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox.outbox OVERRIDING SYSTEM VALUE VALUES (17, 'shop', 'paid', 'pending/1', 'pending é', '2027-01-01 04:31:40.747465+00', '2027-01-01 04:31:40.747465+00', 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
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
