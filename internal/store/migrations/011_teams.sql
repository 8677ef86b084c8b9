-- Figures and the inbox
ALTER TABLE attempts ADD COLUMN wait_asked BOOLEAN NOT NULL DEFAULT FALSE; -- the provider set the wait after it
CREATE INDEX calls_unknown ON calls (id) WHERE state = 'unknown';

-- Events
CREATE TABLE events (
  seq         INTEGER PRIMARY KEY,
  id          TEXT NOT NULL,
  project     TEXT NOT NULL,
  subject     TEXT NOT NULL,              -- of one that is only expected, and may be taken back
  body        TEXT NOT NULL,
  happened_at BIGINT NOT NULL,
  due_at      BIGINT NOT NULL,            -- when it may next be posted
  attempts    INTEGER NOT NULL DEFAULT 0,
  error       TEXT NOT NULL DEFAULT ''    -- why the last attempt failed
);
CREATE INDEX events_by_due ON events (project, due_at, seq);
CREATE INDEX events_by_subject ON events (subject) WHERE subject <> '';
CREATE INDEX events_by_age ON events (happened_at);
CREATE TABLE event_receivers (project TEXT PRIMARY KEY); -- the projects that have ever had one

-- Tokens and grants

-- Ids and globs with commas between them, or '' for every tool.
ALTER TABLE service_tokens ADD COLUMN only_tools TEXT NOT NULL DEFAULT '';
ALTER TABLE service_tokens ADD COLUMN maker_id TEXT NOT NULL DEFAULT '';
CREATE INDEX service_tokens_by_expiry ON service_tokens (expires_at);

-- One row for each consent that an MCP client was given. Secrets are stored as their SHA-256.
CREATE TABLE mcp_grants (
  id                TEXT PRIMARY KEY,
  holder_key        TEXT NOT NULL,
  holder_name       TEXT NOT NULL,
  holder            TEXT NOT NULL, -- JSON: a person's claims, or a service token's limits
  client_id         TEXT NOT NULL,
  redirect_uri      TEXT NOT NULL,
  resource          TEXT NOT NULL,
  family_hash       TEXT NOT NULL UNIQUE, -- of the part that its code and all its refresh tokens share
  secret_hash       TEXT NOT NULL, -- of the code, and then of the latest refresh token
  challenge         TEXT NOT NULL, -- PKCE's, until the code is used
  salt              TEXT NOT NULL, -- with the refresh token before, it gives the latest tokens again
  access_hash       TEXT NOT NULL UNIQUE,
  access_expires_at BIGINT NOT NULL,
  created_at        BIGINT NOT NULL,
  renewed_at        BIGINT NOT NULL,
  expires_at        BIGINT NOT NULL
);
CREATE INDEX mcp_grants_by_holder ON mcp_grants (holder_key);

-- Connections and links
-- The stored connections that a call has found broken, so that listing them opens no other.
CREATE TABLE broken_connections (
  record     TEXT NOT NULL, -- its name in the vault, which has the last word
  connection TEXT NOT NULL,
  PRIMARY KEY (record, connection)
);
-- One row for each connect link, until it is confirmed. A hash is '' while the link has no such secret.
CREATE TABLE connect_links (
  id                TEXT PRIMARY KEY,
  project           TEXT NOT NULL,
  version           INTEGER NOT NULL DEFAULT 0, -- counts its steps, so that each is taken once
  address_hash      TEXT NOT NULL,
  state_hash        TEXT NOT NULL DEFAULT '',
  confirmation_hash TEXT NOT NULL DEFAULT '',
  sealed            BLOB NOT NULL,
  expires_at        BIGINT NOT NULL
);
CREATE INDEX connect_links_by_address ON connect_links (address_hash);
CREATE INDEX connect_links_by_state ON connect_links (state_hash);
CREATE INDEX connect_links_by_confirmation ON connect_links (confirmation_hash);
CREATE INDEX connect_links_by_expiry ON connect_links (expires_at);

-- Scripts
-- A script's step has a digest of its call, and the replies and timers that the script was told of since the last.
ALTER TABLE run_steps ADD COLUMN digest TEXT NOT NULL DEFAULT '';
ALTER TABLE run_steps ADD COLUMN after_events TEXT NOT NULL DEFAULT '';
-- The ids or globs that a script's calls are limited to: by its request, and by its caller's token.
ALTER TABLE runs ADD COLUMN only_tools TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN token_tools TEXT NOT NULL DEFAULT '';

-- Results that any replica can give
CREATE TABLE long_results (
  id         TEXT PRIMARY KEY, -- a handle, or the id under which a call's result names its body
  project    TEXT NOT NULL,
  tenant     TEXT NOT NULL,
  caller     TEXT NOT NULL,
  call_id    TEXT NOT NULL,    -- a body stays for as long as this call's result does
  more       BOOLEAN NOT NULL,
  bytes      BIGINT NOT NULL,
  expires_at BIGINT NOT NULL
);
CREATE INDEX long_results_by_owner ON long_results (tenant, caller);
CREATE INDEX long_results_by_expiry ON long_results (expires_at);
CREATE TABLE long_result_parts (
  id   TEXT NOT NULL,
  n    BIGINT NOT NULL,
  data BLOB NOT NULL, -- encrypted, for a handle
  PRIMARY KEY (id, n)
);
