"""Pixels → visual features."""
