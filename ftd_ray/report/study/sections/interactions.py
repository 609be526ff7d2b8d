"""The pairs of inputs whose effects depend most on each other."""

from collections.abc import Iterator

import pandas as pd

from ftd_ray.explain.effects import influence, interactions
from ftd_ray.predictor import Predictor
from ftd_ray.report.study.blocks import Block, Listing, Paragraph
from ftd_ray.report.study.scores import no_skill_note, sample_rows
from ftd_ray.report.wording import file_name, in_units

_MOST_ROWS, _MOST_SCREENED, _MOST_INPUTS, _SHOWN = 300, 40, 8, 10


def blocks(predictor: Predictor) -> Iterator[Block]:
    spec, X = predictor.spec, sample_rows(predictor, _MOST_ROWS, 10 * _MOST_ROWS)
    X = X.sample(min(len(X), _MOST_ROWS), random_state=0)
    names = _screened(predictor, list(X.columns[X.nunique(dropna=False) > 1]))
    if len(names) < 2:
        yield Paragraph("Fewer than two inputs vary.")
        return
    alone, spread = influence(predictor.values, X, names), predictor.values(X).std(axis=0)
    for t, target in enumerate(spec.targets):
        strongest = list(alone[t].nlargest(_MOST_INPUTS).index)
        strength = interactions(predictor.values, X, strongest)[t].sort_values(ascending=False)
        strength = strength.where(strength > 1e-9 * spread[t], 0)
        rows = pd.DataFrame(
            {
                in_units("Joint effect", target): strength,
                "Against the predictions' SD (%)": 100 * strength / (spread[t] or 1),
            }
        )
        caption = (
            f"Interactions in the predicted {target.name}, among its {len(strongest)} most "
            f"influential inputs, over {len(X):,} rows. The joint effect is the root mean square "
            "of what two inputs do together beyond the sum of what each does alone."
        )
        if predictor.knots and target.quantity:
            caption += " Damage starts from 0, so whatever changes it interacts with the cycles."
        caption += no_skill_note(predictor, target)
        rows = rows.reset_index(names=["First input", "Second input"])
        yield Listing(file_name("interactions", spec, target), caption, rows, _SHOWN)


def _screened(predictor: Predictor, names: list[str]) -> list[str]:
    """The inputs to pair. Of many, the numbers least correlated with the targets are dropped."""
    table = predictor.run.table
    numbers = table.inputs[names].select_dtypes("number")
    r = pd.concat([numbers.corrwith(column).abs() for _, column in table.targets.items()], axis=1)
    weakest = r.max(axis=1).sort_values(ascending=False).index[_MOST_SCREENED:]
    return [name for name in names if name not in weakest]
