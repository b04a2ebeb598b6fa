# Posts that go viral: reads from the cache, likes and events in batches, and no query for a post that does
# not exist. scripts/example/run starts this with its backend, PostgreSQL and Redis.
origin: http://127.0.0.1:3000

writes:
  nodes: ["${WRITE_NODE:-redis://127.0.0.1:7101}"]    # with appendonly yes and appendfsync always

routes:
  - path: /posts/{id}
    exists_in: posts                                  # load it with PUT /filters/posts
  - path: /posts/{id}/likes
    exists_in: posts
    counter: {flush_to: /internal/likes, every: 1s}
  - path: /events
    queue: {batch_to: /internal/events}
