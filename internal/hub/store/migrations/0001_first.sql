-- One SQL for SQLite and PostgreSQL. A doc is the row's whole value as JSON,
-- kept as bytes because text from agents may hold NUL; the other columns exist
-- to be searched. Times are Unix milliseconds. A rev is a place in the feed of
-- changes, and a num is the rev that a row was born with.

-- +goose Up
CREATE TABLE meta (
    generation TEXT NOT NULL,
    rev        BIGINT NOT NULL
);

CREATE TABLE hub_keys (
    name TEXT PRIMARY KEY,
    doc  BYTEA NOT NULL
);

CREATE TABLE tokens (
    id   TEXT PRIMARY KEY,
    hash BYTEA NOT NULL UNIQUE,
    num  BIGINT NOT NULL UNIQUE,
    doc  BYTEA NOT NULL
);

CREATE TABLE codes (
    hash       BYTEA PRIMARY KEY,
    purpose    TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    doc        BYTEA NOT NULL
);

CREATE TABLE idempotency_keys (
    scope       BYTEA PRIMARY KEY, -- a hash of user, operation, target and key
    fingerprint BYTEA NOT NULL,
    resource    TEXT NOT NULL,
    expires_at  BIGINT
);
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (expires_at);

CREATE TABLE hosts (
    id     TEXT PRIMARY KEY,
    hash   BYTEA NOT NULL UNIQUE,
    name   TEXT NOT NULL,
    online BOOLEAN NOT NULL,
    epoch  BIGINT NOT NULL,
    num    BIGINT NOT NULL UNIQUE,
    rev    BIGINT NOT NULL UNIQUE,
    doc    BYTEA NOT NULL
);

CREATE TABLE sessions (
    id       TEXT PRIMARY KEY,
    host     TEXT NOT NULL REFERENCES hosts,
    status   TEXT NOT NULL,
    inbox    BOOLEAN NOT NULL,
    archived BOOLEAN NOT NULL,
    num      BIGINT NOT NULL UNIQUE,
    rev      BIGINT NOT NULL UNIQUE,
    doc      BYTEA NOT NULL
);
CREATE INDEX sessions_by_status ON sessions (status, num);
CREATE INDEX sessions_by_inbox ON sessions (inbox, num);
CREATE INDEX sessions_by_archived ON sessions (archived, num);

-- Apart from the session's row, which is rewritten with every event.
CREATE TABLE system_prompts (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    doc     BYTEA NOT NULL
);

CREATE TABLE removed_sessions (
    id  TEXT PRIMARY KEY,
    rev BIGINT NOT NULL UNIQUE
);

CREATE TABLE events (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     BIGINT NOT NULL,
    doc     BYTEA NOT NULL,
    native  BYTEA,
    PRIMARY KEY (session, seq)
);

CREATE TABLE prompts (
    id      TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     BIGINT NOT NULL,
    state   TEXT NOT NULL,
    doc     BYTEA NOT NULL
);
CREATE INDEX prompts_by_session ON prompts (session, state, seq);

CREATE TABLE asks (
    id      TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    state   TEXT NOT NULL,
    num     BIGINT NOT NULL UNIQUE,
    rev     BIGINT NOT NULL UNIQUE,
    doc     BYTEA NOT NULL
);
CREATE INDEX asks_by_state ON asks (state, num);
CREATE INDEX asks_by_session ON asks (session, num);

-- A run outlives a removed session, as its host must still be told to stop.
CREATE TABLE runs (
    id    TEXT PRIMARY KEY,
    host  TEXT NOT NULL REFERENCES hosts,
    ended BOOLEAN NOT NULL,
    doc   BYTEA NOT NULL
);
CREATE INDEX runs_by_host ON runs (host, ended);

-- Frames that a host has not acknowledged.
CREATE TABLE commands (
    run   TEXT NOT NULL REFERENCES runs,
    seq   BIGINT NOT NULL,
    host  TEXT NOT NULL,
    frame BYTEA NOT NULL,
    PRIMARY KEY (run, seq)
);
CREATE INDEX commands_by_host ON commands (host, run);

-- An upload is written chunk by chunk, and becomes a blob once its hash is known.
CREATE TABLE uploads (
    id         TEXT PRIMARY KEY,
    blob       TEXT UNIQUE,
    size       BIGINT NOT NULL,
    media_type TEXT NOT NULL,
    touched_at BIGINT NOT NULL
);

CREATE TABLE chunks (
    upload TEXT NOT NULL REFERENCES uploads ON DELETE CASCADE,
    n      BIGINT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (upload, n)
);

CREATE TABLE blob_uses (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    blob    TEXT NOT NULL,
    PRIMARY KEY (session, blob)
);
CREATE INDEX blob_uses_by_blob ON blob_uses (blob);

-- What people are to be told of.
CREATE TABLE occasions (
    num     BIGINT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at      BIGINT NOT NULL,
    doc     BYTEA NOT NULL
);
CREATE INDEX occasions_by_session ON occasions (session);

-- Who is told. Only a push subscription has a token and a doc; the others are in the settings.
CREATE TABLE targets (
    id    TEXT PRIMARY KEY, -- a hash of its URL
    token TEXT UNIQUE REFERENCES tokens ON DELETE CASCADE,
    done  BIGINT NOT NULL,  -- with the occasions up to this num
    doc   BYTEA
);
