"""From a checked request to the stages: cache, queues, calls and bundle versions."""
