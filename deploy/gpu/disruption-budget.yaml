apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wordsight-gpu
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: worker, ray.io/group: gpu}
