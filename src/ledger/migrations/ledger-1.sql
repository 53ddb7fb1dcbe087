-- Times are milliseconds since 1970, and 0 is never.

-- The last record applied from each outbox, which makes a repeated delivery harmless.
CREATE TABLE outboxes (id TEXT PRIMARY KEY, last_number BIGINT NOT NULL);

CREATE TABLE events (
    id SERIAL_KEY,
    fold_key TEXT NOT NULL UNIQUE,
    cluster TEXT NOT NULL,
    namespace TEXT NOT NULL,
    type TEXT NOT NULL,
    -- Comma-separated, with a comma at each end.
    policies TEXT NOT NULL,
    latest TEXT NOT NULL,
    count BIGINT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_seen BIGINT NOT NULL
);
CREATE INDEX events_by_time ON events (last_seen);
