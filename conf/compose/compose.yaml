# Levee and three Redis nodes in front of a backend:
#   LEVEE_ADMIN_TOKEN=$(openssl rand -hex 16) docker compose up
# The site is then at http://localhost:8080 and the dashboard at http://localhost:8081.

x-cache: &cache
  image: redis:8-alpine
  command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, volatile-lru]

services:
  levee:
    build: ../..
    ports: ["8080:8080", "127.0.0.1:8081:8081"]
    environment:
      LEVEE_ADMIN_TOKEN: ${LEVEE_ADMIN_TOKEN:?choose a token for the admin listener}
    volumes: ["./levee.yaml:/etc/levee/levee.yaml:ro", /var/tmp]    # uploads of unknown length wait in /var/tmp
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 35s        # longer than clients.drain_timeout
    depends_on: [app, cache-a, cache-b, cache-c]

  app:
    image: nginx:alpine           # your backend

  cache-a: *cache
  cache-b: *cache
  cache-c: *cache
