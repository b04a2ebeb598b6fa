# WordPress states no freshness for its pages. Logged-in users and commenters carry cookies,
# so they get their own pages from the origin.
origin: http://127.0.0.1:8000

cache:
  default_ttl: 1m
  ignore_query: [utm_*, fbclid, gclid, msclkid]

routes:
  - path: [/wp-admin/*, /wp-*.php, /xmlrpc.php]
    bypass: true
  - path: [/wp-includes/*, /wp-content/*]    # narrow this if some uploads need a login
    ignore_cookies: all
    default_ttl: 1h
