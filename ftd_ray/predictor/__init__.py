"""A finished run, and its saved models."""

from ftd_ray.predictor.predictor import Predictor
from ftd_ray.predictor.run import SOURCE_CONTROL, WINNER, Run

__all__ = ["SOURCE_CONTROL", "WINNER", "Predictor", "Run"]
