"""Mixes that a plant can batch: their ingredients, volume, ratios and held inputs."""
