-- Locks and limits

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

-- Tokens and grants

-- Connections and links
-- The stored connections that a call has found broken, so that listing them opens no other.
CREATE TABLE broken_connections (
  record     TEXT NOT NULL, -- its name in the vault, which has the last word
  connection TEXT NOT NULL,
  PRIMARY KEY (record, connection)
);

-- Scripts

-- Results that any replica can give
CREATE TABLE long_results (
  id         TEXT PRIMARY KEY, -- a handle, or the name of the file that a reply went to
  project    TEXT NOT NULL,
  tenant     TEXT NOT NULL,
  caller     TEXT NOT NULL,
  call_id    TEXT NOT NULL,    -- a file stays for as long as this call's result does
  more       BOOLEAN NOT NULL,
  bytes      BIGINT NOT NULL,
  expires_at BIGINT NOT NULL
);
CREATE INDEX long_results_by_owner ON long_results (tenant, caller);
CREATE INDEX long_results_by_expiry ON long_results (expires_at);
CREATE TABLE long_result_parts (
  id     TEXT NOT NULL,
  n      BIGINT NOT NULL,
  sealed BLOB NOT NULL,
  PRIMARY KEY (id, n)
);
