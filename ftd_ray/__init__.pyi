from . import data, design, durability, models
from .api import load
from .data import UserError, load_table, simulate
from .design.suggest.suggestions import suggest
from .durability import grade
from .durability.forecast.forecaster import forecast
from .study.api import run_study
from .study.compare import compare
from .study.sweep import run_sweep

__all__ = [
    "UserError",
    "compare",
    "data",
    "design",
    "durability",
    "forecast",
    "grade",
    "load",
    "load_table",
    "models",
    "run_study",
    "run_sweep",
    "simulate",
    "suggest",
]
