-- +goose Up
-- The token that started a session, if that has the role ci and so sees no other.
ALTER TABLE sessions ADD COLUMN ci_token TEXT;
CREATE INDEX sessions_by_ci_token ON sessions (ci_token, num) WHERE ci_token IS NOT NULL;
