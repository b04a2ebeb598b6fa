# A JSON API. A request with Authorization, an API key or a cookie shares only responses that the
# origin marks `public` or `s-maxage`.
origin: http://127.0.0.1:3000

cache:
  default_ttl: {200: 5s, 404: 2s}    # seconds are enough to flatten a spike
  sort_query: true                   # ?a=1&b=2 and ?b=2&a=1 are one entry

routes:
  - path: [/auth/*, /health]
    bypass: true
