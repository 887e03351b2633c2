# For `serve deploy`, and embedded in the RayService by kustomization.yaml.
# A gateway runs on each node that has the Ray resource `gateway`, and reads WORDSIGHT_API_KEYS and
# WORDSIGHT_REDIS from that node's environment.

# Serve's proxy leads to no query. KubeRay probes the head's.
proxy_location: HeadOnly
applications:
  - name: wordsight
    import_path: wordsight_services.app:build
    route_prefix: null
    args:
      bundle: /data/bundle
      host: 0.0.0.0
      # Long enough for a load balancer to see that a gateway is no longer ready.
      drain_delay: 8
      # Replicas are replaced one at a time, so each deployment needs two to answer throughout.
      deployments:
        gateway: {replicas: 2, resources: {gateway: 1}}
        text_embedding: {replicas: 2, max_replicas: 16, cpus: 2}
        image_features: {replicas: 2, max_replicas: 16, cpus: 2}
        mapping: {replicas: 2, max_replicas: 8, cpus: 1}
        retrieval: {replicas: 2, max_replicas: 8, cpus: 2}
        labelling: {replicas: 2, max_replicas: 4, cpus: 1}
    # Serve only tries to spread replicas. Without this, one node can come to hold all of a service.
    deployments:
      - {name: text_embedding, max_replicas_per_node: 1}
      - {name: image_features, max_replicas_per_node: 1}
      - {name: mapping, max_replicas_per_node: 1}
      - {name: retrieval, max_replicas_per_node: 1}
      - {name: labelling, max_replicas_per_node: 1}
