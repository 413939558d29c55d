-- +goose Up
-- A browser's cookie was a whole token, and any server on the hub's host name may have been sent it.
-- Those tokens end, and their push subscriptions with them.
DELETE FROM tokens WHERE json_extract(CAST(doc AS TEXT), '$.kind') = 'device';
