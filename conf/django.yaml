# Views with cache_page keep their own lifetime. Visitors with a session or CSRF cookie get their
# own pages from the origin.
origin: http://127.0.0.1:8000

cache:
  default_ttl: 30s
  ignore_query: [utm_*, fbclid, gclid, msclkid]

routes:
  - path: /admin/*
    bypass: true
  - path: /static/*
    ignore_cookies: all
    default_ttl: 1h
