-- The search index, which is for SQLite alone. All of it
-- can be made anew from sessions and events.

-- +goose Up

-- Every change of a session up to this rev is in the index.
CREATE TABLE search_cursor (rev INTEGER NOT NULL);
INSERT INTO search_cursor VALUES (0);

CREATE TABLE search_progress (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    title   BLOB NOT NULL
);

-- An id is a time in milliseconds and then 20 bits of a count, so that the
-- index itself yields the newest first. The seq of a title is 0.
CREATE TABLE search_entries (
    id      INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     INTEGER NOT NULL
);
CREATE UNIQUE INDEX search_entries_by_session ON search_entries (session, seq);

-- It keeps no copy of the text. The hub splits and folds the words itself.
CREATE VIRTUAL TABLE search_words USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'ascii');

-- Left to itself, FTS5 saves its merging up, and then keeps every other write waiting for tens of milliseconds.
INSERT INTO search_words (search_words, rank) VALUES ('automerge', 0);

-- +goose StatementBegin
CREATE TRIGGER search_forget AFTER DELETE ON search_entries BEGIN
    DELETE FROM search_words WHERE rowid = old.id;
END;
-- +goose StatementEnd
