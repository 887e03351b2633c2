"""What each query asks of the five stages, written once for local objects and Serve handles."""

from wordsight.pipeline.queries import Pipeline

__all__ = ["Pipeline"]
