from .forecast.forecaster import Forecast, Forecaster
from .forecast.skill import forecast_skill
from .grading.grades import GradedTests, grade, grade_readings
from .laws import compare_laws
from .options import ForecastOptions, GradeOptions, LabOptions

__all__ = [
    "Forecast",
    "ForecastOptions",
    "Forecaster",
    "GradeOptions",
    "GradedTests",
    "LabOptions",
    "compare_laws",
    "forecast_skill",
    "grade",
    "grade_readings",
]
