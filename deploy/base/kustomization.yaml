# Apply an overlay, ../cpu or ../gpu, which adds the Serve config.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wordsight
resources:
  - rayservice.yaml
  - services.yaml
  - redis.yaml
  - nightly-build.yaml
  - network-policies.yaml
  - disruption-budgets.yaml
