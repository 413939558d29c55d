-- The search index. All of it can be made anew from sessions and events.

-- +goose Up

-- Every change of a session up to this rev is in the index.
CREATE TABLE search_cursor (rev BIGINT NOT NULL);
INSERT INTO search_cursor VALUES (0);

CREATE TABLE search_progress (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    seq     BIGINT NOT NULL,
    title   BYTEA NOT NULL
);

-- An id is a time in milliseconds and then 20 bits of a count. The seq of a title is 0.
-- A tsvector's own positions end at 16383, so terms finds the entries and words checks the order.
CREATE TABLE search_entries (
    id      BIGINT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     BIGINT NOT NULL,
    words   TEXT NOT NULL,
    terms   TSVECTOR NOT NULL,
    UNIQUE (session, seq)
);
CREATE INDEX search_entries_by_term ON search_entries USING gin (terms);
