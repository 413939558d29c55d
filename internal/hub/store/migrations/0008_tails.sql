-- +goose Up
-- Most frames change only the end of a session's log. Such a one rewrites the
-- tail, which overrides the doc, and leaves the run's cursor beside it.
ALTER TABLE sessions ADD COLUMN tail BYTEA;
ALTER TABLE sessions ADD COLUMN run TEXT;
ALTER TABLE sessions ADD COLUMN received BIGINT;
ALTER TABLE runs ADD COLUMN session TEXT;

-- Random, and new with each save.
ALTER TABLE sessions ADD COLUMN stamp BIGINT;
ALTER TABLE runs ADD COLUMN stamp BIGINT;

-- Apart, so that the tails of a fleet fill few pages.
CREATE TABLE session_docs (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    doc     BYTEA NOT NULL
);
INSERT INTO session_docs SELECT id, doc FROM sessions;
ALTER TABLE sessions DROP COLUMN doc;
