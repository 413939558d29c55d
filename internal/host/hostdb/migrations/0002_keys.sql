-- +goose Up
-- The keys that a plain controller has opened sessions under. None opens a second.
CREATE TABLE spent_keys (
    key TEXT PRIMARY KEY
);
