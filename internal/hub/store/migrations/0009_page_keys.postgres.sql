-- +goose Up
-- A browser's cookie was a whole token, and any server on the hub's host name may have been sent it.
-- Those tokens end, and their push subscriptions with them.
DELETE FROM tokens WHERE convert_from(doc, 'UTF8')::json ->> 'kind' = 'device';
