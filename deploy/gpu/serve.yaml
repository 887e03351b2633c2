# As ../cpu/serve.yaml, with four services on GPUs. One replica of each fills one GPU.
# A fraction only places a replica: it limits neither its memory nor its time.
proxy_location: HeadOnly
applications:
  - name: wordsight
    import_path: wordsight_services.app:build
    route_prefix: null
    args:
      bundle: /data/bundle
      host: 0.0.0.0
      drain_delay: 8
      deployments:
        gateway: {replicas: 2, resources: {gateway: 1}}
        text_embedding: {replicas: 2, max_replicas: 8, cpus: 1, gpus: 0.25}
        # Its cores decode the pictures.
        image_features: {replicas: 2, max_replicas: 4, cpus: 3, gpus: 0.25}
        mapping: {replicas: 2, max_replicas: 8, cpus: 1, gpus: 0.25}
        retrieval: {replicas: 2, max_replicas: 8, cpus: 1, gpus: 0.25}
        labelling: {replicas: 2, max_replicas: 4, cpus: 1}
    # Serve only tries to spread replicas. Without this, one node can come to hold all of a service.
    deployments:
      - {name: text_embedding, max_replicas_per_node: 1}
      - {name: image_features, max_replicas_per_node: 1}
      - {name: mapping, max_replicas_per_node: 1}
      - {name: retrieval, max_replicas_per_node: 1}
      - {name: labelling, max_replicas_per_node: 1}
