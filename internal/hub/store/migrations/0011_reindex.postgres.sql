-- +goose Up
-- The search index now takes questions, plans, answers and attachments' names, so the hub makes it anew.
TRUNCATE search_entries, search_progress;
UPDATE search_cursor SET rev = 0;
