apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wordsight
resources: [../base, disruption-budget.yaml]
patches:
  - path: gpu-group.yaml
    target: {kind: RayService}
  - patch: |
      - {op: replace, path: /spec/minAvailable, value: 1}
    target: {kind: PodDisruptionBudget, name: wordsight-cpu}
configMapGenerator:
  - name: serve-config
    files: [text=serve.yaml]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
replacements:
  - source: {kind: ConfigMap, name: serve-config, fieldPath: data.text}
    targets:
      - select: {kind: RayService}
        fieldPaths: [spec.serveConfigV2]
