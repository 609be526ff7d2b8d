"""A finished run: its saved models, their predictive distribution and the verdict on them."""

from ftd_ray.predictor.distribution import Distribution
from ftd_ray.predictor.predictor import Predictor
from ftd_ray.predictor.run import SOURCE_CONTROL, WINNER, Run
from ftd_ray.predictor.verdict import Verdict, verdict_lines

__all__ = [
    "SOURCE_CONTROL",
    "WINNER",
    "Distribution",
    "Predictor",
    "Run",
    "Verdict",
    "verdict_lines",
]
