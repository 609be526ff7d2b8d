"""Metrics, honest selection, blends and intervals."""
