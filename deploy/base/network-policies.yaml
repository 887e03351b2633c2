# Ray's ports run whatever they are sent, with only the token in the way. So nothing comes in but
# what is listed here. Outgoing traffic stays open, for buckets and the Kubernetes API.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: wordsight-closed
spec:
  podSelector: {matchLabels: {app.kubernetes.io/part-of: wordsight}}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: wordsight-ray
spec:
  podSelector: &ray
    matchLabels: {app.kubernetes.io/part-of: wordsight}
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [head, gateway, worker, job]
  ingress:
    - from:
        - podSelector: *ray
    - from:
        - namespaceSelector: {}
          podSelector: {matchLabels: {app.kubernetes.io/component: kuberay-operator}}
      ports: [{port: dashboard}, {port: serve}]
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: metrics}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: wordsight-gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: wordsight, app.kubernetes.io/component: gateway}
  ingress:
    - ports: [{port: rest}, {port: grpc}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: wordsight-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: wordsight, app.kubernetes.io/component: redis}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: wordsight, app.kubernetes.io/component: gateway}
      ports: [{port: redis}]
