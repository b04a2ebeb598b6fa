CREATE TABLE posts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    title text NOT NULL,
    likes bigint NOT NULL DEFAULT 0
);

-- The flushes that have been applied. A real site deletes those that are older than its longest outage.
CREATE TABLE flushes (
    idempotency_key text PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE events (
    id text PRIMARY KEY,
    body bytea NOT NULL
);

INSERT INTO posts (title) SELECT 'Post ' || number FROM generate_series(1, 100) AS number;
