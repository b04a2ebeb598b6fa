# Several proxies as one cache: give each of them this file.

listen: ":8080"
trusted_proxies: [10.0.0.0/8]     # the load balancer

origin:
  urls: [http://app-1:3000, http://app-2:3000]
  max_concurrent: 64              # fetches at a time, from each proxy

memory:
  size: 1GiB

redis:
  # Keys are placed by a node's name, so its address can change without moving them.
  nodes:
    - name: a
      url: redis://:${REDIS_PASSWORD:-}@cache-a:6379
    - name: b
      url: redis://:${REDIS_PASSWORD:-}@cache-b:6379
    - name: c
      url: redis://:${REDIS_PASSWORD:-}@cache-c:6379
      weight: 2                   # twice the keys
  copies: 2                       # losing one node then loses no entry

hot_keys:
  threshold: 100/s                # at one proxy
  copies: 3
