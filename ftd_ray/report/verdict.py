"""Until cli/study.py has moved to `report.conclusions`."""

from ftd_ray.predictor.verdict import figure
from ftd_ray.report.conclusions import conclusions

UNSEEN = {"mix": "unseen mixes", "source": "unseen sources", "rows": "random rows"}

__all__ = ["UNSEEN", "conclusions", "figure"]
