origin: http://app:3000
workers: 2                        # without a CPU limit, the default is all the node's CPUs

# List the ingress controller's addresses, so that its X-Forwarded-* headers are believed.
# trusted_proxies: [10.244.0.0/16]

admin:
  listen: ":8081"
  token: ${LEVEE_ADMIN_TOKEN}

clients:
  drain_delay: 5s                 # a Service goes on sending to a pod for a moment after its SIGTERM

memory:
  size: 256MiB

redis:
  nodes:
    - redis://levee-redis-0.levee-redis
    - redis://levee-redis-1.levee-redis
    - redis://levee-redis-2.levee-redis

access_log: stdout
