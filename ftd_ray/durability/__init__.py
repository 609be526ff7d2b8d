"""The engineer's questions: what grade, when does it fail, and can the test stop early?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ftd_ray.durability.forecaster import Forecast, Forecaster, forecast, grade_predicted
from ftd_ray.durability.grading import GradedTests, grade, grade_readings
from ftd_ray.durability.laws import compare_laws
from ftd_ray.durability.options import ForecastOptions, GradeOptions

if TYPE_CHECKING:
    from ftd_ray.durability.skill import forecast_skill

__all__ = [
    "Forecast",
    "ForecastOptions",
    "Forecaster",
    "GradeOptions",
    "GradedTests",
    "compare_laws",
    "forecast",
    "forecast_skill",
    "grade",
    "grade_predicted",
    "grade_readings",
]


def __getattr__(name: str) -> Any:
    """`forecast_skill` imports the predictor, which grades and forecasts should not wait for."""
    if name != "forecast_skill":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.skill").forecast_skill
