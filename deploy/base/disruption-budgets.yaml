# Kubernetes cannot count KubeRay's pods, so a budget for them must be a whole minAvailable.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wordsight-gateway
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/part-of: wordsight, app.kubernetes.io/component: gateway}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wordsight-cpu
spec:
  minAvailable: 3
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: worker, ray.io/group: cpu}
