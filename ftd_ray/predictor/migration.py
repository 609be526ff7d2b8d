"""What format 1 lacked, made up when such a run is read. Its files are never changed.

Its models and interval widths are used as they are, so it predicts the same values. Its scores
counted known zeros and had no skill, so they are taken again from its predictions.
"""

import pandas as pd

from ftd_ray.data import Table
from ftd_ray.models import model_class
from ftd_ray.predictor.curves import PhysicalCurves

_BASELINE = "cycles-only"


def upgrade_predictions(
    predictions: pd.DataFrame, table: Table, knots: list[float]
) -> pd.DataFrame:
    """Add the column `repeat`, and `cycles-only` fitted on the same folds as `mean`."""
    predictions = predictions.assign(repeat=0)
    if table.spec.cycles is None or predictions["model"].eq(_BASELINE).any():
        return predictions
    like = predictions.query("model == 'mean' and holdout in ('mix', 'source', 'rows')")
    added = []
    for (holdout, _), rows in like.groupby(["holdout", "fold"]):
        train = table.inputs.index.difference(rows["row"])
        model = model_class(_BASELINE)(cycles=table.spec.cycles)
        model.fit(table.inputs.loc[train], table.targets.loc[train], table.groups(holdout)[train])
        values = PhysicalCurves.through(table.inputs.take(rows["row"]), table.spec, knots).predict(
            model
        )
        target = pd.Index(table.spec.target_names).get_indexer(rows["target"])
        added.append(rows.assign(model=_BASELINE, predicted=values[range(len(rows)), target]))
    return pd.concat([predictions, *added], ignore_index=True)
