"""Concrete itself: quantities, units, bounds and ingredients. No files and no models."""
