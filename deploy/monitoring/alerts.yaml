# Prometheus alert rules. For the Prometheus Operator, put `groups` in a PrometheusRule's spec.
groups:
  - name: wordsight
    rules:
      - alert: WordsightNotAnswering
        expr: max(wordsight_ready) == 0 or absent(wordsight_ready)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No gateway can answer a query.
      - alert: WordsightServiceDown
        expr: max by (stage) (wordsight_replicas) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} service has no running replica.
      - alert: WordsightErrors
        expr: >-
          sum(rate(wordsight_requests_total{code=~"internal|unavailable|deadline_exceeded|bad_bundle"}[5m]))
          / sum(rate(wordsight_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 1% of requests fail on the server's side.
      - alert: WordsightOverloaded
        expr: >-
          sum(rate(wordsight_requests_total{code="overloaded"}[5m]))
          / sum(rate(wordsight_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 5% of requests are refused. Add replicas to the stage with the deepest queue.
      - alert: WordsightSlowStage
        expr: histogram_quantile(0.95, sum by (stage, le) (rate(wordsight_stage_seconds_bucket[5m]))) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One call in twenty to the {{ $labels.stage }} service takes over 2 s.
      - alert: WordsightVersionRefused
        expr: max(wordsight_version_refused) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The bundle's current version was refused and an earlier one is serving. /v1/info says why.
      - alert: WordsightVersionsDiffer
        expr: count(count by (version) (wordsight_version_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Gateways serve different versions of the bundle.
      - alert: WordsightRedisDown
        expr: min(wordsight_redis_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Redis is not answering. Answers are still right, but are not shared.
