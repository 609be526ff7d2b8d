"""The report's sections, in the page's order. To add one, add a file and a line here.

A section's module has `blocks(predictor)`, which yields its `Headline`, `Paragraph`, `Listing` and
`Plot` blocks, or nothing where it does not apply. It is called once, perhaps on another machine,
with a predictor that holds the run's results and only the models that its `models` names.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ftd_ray.models import REGISTRY
from ftd_ray.predictor import Predictor


def text_readers(predictor: Predictor) -> list[str]:
    """The best saved recurrent text model and the best that has attention."""
    board = predictor.run.leaderboard
    board = board[board["holdout"] == predictor.run.summary.holdout]
    best: dict[bool, str] = {}
    for name in board.groupby("model")["r2"].mean().sort_values(ascending=False).index:
        if name in predictor.run.summary.files and REGISTRY[name].needs_text:
            best.setdefault(name.endswith("sa"), name)
    return list(best.values())


class Section(NamedTuple):
    module: str
    title: str
    seconds: float
    """A rough guess, so that the slowest can start first."""
    models: Callable[[Predictor], Iterable[str]] | None = None


SECTIONS = (
    Section("comparison", "Model comparison", 1.5),
    Section("agreement", "Predicted against measured", 2),
    Section("protocol", "The paper's own split", 2.5),
    Section("subgroups", "Where the errors are", 1),
    Section("curves", "Curves of single mixes", 1.5),
    Section("laws", "Damage laws and early forecasts", 2),
    Section("effects", "What drives the prediction", 6, Predictor.members),
    Section("words", "What the text models read", 5, text_readers),
    Section("selection", "Fewer inputs", 1),
    Section("data", "The data", 2),
    Section("search", "Search and training", 1.5),
    Section("methods", "Methods", 0),
)
