-- +goose Up

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    num  BIGINT NOT NULL UNIQUE,
    doc  BYTEA NOT NULL
);

-- Until now there was only the owner, whose row the hub adds when it opens the database.
ALTER TABLE tokens ADD COLUMN holder TEXT NOT NULL DEFAULT 'owner';
CREATE INDEX tokens_by_holder ON tokens (holder, num);
