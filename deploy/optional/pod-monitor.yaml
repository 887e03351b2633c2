# For the Prometheus Operator. The Secret's metrics_key must be one of its api_keys.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: wordsight
  namespace: wordsight
spec:
  jobLabel: app.kubernetes.io/part-of
  selector:
    matchLabels: {app.kubernetes.io/part-of: wordsight}
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [head, gateway, worker]
  podMetricsEndpoints:
    - port: rest
      authorization:
        credentials: {name: wordsight, key: metrics_key}
    # Ray's own
    - port: metrics
      relabelings:
        - {targetLabel: job, replacement: wordsight-ray}
