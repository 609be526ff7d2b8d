"""What each preset compares, and how hard it tries."""

from ftd_ray.models import entry
from ftd_ray.models.base import Params
from ftd_ray.study.settings import StudyOptions

PAPER_MODELS = {
    "paper-mdl": ("dnn", "mdl-lstm", "mdl-gru", "mdl-lstm-sa", "mdl-msa"),
    "paper-ssa": ("svm", "elm", "ssa-elm", "rbfnn", "lstm"),
}
PAPER_TEST_SHARE = {"paper-mdl": 0.2, "paper-ssa": 0.1}
_LEAST_ROWS_FOR_ACTORS = 5000  # with fewer, a sparrow takes less time to score than to send


def trial_budget(settings: StudyOptions, model: str) -> int:
    if settings.trials:
        return settings.trials
    standard = entry(model).trials
    return {
        "quick": max(standard // 3, 1),
        "standard": standard,
        "thorough": 32 * min(standard, 8),
        "paper-mdl": 8 if model == "dnn" else 1,
        "paper-ssa": 1,
    }[settings.preset]


def folds(settings: StudyOptions) -> int:
    """How many folds a split has, unless it is the holdout and leaves out one group at a time."""
    if isinstance(settings.folds, int):
        return settings.folds
    return 3 if settings.preset == "quick" else 5


def in_flight(settings: StudyOptions) -> int:
    return settings.in_flight or (32 if settings.preset == "thorough" else 4)


def sparrow_actors(settings: StudyOptions, rows: int) -> int:
    """How many actors search. Unasked, only a cluster's preset has any, as only there they pay."""
    usual = 16 if settings.preset == "thorough" else 0
    return settings.sparrow_actors or (usual if rows >= _LEAST_ROWS_FOR_ACTORS else 0)


def paper_arguments(settings: StudyOptions, model: str) -> Params:
    """Constructor arguments that put a paper's own recipe in place of ours."""
    if model not in PAPER_MODELS.get(settings.preset, ()):
        return {}
    if settings.preset == "paper-mdl":
        from ftd_ray.models.dnn import PAPER_A

        return PAPER_A
    if model == "lstm":
        from ftd_ray.models.lstm import PAPER_B

        return PAPER_B
    own: dict[str, Params] = {
        "svm": {"scaling": "minmax"},
        "elm": {"scaling": "minmax", "ridge": 0.0},
        "ssa-elm": {"scaling": "minmax", "ridge": 0.0, "fitness": "training", "iterations": 100},
    }
    return {"engineered": False} | own.get(model, {})
