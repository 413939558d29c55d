-- +goose Up
-- Who has each name now. The rest of a member is in its session.
CREATE TABLE members (
    space   TEXT NOT NULL,
    name    TEXT NOT NULL,
    role    TEXT NOT NULL,
    session TEXT NOT NULL UNIQUE REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (space, name)
);

CREATE TABLE messages (
    id     TEXT PRIMARY KEY,
    num    BIGINT NOT NULL UNIQUE,
    space  TEXT NOT NULL,
    target TEXT NOT NULL,
    dead   BOOLEAN NOT NULL,
    doc    BYTEA NOT NULL
);
CREATE INDEX messages_by_space ON messages (space, num);
CREATE INDEX messages_by_target ON messages (space, target, num);
CREATE INDEX messages_dead ON messages (space, num) WHERE dead = TRUE;

-- One for each member that a message is for, or one for its role.
CREATE TABLE deliveries (
    num     BIGINT PRIMARY KEY,
    message TEXT NOT NULL REFERENCES messages ON DELETE CASCADE,
    queue   TEXT NOT NULL, -- where it waits, while it is queued; the run that has it, while it is leased; else empty
    doc     BYTEA NOT NULL
);
CREATE INDEX deliveries_by_message ON deliveries (message);
CREATE INDEX deliveries_by_queue ON deliveries (queue, num);
