"""What a worker does with a job. It is plain code: the backend brings in Ray."""

import time

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ftd_ray.data.storage import pack
from ftd_ray.explain.lasso import top_inputs
from ftd_ray.models.backend import Backend, OutOfTimeError
from ftd_ray.models.base import Model
from ftd_ray.predictor.calibration import BASELINE
from ftd_ray.predictor.curves import Curves
from ftd_ray.study.ledger import FINAL, PAPER, Job, Outcome
from ftd_ray.study.plan import Plan

FEWER_INPUTS = 6


def work(plan: Plan, job: Job, backend: Backend) -> Outcome:
    """Never raises: a model that fails is a result like any other."""
    started = time.time()
    try:
        backend.check_time()
        estimator = plan.estimator(job.model, job.trial, job.point)
        started = time.time()  # loading a library is no part of what a trial costs
        with threadpool_limits(1):
            X = _inputs(plan, job)
            fitted = _fit(plan, job, estimator, X, backend)
            predictions = [] if job.split == FINAL else _predict(plan, job, fitted, X)
        return Outcome(
            "complete",
            time.time() - started,
            predictions,
            histories=[model.history_ for model in fitted if hasattr(model, "history_")],
            model=pack(fitted[0].state()) if job.split == FINAL else b"",
        )
    except OutOfTimeError:
        return Outcome("timeout", time.time() - started, lasting=False)
    except Exception as error:
        # Lost memory, disks and Ray workers say nothing about the model.
        passing = isinstance(error, MemoryError | OSError) or type(error).__module__[:4] == "ray."
        cause = f"{type(error).__name__}: {error}"
        return Outcome("failed", time.time() - started, error=cause, lasting=not passing)


def fewer_inputs(plan: Plan, rows: np.ndarray, groups: np.ndarray) -> list[str]:
    """The inputs that the user named, or the top ones by LASSO on `rows`; always the cycles."""
    table = plan.table
    names = plan.fewer_inputs or top_inputs(
        table.inputs.iloc[rows], table.targets.iloc[rows], groups[rows], FEWER_INPUTS
    )
    if table.spec.cycles is None or table.spec.cycles in names:
        return names
    return [*(plan.fewer_inputs or names[:-1]), table.spec.cycles]


def _inputs(plan: Plan, job: Job) -> pd.DataFrame:
    if job.inputs == "source":
        sources = pd.get_dummies(plan.table.identity["source"], prefix="source id", dtype=float)
        return pd.concat([plan.table.inputs, sources], axis=1)
    return plan.table.inputs


def _fit(plan: Plan, job: Job, model: Model, X: pd.DataFrame, backend: Backend) -> list[Model]:
    Y, groups = plan.table.targets.to_numpy(), plan.groups(job.split)
    subsets = [plan.splits[job.split][k].train for k in job.folds]
    if plan.settings.preset == "paper-mdl":  # the paper drops rows that lack a target
        subsets = [rows[~np.isnan(Y[rows]).any(axis=1)] for rows in subsets]
    if job.inputs != "fewer":
        return model.fit_each(X, Y, groups, subsets, backend)
    fitted = []
    for rows in subsets:
        kept, each = fewer_inputs(plan, rows, groups), clone(model)
        if texts := each.get_params().get("text_columns"):
            each.set_params(text_columns=[name for name in texts if name in kept])
        fitted += each.fit_each(X[kept], Y, groups, [rows], backend)
    return fitted


def _predict(plan: Plan, job: Job, fitted: list[Model], X: pd.DataFrame) -> list[np.ndarray]:
    knots, predictions = [] if job.model == BASELINE else plan.knots, []
    for k, model in zip(job.folds, fitted, strict=True):
        rows = X if job.split == PAPER else X.iloc[plan.splits[job.split][k].test]
        predictions.append(Curves.through(rows, plan.table.spec, knots).predict(model))
        if not np.isfinite(predictions[-1]).all():
            raise ArithmeticError("some predictions are not finite")
    return predictions
