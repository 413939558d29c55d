-- +goose Up
-- The search index now takes questions, plans, answers and attachments' names, so the hub makes it anew.
-- The freed pages are zeroed, or they would keep the words of a session that is removed later.
PRAGMA secure_delete = ON;
INSERT INTO search_words (search_words) VALUES ('delete-all');
DELETE FROM search_entries;
DELETE FROM search_progress;
UPDATE search_cursor SET rev = 0;
