-- Locks and limits

-- Figures and the inbox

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

-- Scripts

-- Results that any replica can give
