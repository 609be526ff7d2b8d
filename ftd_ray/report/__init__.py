"""Figures and one HTML page, from a run folder alone."""
