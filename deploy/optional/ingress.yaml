# An example: give it your host names, class and certificate. The controller must take bodies as
# large as /v1/info's max_request_bytes, and speak HTTP/2 to the gRPC Service, for which most
# controllers have an annotation.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wordsight
  namespace: wordsight
spec:
  tls:
    - hosts: [wordsight.example.com, grpc.wordsight.example.com]
      secretName: wordsight-tls
  rules:
    - host: wordsight.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: wordsight-rest, port: {name: rest}}}
    - host: grpc.wordsight.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: wordsight-grpc, port: {name: grpc}}}
