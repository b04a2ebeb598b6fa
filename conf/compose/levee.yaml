origin: http://app:80

admin:
  listen: ":8081"
  token: ${LEVEE_ADMIN_TOKEN}

redis:
  nodes: [redis://cache-a, redis://cache-b, redis://cache-c]

cache:
  default_ttl: 30s                # for responses that state no freshness

access_log: stdout
