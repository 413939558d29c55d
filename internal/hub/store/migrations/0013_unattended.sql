-- +goose Up
-- When a session that keeps going is to be carried on, in milliseconds since 1970.
ALTER TABLE sessions ADD COLUMN retry_at BIGINT;
CREATE INDEX sessions_by_retry ON sessions (retry_at) WHERE retry_at IS NOT NULL;

-- The queue. A session has a row for each host that may take it, and num is the session's.
CREATE TABLE waiting (
    host    TEXT NOT NULL REFERENCES hosts,
    num     BIGINT NOT NULL,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (host, num)
);
CREATE INDEX waiting_by_num ON waiting (num, session);
CREATE INDEX waiting_by_session ON waiting (session);

ALTER TABLE runs ADD COLUMN parked BOOLEAN NOT NULL DEFAULT FALSE;
DROP INDEX runs_by_host;
CREATE INDEX runs_by_host ON runs (host, ended, parked);

-- Work that was queued together, until it has all ended.
CREATE TABLE batches (
    id        TEXT PRIMARY KEY,
    holder    TEXT NOT NULL,
    joined_at BIGINT NOT NULL,
    doc       BYTEA NOT NULL
);

CREATE TABLE schedules (
    name    TEXT PRIMARY KEY,
    num     BIGINT NOT NULL UNIQUE,
    next_at BIGINT, -- NULL while it is paused
    doc     BYTEA NOT NULL
);
