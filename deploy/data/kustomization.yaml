# Apart from the overlays, so that deleting the service leaves the pictures and the bundle.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wordsight
resources: [namespace.yaml, storage.yaml]
