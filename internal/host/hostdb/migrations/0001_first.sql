-- +goose Up
CREATE TABLE meta (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- A run stays until the hub has acknowledged its end.
CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    checkpoint BLOB NOT NULL -- JSON: cursors, the queue and the driver
);

-- Commands that are acknowledged and wait their turn: the start, and queued prompts.
CREATE TABLE held (
    run     TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    payload BLOB NOT NULL,
    PRIMARY KEY (run, seq)
);

-- Writes to the agent that its journal does not show yet.
CREATE TABLE stdin (
    run  TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    id   INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (run, id)
);

-- Frames that the hub has not acknowledged.
CREATE TABLE outbox (
    run   TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq   INTEGER NOT NULL,
    blobs TEXT NOT NULL, -- ids, parted by spaces, to upload first
    frame BLOB NOT NULL,
    PRIMARY KEY (run, seq)
);

-- What this host's agents have used on a day of the hub's calendar, since a person last renewed the day's budget.
CREATE TABLE spent (
    day    TEXT PRIMARY KEY,
    tokens INTEGER NOT NULL,
    usd    REAL NOT NULL
);
