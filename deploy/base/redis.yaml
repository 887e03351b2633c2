# Only a cache: it keeps nothing on disk, and the gateways answer without it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wordsight-redis
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/part-of: wordsight, app.kubernetes.io/component: redis}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7.4.6-alpine
          command: [redis-server]
          args:
            - --requirepass
            - $(PASSWORD)
            - --save
            - ""
            - --maxmemory
            - 1gb
            - --maxmemory-policy
            - allkeys-lru
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: wordsight, key: redis_password}}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe: {tcpSocket: {port: redis}}
          resources:
            requests: {cpu: 250m, memory: 1536Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: wordsight-redis
spec:
  selector: {app.kubernetes.io/part-of: wordsight, app.kubernetes.io/component: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
