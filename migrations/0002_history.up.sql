-- History and the log. The log decides every state; the other tables here index it for lists.

ALTER TABLE events
    DROP CONSTRAINT events_kind_check,
    ADD CHECK (kind IN ('enrol', 'record', 'revoke', 'withdraw', 'announce', 'takedown'));
CREATE INDEX ON events (happened_at);

-- The leaves of the Merkle tree. Assay adds those of earlier events when it next opens the database.
CREATE TABLE log (
    seq              bigint PRIMARY KEY,
    entry            bytea NOT NULL,
    hashes           bytea NOT NULL, -- the leaf's, then those of the subtrees that end with it, smallest first
    statement_sha256 sha256          -- as in the entry
);
CREATE INDEX ON log (statement_sha256, seq) WHERE statement_sha256 IS NOT NULL;
-- No event from now on is outside the log, even one from an older server that is still running.
ALTER TABLE events ADD FOREIGN KEY (seq) REFERENCES log NOT VALID;

-- The last is the log's key. It has predecessors only if the operator has replaced it.
CREATE TABLE log_keys (
    generation integer PRIMARY KEY,
    public_key text NOT NULL UNIQUE
);

-- A checkpoint is stored before anyone is shown it.
CREATE TABLE checkpoints (
    size       bigint,
    generation integer REFERENCES log_keys,
    note       bytea NOT NULL,
    PRIMARY KEY (size, generation)
);

-- What keys have signed, other than records, as it came.
CREATE TABLE statements (
    event      bigint PRIMARY KEY REFERENCES events, -- its first
    bundle     bytea NOT NULL,
    possession bytea, -- the new key's bundle, for a rotation
    reason     text
);
INSERT INTO statements (event, bundle) SELECT event, enrolment FROM keys WHERE enrolment IS NOT NULL;
ALTER TABLE keys
    DROP COLUMN enrolment,
    ADD replaces sha256 REFERENCES keys; -- the key that signed the rotation to this one
CREATE INDEX ON keys (publisher_id, event);

-- A later revocation of a key gives an earlier time of compromise.
CREATE TABLE revocations (
    event          bigint PRIMARY KEY REFERENCES events,
    key_sha256     sha256 NOT NULL REFERENCES keys,
    compromised_at timestamptz
);
CREATE INDEX ON revocations (key_sha256);

-- History belongs to a submission and not to its file, so that a stranger's copy cannot settle the fate of the original.
CREATE TABLE successions (
    predecessor bigint PRIMARY KEY REFERENCES submissions, -- so history never forks
    successor   bigint NOT NULL REFERENCES submissions CHECK (successor > predecessor),
    correction  boolean NOT NULL
);
CREATE INDEX ON successions (successor);

CREATE TABLE withdrawals (
    submission bigint PRIMARY KEY REFERENCES submissions,
    event      bigint NOT NULL UNIQUE REFERENCES events,
    statement  bigint NOT NULL REFERENCES statements,
    key_sha256 sha256 NOT NULL REFERENCES keys
);

CREATE TABLE takedowns (
    sha256 sha256 PRIMARY KEY, -- of a record file, artifact or statement
    event  bigint NOT NULL UNIQUE REFERENCES events,
    reason text NOT NULL
);

-- What each record has lost to a takedown: its own file, or an artifact.
CREATE TABLE losses (
    record_sha256 sha256 REFERENCES records,
    sha256        sha256 REFERENCES takedowns,
    PRIMARY KEY (record_sha256, sha256)
);

-- These three hold digests and Assay's own words, so a takedown has nothing to remove from them.
CREATE TABLE announcements (
    event        bigint PRIMARY KEY REFERENCES events,
    key_sha256   sha256 NOT NULL REFERENCES keys,
    publisher_id bigint NOT NULL REFERENCES publishers,
    run          sha256 NOT NULL -- of the publisher, run id, protocol, plan and setup together
);
CREATE INDEX ON announcements (run, event);
CREATE INDEX ON announcements (publisher_id, event);

-- The records of announced runs.
CREATE TABLE accounts (
    record_sha256 sha256 PRIMARY KEY REFERENCES records,
    run           sha256 NOT NULL,
    cell          text NOT NULL,
    cell_status   text NOT NULL CHECK (cell_status IN ('measured', 'limited', 'failed')),
    since         bigint NOT NULL REFERENCES events -- the first record to carry its outcome
);
CREATE INDEX ON accounts (run);

-- Records of one likeness agree or disagree. Assay adds earlier records as it adds them to the log.
CREATE TABLE likenesses (
    submission   bigint PRIMARY KEY REFERENCES submissions,
    publisher_id bigint NOT NULL REFERENCES publishers, -- the submission's, so that the index finds each one's newest
    likeness     sha256 NOT NULL,
    tuning       sha256 NOT NULL
);
CREATE INDEX ON likenesses (likeness, publisher_id, submission);

-- The time that a record's text gives, in UTC unless it says otherwise. Null if it gives none.
CREATE FUNCTION instant(text) RETURNS timestamptz IMMUTABLE STRICT SET timezone = 'UTC' LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN $1 ~ '^\d{4}-\d\d-\d\d' THEN $1::timestamptz END;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END
$$;

ALTER TABLE records
    DROP CONSTRAINT records_root_sha256_key, -- a correction has its predecessor's root
    ADD measured_at timestamptz GENERATED ALWAYS AS (instant(summary ->> 'measured_at')) STORED;
CREATE INDEX ON records (root_sha256, event);
CREATE INDEX ON records (measured_at);

-- Its record's place in lists and its key's publisher, repeated here so that one index can both select and order.
DROP TRIGGER append_only ON submissions; -- until below
ALTER TABLE submissions ADD place bigint, ADD publisher_id bigint;
UPDATE submissions s SET place = r.event, publisher_id = k.publisher_id
    FROM records r, keys k WHERE r.sha256 = s.record_sha256 AND k.sha256 = s.key_sha256;
ALTER TABLE submissions ALTER place SET NOT NULL, ALTER publisher_id SET NOT NULL;
CREATE INDEX ON submissions (place);
CREATE INDEX ON submissions (key_sha256, place);
CREATE INDEX ON submissions (publisher_id, place);
ANALYZE records, submissions;

DO $$
DECLARE
    published text;
BEGIN
    FOREACH published IN ARRAY
        ARRAY['log', 'log_keys', 'checkpoints', 'revocations', 'successions', 'withdrawals', 'takedowns', 'losses',
              'announcements', 'accounts', 'likenesses']
    LOOP
        EXECUTE format('CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON %I
                        FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()', published);
    END LOOP;
    FOREACH published IN ARRAY ARRAY['files', 'records', 'submissions', 'statements']
    LOOP
        EXECUTE format('DROP TRIGGER IF EXISTS append_only ON %1$I;
                        CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON %1$I
                        FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()', published);
    END LOOP;
END
$$;

-- Those four allow one update: to blank what a logged takedown names.
CREATE FUNCTION taken_down(sha256) RETURNS boolean STABLE LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM takedowns t JOIN events e ON e.seq = t.event WHERE t.sha256 = $1 AND e.kind = 'takedown')
$$;

CREATE FUNCTION statement_at(bigint) RETURNS sha256 STABLE LANGUAGE sql AS $$
    SELECT statement_sha256 FROM log WHERE seq = $1
$$;

CREATE TRIGGER takedown_only BEFORE UPDATE ON files FOR EACH ROW
    WHEN (NOT taken_down(OLD.sha256) OR (NEW.sha256, NEW.size, NEW.zstd) IS DISTINCT FROM (OLD.sha256, 0, ''::bytea))
    EXECUTE FUNCTION refuse_change();

CREATE TRIGGER takedown_only BEFORE UPDATE ON records FOR EACH ROW
    WHEN (NOT taken_down(OLD.sha256)
          OR (NEW.sha256, NEW.event, NEW.evidence, NEW.root_sha256, NEW.named, NEW.named_folded, NEW.search, NEW.summary)
          IS DISTINCT FROM (OLD.sha256, OLD.event, OLD.evidence, OLD.root_sha256, '', '', '', jsonb_build_object('id', OLD.id)))
    EXECUTE FUNCTION refuse_change();

CREATE TRIGGER takedown_only BEFORE UPDATE ON submissions FOR EACH ROW
    WHEN (NOT taken_down(OLD.record_sha256)
          OR (NEW.event, NEW.record_sha256, NEW.key_sha256, NEW.own, NEW.place, NEW.publisher_id, NEW.bundle)
          IS DISTINCT FROM (OLD.event, OLD.record_sha256, OLD.key_sha256, OLD.own, OLD.place, OLD.publisher_id, ''::bytea))
    EXECUTE FUNCTION refuse_change();

CREATE TRIGGER takedown_only BEFORE UPDATE ON statements FOR EACH ROW
    WHEN (NOT taken_down(statement_at(OLD.event))
          OR (NEW.event, NEW.bundle, NEW.possession, NEW.reason) IS DISTINCT FROM (OLD.event, ''::bytea, NULL::bytea, NULL::text))
    EXECUTE FUNCTION refuse_change();

UPDATE schema_migrations SET dirty = false;
