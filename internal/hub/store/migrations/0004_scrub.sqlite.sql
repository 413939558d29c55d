-- For SQLite alone, like the search index.

-- +goose Up

-- The files hold no trace of the sessions that were removed up to this rev.
CREATE TABLE scrub_cursor (rev INTEGER NOT NULL);
INSERT INTO scrub_cursor VALUES (0);
