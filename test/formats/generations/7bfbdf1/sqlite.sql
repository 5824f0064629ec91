-- Written at 2026-12-31T15:00:14.914Z. Never edit it.
CREATE TABLE twinbox_migrations (
  version integer primary key,
  applied_at integer not null default (cast(round((julianday('now') - 2440587.5) * 86400000) as integer))
);
CREATE TABLE twinbox_outbox (
  position integer primary key autoincrement,
  service text not null check (typeof(service) = 'text'),
  lane text not null check (typeof(lane) = 'text'),
  message_id text not null default (lower(hex(randomblob(16)))),
  order_key text check (typeof(order_key) in ('text', 'null')),
  created_at integer not null default (cast(round((julianday('now') - 2440587.5) * 86400000) as integer)),
  due_at integer not null default (cast(round((julianday('now') - 2440587.5) * 86400000) as integer)) check (typeof(due_at) in ('integer', 'real')),
  attempts integer not null default 0,
  error text,
  dead_at integer,
  published_at integer,
  context text,
  headers text,
  traceparent text,
  tracestate text,
  payload text not null
);
CREATE INDEX twinbox_outbox_by_due_time on twinbox_outbox (service, lane, due_at)
  where published_at is null and dead_at is null and (order_key is null or error is not null);
CREATE INDEX twinbox_outbox_by_key on twinbox_outbox (service, lane, order_key)
  where published_at is null and order_key is not null and error is null;
CREATE INDEX twinbox_outbox_blocking on twinbox_outbox (service, lane, order_key)
  where published_at is null and order_key is not null and error is not null;
CREATE INDEX twinbox_outbox_dead on twinbox_outbox (service) where dead_at is not null;
CREATE INDEX twinbox_outbox_published on twinbox_outbox (service, published_at)
  where published_at is not null;
CREATE TABLE twinbox_deliveries (
  position integer primary key autoincrement,
  service text not null check (typeof(service) = 'text'),
  lane text not null check (typeof(lane) = 'text'),
  producer text not null,
  topic text not null,
  is_kept integer not null default 0,
  message_id text not null default (lower(hex(randomblob(16)))),
  order_key text check (typeof(order_key) in ('text', 'null')),
  created_at integer not null default (cast(round((julianday('now') - 2440587.5) * 86400000) as integer)),
  due_at integer not null default (cast(round((julianday('now') - 2440587.5) * 86400000) as integer)) check (typeof(due_at) in ('integer', 'real')),
  attempts integer not null default 0,
  error text,
  dead_at integer,
  published_at integer,
  context text,
  headers text,
  traceparent text,
  tracestate text,
  payload text not null
);
CREATE INDEX twinbox_deliveries_by_due_time on twinbox_deliveries (service, lane, due_at)
  where published_at is null and dead_at is null and (order_key is null or error is not null);
CREATE INDEX twinbox_deliveries_by_key on twinbox_deliveries (service, lane, order_key)
  where published_at is null and order_key is not null and error is null;
CREATE INDEX twinbox_deliveries_blocking on twinbox_deliveries (service, lane, order_key)
  where published_at is null and order_key is not null and error is not null;
CREATE INDEX twinbox_deliveries_dead on twinbox_deliveries (service) where dead_at is not null;
CREATE INDEX twinbox_deliveries_published on twinbox_deliveries (service, published_at)
  where published_at is not null;
CREATE UNIQUE INDEX twinbox_deliveries_kept
  on twinbox_deliveries (service, lane, producer, message_id) where published_at is null and is_kept;
CREATE TABLE twinbox_inbox (
  service text not null,
  route text not null,
  producer text not null,
  message_id text not null,
  recorded_at integer not null default (cast(round((julianday('now') - 2440587.5) * 86400000) as integer)),
  claim text,
  claimed_until integer,
  failures integer not null default 0,
  primary key (service, route, producer, message_id)
) without rowid;
CREATE INDEX twinbox_inbox_by_age on twinbox_inbox (service, recorded_at);
CREATE TABLE twinbox_leases (
  lane text primary key,
  token text not null,
  expires_at integer not null
) without rowid;
CREATE TABLE twinbox_topics (
  topic text not null,
  service text not null,
  primary key (topic, service)
) without rowid;
CREATE TABLE twinbox_subscriptions (
  service text not null,
  name text not null,
  topic text not null,
  primary key (service, name)
) without rowid;
INSERT INTO sqlite_sequence VALUES ('twinbox_outbox', 17);
INSERT INTO sqlite_sequence VALUES ('twinbox_deliveries', 8);
INSERT INTO twinbox_migrations VALUES (1, 1798729214415);
INSERT INTO twinbox_outbox VALUES (1, 'shop', 'job', 'kept', NULL, 1798729214453, 1798729214453, 0, NULL, NULL, 1798729214820, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (2, 'shop', 'job', 'dead', NULL, 1798729214454, 1798729214854, 1, 'HTTP 422: no such card', 1798729214854, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (3, 'shop', 'job', 'failed', NULL, 1798729214454, 1798729334854, 1, 'HTTP 500: out of stock', NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (4, 'shop', 'step', 'dead/1', 'dead é', 1798729214455, 1798729214835, 1, 'HTTP 422: no such card', 1798729214835, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (5, 'shop', 'step', 'dead/2', 'dead é', 1798729214455, 1798729214455, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (6, 'shop', 'step', 'failed/1', 'failed é', 1798729214456, 1798729334861, 1, 'HTTP 500: out of stock', NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (7, 'shop', 'step', 'failed/2', 'failed é', 1798729214456, 1798729214456, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (8, 'shop', 'paid', 'kept/1', 'kept é', 1798729214457, 1798729214457, 0, NULL, NULL, 1798729214782, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (9, 'shop', 'paid', 'dead/1', 'dead é', 1798729214457, 1798729214457, 0, NULL, NULL, 1798729214782, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (10, 'shop', 'paid', 'dead/2', 'dead é', 1798729214458, 1798729214458, 0, NULL, NULL, 1798729214788, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (11, 'shop', 'job', 'pending', NULL, 1798729214902, 1798729214902, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (12, 'shop', 'job', 'delayed', NULL, 1798729214903, 1798729514903, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"delayed","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (13, 'shop', 'job', 'tonight', NULL, 1798729214904, 1798772414904, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"tonight","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (14, 'shop', 'step', 'pending/1', 'pending é', 1798729214904, 1798729214904, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (15, 'shop', 'step', 'pending/2', 'pending é', 1798729214904, 1798729214904, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (16, 'shop', 'step', 'pending/3', 'pending é', 1798729214905, 1798729214905, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/3","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (17, 'shop', 'paid', 'pending/1', 'pending é', 1798729214905, 1798729214905, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (1, 'mail', 'receipt', 'shop', 'paid', 0, 'dead/1', 'dead é', 1798729214457, 1798729214779, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (2, 'shop', 'on-paid', 'shop', 'paid', 0, 'dead/1', 'dead é', 1798729214457, 1798729214867, 1, 'HTTP 422: no such card', 1798729214867, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (3, 'mail', 'receipt', 'shop', 'paid', 0, 'kept/1', 'kept é', 1798729214457, 1798729214779, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (4, 'shop', 'on-paid', 'shop', 'paid', 0, 'kept/1', 'kept é', 1798729214457, 1798729214779, 0, NULL, NULL, 1798729214871, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (5, 'mail', 'receipt', 'shop', 'paid', 0, 'dead/2', 'dead é', 1798729214458, 1798729214785, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (6, 'shop', 'on-paid', 'shop', 'paid', 0, 'dead/2', 'dead é', 1798729214458, 1798729214785, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (7, 'shop', 'on-paid', 'shop', 'paid', 1, 'pushed/1', 'pushed é', 1798729214908, 1798729214908, 3, 'HTTP 500: out of stock', 1798729214908, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pushed/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (8, 'shop', 'on-paid', 'shop', 'paid', 1, 'pushed/2', 'pushed é', 1798729214909, 1798729214909, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pushed/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_inbox VALUES ('shop', 'job', 'shop', 'claimed', 1798729214906, 'holder', 1798772414906, 0);
INSERT INTO twinbox_inbox VALUES ('shop', 'job', 'shop', 'counted', 1798729214908, '', 0, 2);
INSERT INTO twinbox_inbox VALUES ('shop', 'job', 'shop', 'kept', 1798729214805, NULL, NULL, 0);
INSERT INTO twinbox_inbox VALUES ('shop', 'job', 'shop', 'lapsed', 1798729214906, 'crashed', 1798729224906, 0);
INSERT INTO twinbox_inbox VALUES ('shop', 'on-paid', 'shop', 'kept/1', 1798729214869, NULL, NULL, 0);
INSERT INTO twinbox_leases VALUES ('deliveries/mail/paused receipt', 'paused', 4952329214449);
INSERT INTO twinbox_leases VALUES ('deliveries/shop/on-paid', '6400f215-2b41-44b2-9809-2570681bdf6c vm:26218', 1798729214875);
INSERT INTO twinbox_leases VALUES ('outbox/shop/held', 'holder', 1798772414911);
INSERT INTO twinbox_leases VALUES ('outbox/shop/job', 'crashed', 1798729224910);
INSERT INTO twinbox_leases VALUES ('outbox/shop/paid', '6400f215-2b41-44b2-9809-2570681bdf6c vm:26218', 1798729214875);
INSERT INTO twinbox_leases VALUES ('outbox/shop/step', '6400f215-2b41-44b2-9809-2570681bdf6c vm:26218', 1798729214875);
INSERT INTO twinbox_topics VALUES ('paid', 'shop');
INSERT INTO twinbox_subscriptions VALUES ('mail', 'receipt', 'paid');
INSERT INTO twinbox_subscriptions VALUES ('shop', 'on-paid', 'paid');
