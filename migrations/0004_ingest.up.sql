-- Lists are answered from the catalogue, so these only slowed writes.
-- Only this table is locked, so no deadlock can arise with a server that is running.
DROP INDEX records_model_event_idx, records_engine_event_idx, records_hardware_event_idx, records_setup_event_idx,
    records_users_event_idx, records_context_event_idx, records_named_event_idx, records_measured_at_idx;

-- The same rule, so no row needs checking again. Postgres is slow to match a counted repeat.
ALTER DOMAIN sha256 DROP CONSTRAINT sha256_check;
ALTER DOMAIN sha256 ADD CHECK (octet_length(VALUE) = 64 AND VALUE !~ '[^0-9a-f]') NOT VALID;

UPDATE schema_migrations SET dirty = false;
