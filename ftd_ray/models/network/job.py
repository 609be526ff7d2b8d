"""The old names, until study/train.py has moved to training.py."""

from ftd_ray.models.network.training import Trained
from ftd_ray.models.network.training import Training as Job

__all__ = ["Job", "Trained"]
