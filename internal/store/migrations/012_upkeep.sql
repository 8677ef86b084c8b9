-- Expired names are cleared away often, which must not read the rest. PostgreSQL has the first index already.
CREATE INDEX IF NOT EXISTS call_names_by_expiry ON call_names (expires_at);
CREATE INDEX run_names_by_expiry ON run_names (expires_at);
CREATE INDEX batch_records_by_expiry ON batch_records (expires_at);
