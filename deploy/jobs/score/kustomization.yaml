apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
nameSuffix: -score
# For GPU workers:
# components: [../gpu]
patches:
  - target: {kind: RayJob}
    patch: |
      - op: replace
        path: /spec/entrypoint
        value: wordsight score /data/table.csv --out /data/scored.parquet --ray auto
