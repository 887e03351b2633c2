"""Batch scoring."""

from wordsight.jobs.scoring import Summary, score_table

__all__ = ["Summary", "score_table"]
