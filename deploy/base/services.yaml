# KubeRay's own Service leads to Serve's proxy. These lead to the gateways that are ready, which
# during an upgrade are those of both clusters.
apiVersion: v1
kind: Service
metadata:
  name: wordsight-rest
spec:
  selector: {app.kubernetes.io/part-of: wordsight, app.kubernetes.io/component: gateway}
  ports:
    - {name: rest, port: 8080, targetPort: rest, appProtocol: http}
---
apiVersion: v1
kind: Service
metadata:
  name: wordsight-grpc
spec:
  selector: {app.kubernetes.io/part-of: wordsight, app.kubernetes.io/component: gateway}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
