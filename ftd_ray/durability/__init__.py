"""The engineer's questions: what grade, when does it fail, and can the test stop early?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ftd_ray.durability.grading import GradedTests, grade, grade_readings
from ftd_ray.durability.laws import compare_laws
from ftd_ray.durability.options import ForecastOptions, GradeOptions
from ftd_ray.durability.predicted import grade_predicted

if TYPE_CHECKING:
    from ftd_ray.durability.forecast import Forecaster
    from ftd_ray.durability.skill import forecast_skill

__all__ = [
    "ForecastOptions",
    "Forecaster",
    "GradeOptions",
    "GradedTests",
    "compare_laws",
    "forecast_skill",
    "grade",
    "grade_predicted",
    "grade_readings",
]

# These import the predictor, which grading measured readings should not wait for.
_ON_FIRST_USE = {"Forecaster": "forecast", "forecast_skill": "skill"}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
