-- Written at 2027-01-01T04:31:40.410Z. Never edit it.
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
INSERT INTO twinbox_migrations VALUES (1, 1798777899652);
INSERT INTO twinbox_outbox VALUES (1, 'shop', 'job', 'kept', NULL, 1798777899695, 1798777899695, 0, NULL, NULL, 1798777900240, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (2, 'shop', 'job', 'dead', NULL, 1798777899695, 1798777900265, 1, 'HTTP 422: no such card', 1798777900265, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (3, 'shop', 'job', 'failed', NULL, 1798777899695, 1798778020265, 1, 'HTTP 500: out of stock', NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (4, 'shop', 'step', 'dead/1', 'dead é', 1798777899696, 1798777900249, 1, 'HTTP 422: no such card', 1798777900249, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (5, 'shop', 'step', 'dead/2', 'dead é', 1798777899697, 1798777899697, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (6, 'shop', 'step', 'failed/1', 'failed é', 1798777899697, 1798778020262, 1, 'HTTP 500: out of stock', NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (7, 'shop', 'step', 'failed/2', 'failed é', 1798777899697, 1798777899697, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"failed/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (8, 'shop', 'paid', 'kept/1', 'kept é', 1798777899698, 1798777899698, 0, NULL, NULL, 1798777900029, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (9, 'shop', 'paid', 'dead/1', 'dead é', 1798777899699, 1798777899699, 0, NULL, NULL, 1798777900029, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (10, 'shop', 'paid', 'dead/2', 'dead é', 1798777899700, 1798777899700, 0, NULL, NULL, 1798777900036, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (11, 'shop', 'job', 'pending', NULL, 1798777900390, 1798777900390, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (12, 'shop', 'job', 'delayed', NULL, 1798777900392, 1798778200392, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"delayed","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (13, 'shop', 'job', 'tonight', NULL, 1798777900393, 1798821100393, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"tonight","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (14, 'shop', 'step', 'pending/1', 'pending é', 1798777900394, 1798777900394, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (15, 'shop', 'step', 'pending/2', 'pending é', 1798777900394, 1798777900394, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (16, 'shop', 'step', 'pending/3', 'pending é', 1798777900395, 1798777900395, 0, NULL, NULL, NULL, '{"user":"Zoë"}', '{"x-tenant":"a, b%20"}', '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/3","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_outbox VALUES (17, 'shop', 'paid', 'pending/1', 'pending é', 1798777900396, 1798777900396, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pending/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (1, 'mail', 'receipt', 'shop', 'paid', 0, 'dead/1', 'dead é', 1798777899699, 1798777900026, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (2, 'shop', 'on-paid', 'shop', 'paid', 0, 'dead/1', 'dead é', 1798777899699, 1798777900276, 1, 'HTTP 422: no such card', 1798777900276, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (3, 'mail', 'receipt', 'shop', 'paid', 0, 'kept/1', 'kept é', 1798777899698, 1798777900026, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (4, 'shop', 'on-paid', 'shop', 'paid', 0, 'kept/1', 'kept é', 1798777899698, 1798777900026, 0, NULL, NULL, 1798777900281, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"kept/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (5, 'mail', 'receipt', 'shop', 'paid', 0, 'dead/2', 'dead é', 1798777899700, 1798777900034, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (6, 'shop', 'on-paid', 'shop', 'paid', 0, 'dead/2', 'dead é', 1798777899700, 1798777900034, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"dead/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (7, 'shop', 'on-paid', 'shop', 'paid', 0, 'pushed/1', 'pushed é', 1798777900398, 1798777900399, 3, 'HTTP 500: out of stock', 1798777900399, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pushed/1","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_deliveries VALUES (8, 'shop', 'on-paid', 'shop', 'paid', 0, 'pushed/2', 'pushed é', 1798777900400, 1798777900400, 0, NULL, NULL, NULL, '{"user":"Zoë"}', NULL, '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01', 'shop=1', '{"id":"pushed/2","text":"é 😀 \"''\\ %41 \u0000￿"}');
INSERT INTO twinbox_inbox VALUES ('shop', 'job', 'shop', 'claimed', 1798777900396, 'holder', 1798821100396, 0);
INSERT INTO twinbox_inbox VALUES ('shop', 'job', 'shop', 'kept', 1798777900194, NULL, NULL, 0);
INSERT INTO twinbox_inbox VALUES ('shop', 'job', 'shop', 'lapsed', 1798777900397, 'crashed', 1798777910397, 0);
INSERT INTO twinbox_inbox VALUES ('shop', 'job', 'shop XMOmVRYFoLTpwzNPXrVVTEBJc9rwsaWGVfopwLo9R7A', 'counted', 1798777900398, '', 0, 2);
INSERT INTO twinbox_inbox VALUES ('shop', 'on-paid', 'shop', 'kept/1', 1798777900279, NULL, NULL, 0);
INSERT INTO twinbox_inbox VALUES ('shop', 'on-paid', 'shop BqqaV7vAhQlsEqmxXNq1QSa-7K5dwJCOknxOU_lS-tg', 'pushed/2', 1798777900400, '8', 0, 0);
INSERT INTO twinbox_inbox VALUES ('shop', 'on-paid', 'shop PbuXHnoXIL9tuFKDexolO0do7boPPMyK7Pt2ztWy14E', 'pushed/1', 1798777900399, '7', 0, 0);
INSERT INTO twinbox_leases VALUES ('deliveries/mail/paused receipt', 'paused', 4952377899690);
INSERT INTO twinbox_leases VALUES ('deliveries/shop/on-paid', '35200e72-f021-43e5-befa-6e2ca498ce7f vm:5850', 1798777900341);
INSERT INTO twinbox_leases VALUES ('deliveries/shop/working on-paid', 'working', 1798777900341);
INSERT INTO twinbox_leases VALUES ('outbox/shop/failed job', '[[3,1798777900265]]', 0);
INSERT INTO twinbox_leases VALUES ('outbox/shop/failed step', '[[6,1798777900262]]', 0);
INSERT INTO twinbox_leases VALUES ('outbox/shop/fan-out paid', '{"step":"86f38251-5e63-4b6c-a01f-3c2238263557","begun":[]}', 0);
INSERT INTO twinbox_leases VALUES ('outbox/shop/held', 'holder', 1798821100401);
INSERT INTO twinbox_leases VALUES ('outbox/shop/job', 'crashed', 1798777910401);
INSERT INTO twinbox_leases VALUES ('outbox/shop/paid', '35200e72-f021-43e5-befa-6e2ca498ce7f vm:5850', 1798777900341);
INSERT INTO twinbox_leases VALUES ('outbox/shop/step', '35200e72-f021-43e5-befa-6e2ca498ce7f vm:5850', 1798777900341);
INSERT INTO twinbox_leases VALUES ('outbox/shop/working job', 'working', 1798777900341);
INSERT INTO twinbox_leases VALUES ('outbox/shop/working step', 'working', 1798777900341);
INSERT INTO twinbox_topics VALUES ('paid', 'shop');
INSERT INTO twinbox_subscriptions VALUES ('mail', 'receipt', 'paid');
INSERT INTO twinbox_subscriptions VALUES ('shop', 'on-paid', 'paid');
