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
