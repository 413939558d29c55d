-- +goose Up
-- What renewals have taken off the day's count. With it, the day's true total is known.
ALTER TABLE spent ADD COLUMN renewed_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spent ADD COLUMN renewed_usd REAL NOT NULL DEFAULT 0;
