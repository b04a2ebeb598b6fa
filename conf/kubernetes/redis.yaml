# Headless, so that each node has a name of its own, which is its place on the ring.
apiVersion: v1
kind: Service
metadata: {name: levee-redis}
spec:
  clusterIP: None
  selector: {app: levee-redis}
  ports: [{name: redis, port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: levee-redis}
spec:
  serviceName: levee-redis
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: levee-redis}
  template:
    metadata:
      labels: {app: levee-redis}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: redis:8-alpine
          args: [--save, "", --maxmemory, 512mb, --maxmemory-policy, volatile-lru]
          ports: [{name: redis, containerPort: 6379}]
          resources:
            requests: {cpu: 100m, memory: 768Mi}
            limits: {memory: 768Mi}
---
# The nodes have no password, and whoever can write to them decides what the site shows.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: levee-redis}
spec:
  podSelector:
    matchLabels: {app: levee-redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: levee}
