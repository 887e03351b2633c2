"""One gateway's Prometheus metrics. Every series is labelled with the gateway's name."""

import socket
from collections.abc import Iterable
from functools import cache
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from wordsight.settings import ServerSettings

disable_created_metrics()
_registry = CollectorRegistry()
ProcessCollector(registry=_registry)

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


def _metric(kind: Any, name: str, description: str, *labels: str, **options: Any) -> Any:
    return kind(name, description, labels, namespace="wordsight", registry=_registry, **options)


# Looking up a series by its labels is slower than updating it, so lookups are cached.
requests = cache(
    _metric(Counter, "requests", "Requests, by outcome.", "protocol", "route", "code").labels
)
request_seconds = cache(
    _metric(Histogram, "request_seconds", "Time to answer.", "route", buckets=SECONDS).labels
)
stage_seconds = cache(
    _metric(Histogram, "stage_seconds", "Time of a stage call.", "stage", buckets=SECONDS).labels
)
batch_size = cache(
    _metric(
        Histogram, "batch_size", "Items in a batch.", "operation", buckets=[2**n for n in range(10)]
    ).labels
)
cache_lookups = cache(
    _metric(Counter, "cache_lookups", "Items looked up in a cache.", "cache", "result").labels
)
retries = _metric(Counter, "stage_retries", "Stage calls that were sent again.", "stage")
queue_depth = _metric(Gauge, "queue_depth", "Items waiting for a batch.", "operation", "stage")
replicas = _metric(Gauge, "replicas", "Running replicas.", "stage")
redis_up = _metric(Gauge, "redis_up", "Whether Redis is in use.", "cache")
ready = _metric(Gauge, "ready", "Whether the last readiness probe passed.")
version = _metric(Gauge, "version_info", "The bundle version being served.", "version")
refused = _metric(Gauge, "version_refused", "Whether the bundle's current version was refused.")


class Exposition:
    def __init__(self, settings: ServerSettings) -> None:
        self._label = {"gateway": f"{socket.gethostname()}:{settings.port}"}

    def collect(self) -> Iterable[Metric]:
        for metric in _registry.collect():
            metric.samples = [s._replace(labels=s.labels | self._label) for s in metric.samples]
            yield metric

    def text(self) -> bytes:
        return generate_latest(self)
