apiVersion: v1
kind: Service
metadata: {name: levee}
spec:
  selector: {app: levee}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: levee}
spec:
  replicas: 2
  selector:
    matchLabels: {app: levee}
  template:
    metadata:
      labels: {app: levee}
    spec:
      terminationGracePeriodSeconds: 40    # longer than clients.drain_delay and drain_timeout together
      automountServiceAccountToken: false
      containers:
        - name: levee
          image: levee
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          env:
            - name: LEVEE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: levee, key: admin-token}
          readinessProbe:
            httpGet: {path: /.levee/health, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/levee, readOnly: true}
            - {name: uploads, mountPath: /var/tmp}
      volumes:
        - {name: config, configMap: {name: levee}}
        - {name: uploads, emptyDir: {}}
