# A starter: `levee check conf/levee.yaml`, then `levee --config conf/levee.yaml`.
# Only `origin` is required. docs/configuration.md lists every key.

origin: http://127.0.0.1:3000     # your backend; a list of URLs spreads the load
listen: 127.0.0.1:8080            # :8080 for every interface

# Behind a load balancer, list it here so that its X-Forwarded-* headers are believed.
# trusted_proxies: [10.0.0.0/8]

admin:
  listen: 127.0.0.1:8081          # any other interface needs a token
  # token: ${LEVEE_ADMIN_TOKEN}

memory:
  size: 256MiB

# With Redis, any number of proxies act as one cache. See fleet.yaml.
# redis:
#   nodes: [redis://127.0.0.1:6379]

# The rules for every route. Responses are kept for as long as their Cache-Control says.
cache:
  ignore_query: [utm_*, fbclid, gclid]    # tracking parameters get no entries of their own
  # default_ttl: 30s                      # for responses that state no freshness

# The first route that matches wins, and may change any rule.
routes:
  - path: /admin/*                # also /admin, but not /administrator
    bypass: true
  # - extension: [css, js, woff2]
  #   ignore_cookies: all         # the origin then gets no cookies, so only for files that everyone may see
