-- +goose Up
-- How the last try to reach a target went. NULL until there has been one.
ALTER TABLE targets ADD COLUMN state BYTEA;
