"""Cells in any of the layouts that laboratories use, as one row per reading."""
