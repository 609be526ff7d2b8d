"""Many small requests answered by one call of the models, whose cost is mostly per call."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.data import Rows
from ftd_ray.predictor import Predictor
from ftd_ray.serving.api.bodies import Records, records


class Prediction(NamedTuple):
    """One request's checked rows, and the model that it asks."""

    rows: Rows
    model: str


class BatchedAnswer(NamedTuple):
    """One request's rows as `predictor.predict` gives them, and how many carry a warning."""

    rows: Records
    flagged: int


def predict_batch(predictor: Predictor, batch: list[Prediction]) -> list[BatchedAnswer | Exception]:
    """Per request, its answer, or the error that this request alone caused."""
    by_model = defaultdict(list)
    for place, request in enumerate(batch):
        by_model[request.model].append(place)
    answers: dict[int, BatchedAnswer | Exception] = {}
    for model, places in by_model.items():
        found = _isolating(predictor, [batch[place].rows for place in places], model)
        answers.update(zip(places, found, strict=True))
    return [answers[place] for place in range(len(batch))]


def _isolating(
    predictor: Predictor, batch: list[Rows], model: str
) -> list[BatchedAnswer | Exception]:
    try:
        return list(_together(predictor, batch, model))
    except Exception as error:
        if len(batch) == 1:
            return [error]
        return [_isolating(predictor, [rows], model)[0] for rows in batch]


def _together(predictor: Predictor, batch: list[Rows], model: str) -> list[BatchedAnswer]:
    inputs = [rows.inputs for rows in batch]
    columns = predictor.columns(
        pd.concat(inputs, ignore_index=True) if len(batch) > 1 else inputs[0], model
    )
    concerns = (bool(flags.concerns) for flags in columns["flags"])
    columns["flags"] = list(map(str, columns["flags"]))
    added = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    answers = []
    for rows in batch:
        own = [next(added) for _ in range(len(rows.inputs))]
        if rows.columns.keys() & columns.keys():  # `beside` renames ours, but is slow
            found = records(rows.beside(pd.DataFrame(own, columns=list(columns))))
        else:
            names, cells = [*rows.columns, *columns], zip(*rows.typed.values(), strict=True)
            pairs = zip(cells, own, strict=True)
            found = [dict(zip(names, old + new, strict=True)) for old, new in pairs]
        answers.append(BatchedAnswer(found, sum(islice(concerns, len(own)))))
    return answers
