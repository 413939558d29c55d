-- +goose Up

-- One row. Its revision rises with every change to the file or the grants.
CREATE TABLE policy (
    revision BIGINT NOT NULL,
    doc      BYTEA
);
INSERT INTO policy VALUES (0, NULL);

CREATE TABLE grants (
    id         TEXT PRIMARY KEY,
    host       TEXT NOT NULL REFERENCES hosts,
    session    TEXT NOT NULL, -- empty unless it ends with one
    expires_at BIGINT,
    num        BIGINT NOT NULL UNIQUE,
    doc        BYTEA NOT NULL
);

-- Rows are never changed, and hold nothing that a session said or did. docs/audit.md states the hash.
CREATE TABLE audit (
    n          BIGINT PRIMARY KEY,
    at         BIGINT NOT NULL,
    kind       TEXT NOT NULL,
    action     TEXT NOT NULL,
    actor      TEXT NOT NULL,
    device     TEXT NOT NULL,
    token      TEXT NOT NULL,
    rule       TEXT NOT NULL,
    host       TEXT NOT NULL,
    session    TEXT NOT NULL,
    tool       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    input_hash TEXT NOT NULL,
    hash       TEXT NOT NULL
);
CREATE INDEX audit_by_session ON audit (session, n);
CREATE INDEX audit_removals ON audit (session) WHERE kind = 'removal';

-- Erased with the row's session.
CREATE TABLE audit_inputs (
    n     BIGINT PRIMARY KEY,
    salt  TEXT NOT NULL,
    input BYTEA NOT NULL
);

-- One row: the last of the chain, so that a cut tail shows.
CREATE TABLE audit_head (
    id   BIGINT PRIMARY KEY,
    n    BIGINT NOT NULL,
    hash TEXT NOT NULL
);

-- It outlives the session. A day is of the hub's calendar, and a cost is NULL while unknown.
CREATE TABLE spending (
    day         TEXT NOT NULL,
    session     TEXT NOT NULL,
    host        TEXT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    unpriced    BIGINT NOT NULL,
    cost        DOUBLE PRECISION,
    PRIMARY KEY (session, day, host)
);

-- Its sums, so that no report has to add up every session.
CREATE TABLE spending_by_day (
    day         TEXT NOT NULL,
    host        TEXT NOT NULL,
    input       BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    unpriced    BIGINT NOT NULL,
    cost        DOUBLE PRECISION,
    PRIMARY KEY (day, host)
);
CREATE TABLE spending_by_session (
    session   TEXT PRIMARY KEY,
    first_day TEXT NOT NULL,
    last_day  TEXT NOT NULL,
    tokens    BIGINT NOT NULL
);
CREATE INDEX spending_by_last_day ON spending_by_session (last_day, first_day, tokens, session);
