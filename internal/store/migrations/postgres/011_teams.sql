-- Names are cleared away beside other writers, and often.
CREATE INDEX call_names_by_expiry ON call_names (expires_at);

CREATE FUNCTION errand_lease_lost() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'a lease was lost' USING ERRCODE = 'ER001';
END $$;

-- An errand that was running before this format knows writes by older rules, so it could repeat one. It can no longer
-- take a lease or give a name, one of which every claim does. It can still record what it had begun. It takes this
-- SQLSTATE for a store that cannot be reached, and tells its caller to try again.
CREATE FUNCTION errand_too_old() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE 'a newer errand has upgraded it, and this one takes no more writes' USING ERRCODE = '08004';
END $$;

CREATE TRIGGER too_old BEFORE INSERT ON call_names FOR EACH STATEMENT
  WHEN (coalesce(current_setting('errand.format', TRUE), '') = '') EXECUTE FUNCTION errand_too_old();
CREATE TRIGGER too_old BEFORE INSERT ON run_names FOR EACH STATEMENT
  WHEN (coalesce(current_setting('errand.format', TRUE), '') = '') EXECUTE FUNCTION errand_too_old();

-- Nor can it acknowledge a result that went to somebody who is not its owner, which would end it for the owner too.
CREATE TRIGGER too_old BEFORE UPDATE OF live ON calls FOR EACH ROW
  WHEN (OLD.taker <> '' AND coalesce(current_setting('errand.format', TRUE), '') = '') EXECUTE FUNCTION errand_too_old();
CREATE TRIGGER too_old BEFORE UPDATE OF live ON runs FOR EACH ROW
  WHEN (OLD.taker <> '' AND coalesce(current_setting('errand.format', TRUE), '') = '') EXECUTE FUNCTION errand_too_old();

-- Last, since no lease can be renewed from here until the commit.
ALTER TABLE leases ADD COLUMN awaited BOOLEAN NOT NULL DEFAULT FALSE; -- its end is to be announced
CREATE TRIGGER too_old BEFORE INSERT ON leases FOR EACH STATEMENT
  WHEN (coalesce(current_setting('errand.format', TRUE), '') = '') EXECUTE FUNCTION errand_too_old();
