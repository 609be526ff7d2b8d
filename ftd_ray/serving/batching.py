"""Many small requests answered by one call of the models, whose cost is mostly per call."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from ftd_ray.data import Rows
from ftd_ray.predictor import Predictor
from ftd_ray.serving.bodies import Records, records


class Job(NamedTuple):
    rows: Rows
    model: str


def predict_batch(predictor: Predictor, jobs: list[Job]) -> list[Records | Exception]:
    """Per job, the rows of `predictor.answer`, or the error that this job alone caused."""
    by_model = defaultdict(list)
    for place, job in enumerate(jobs):
        by_model[job.model].append(place)
    answers: dict[int, Records | Exception] = {}
    for model, places in by_model.items():
        found = _isolating(predictor, [jobs[place].rows for place in places], model)
        answers.update(zip(places, found, strict=True))
    return [answers[place] for place in range(len(jobs))]


def _isolating(predictor: Predictor, batch: list[Rows], model: str) -> list[Records | Exception]:
    try:
        return list(_together(predictor, batch, model))
    except Exception as error:
        if len(batch) == 1:
            return [error]
        return [_isolating(predictor, [rows], model)[0] for rows in batch]


def _together(predictor: Predictor, batch: list[Rows], model: str) -> list[Records]:
    inputs = [rows.inputs for rows in batch]
    columns = predictor.columns(
        pd.concat(inputs, ignore_index=True) if len(batch) > 1 else inputs[0], model
    )
    added = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    return [
        [row | dict(zip(columns, next(added), strict=True)) for row in records(rows.cells)]
        for rows in batch
    ]
