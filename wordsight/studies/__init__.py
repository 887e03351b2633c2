"""Evaluation and the papers' experiments."""
