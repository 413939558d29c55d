-- +goose Up
-- The entries of transcripts that a session's log has, by the agent's own ids.
CREATE TABLE imported_entries (
    entry   TEXT NOT NULL,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (entry, session)
);
CREATE INDEX imported_entries_by_session ON imported_entries (session);
