"""The report's sections, in the page's order. To add one, add a file and a line here.

A section's module has `blocks(predictor)`, which yields each `Block` or `Plot` of the section, or
nothing where it does not apply. It is called once, perhaps on another machine, with a predictor
that holds the run's results and only the models that its `models` names.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ftd_ray.evaluation.scores import BASELINES
from ftd_ray.models import entry
from ftd_ray.predictor import Predictor


def _saved(predictor: Predictor) -> list[str]:
    """The saved models, best first."""
    board = predictor.run.leaderboard
    board = board[board["holdout"] == predictor.run.summary.holdout]
    ranking = board.groupby("model")["r2"].mean().sort_values(ascending=False).index
    return [name for name in ranking if name in predictor.run.summary.files]


def text_readers(predictor: Predictor) -> list[str]:
    """The best saved recurrent text model and the best that has attention."""
    best: dict[bool, str] = {}
    for name in _saved(predictor):
        if entry(name).needs_text:
            best.setdefault(name.endswith("sa"), name)
    return list(best.values())


def learners(predictor: Predictor) -> list[str]:
    """The models of a learning curve: the best that is quick to refit, and the better baseline."""
    saved = _saved(predictor)
    others = [name for name in saved if name not in BASELINES]
    quickest = sorted(others, key=lambda name: entry(name).network)
    return quickest[:1] + [name for name in saved if name in BASELINES][:1]


def saved_equation(predictor: Predictor) -> list[str]:
    return [name for name in predictor.run.summary.files if name == "equation"]


class Section(NamedTuple):
    module: str
    title: str
    seconds: float
    """A rough guess, so that the slowest can start first."""
    models: Callable[[Predictor], Iterable[str]] | None = None
    option: str = ""
    """The field of `ReportOptions` that asks for it, if it is not in every report."""


SECTIONS = (
    Section("comparison", "Which model is best?", 1.5),
    Section("curves", "Which mixes are predicted worst?", 1.5),
    Section("subgroups", "Where are the errors?", 1),
    Section("laws", "Can a test stop early?", 2),
    Section("effects", "What drives the prediction?", 6, Predictor.members),
    Section("interactions", "Which inputs act together?", 3, Predictor.members, "interactions"),
    Section("words", "Which words matter?", 5, text_readers),
    Section("equation", "An equation for a spreadsheet", 0.2, saved_equation),
    Section("learning", "Would more mixes help?", 10, learners, "learning_curve"),
    Section("selection", "Would fewer inputs do?", 1),
    Section("agreement", "Predicted against measured", 2),
    Section("protocol", "The paper's own split", 2.5),
    Section("data", "The data", 2),
    Section("search", "Search and training", 1.5),
    Section("methods", "Methods", 0),
)
